package rulesrc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

func editorOf(t *testing.T, text string) *Editor {
	t.Helper()
	e := &Editor{path: t.TempDir() + "/rules.json"}
	put(t, e.path, text)
	return e
}

func textOf(t *testing.T, e *Editor) string {
	t.Helper()
	text, err := os.ReadFile(e.path)
	must(t, err)
	return string(text)
}

var layouts = []struct{ before, after string }{
	{`{"permissions": {"deny": ["Read(a)"]}}` + "\n", `{"permissions": {"deny": ["Read(a)", "Read(new)"]}}` + "\n"},
	{
		"// top\n{\"permissions\": {\"deny\": [\n\t\"Read(a)\" // why\n]}}\n",
		"// top\n{\"permissions\": {\"deny\": [\n\t\"Read(a)\", // why\n\t\"Read(new)\"\n]}}\n",
	},
	{
		"{\"permissions\": {\"deny\": [\r\n  \"Read(a)\",\r\n  // \"Read(b)\",\r\n]}}\r\n",
		"{\"permissions\": {\"deny\": [\r\n  \"Read(a)\",\r\n  // \"Read(b)\",\r\n  \"Read(new)\",\r\n]}}\r\n",
	},
}

func TestAddKeepsTheLayoutAndRemoveUndoesIt(t *testing.T) {
	for _, c := range layouts {
		e := editorOf(t, c.before)
		for _, wantAdded := range []int{1, 0} {
			added, err := e.Add(Change{tables.Deny, "new"})
			if got := textOf(t, e); got != c.after || len(added) != wantAdded {
				t.Errorf("got %q, %v, %v; want %q", got, added, err, c.after)
			}
		}
		_, err := e.Remove(Change{tables.Deny, "Read(new)"})
		if got := textOf(t, e); got != c.before {
			t.Errorf("got %q, %v; want %q", got, err, c.before)
		}
	}
}

func TestAddingARowAgainAfterItsNegation(t *testing.T) {
	e := editorOf(t, lists("Read(*.k)", "Read(!a.k)"))
	if added, err := e.Add(Change{tables.Deny, "*.k"}); len(added) != 1 {
		t.Errorf("got %v, %v", added, err)
	}
}

func TestRemoveSparesTheRowsThatWereThereBefore(t *testing.T) {
	const text = `{"permissions": {"deny": [{"rule": "Read(K)", "caseSensitive": true}, "Read(*.k)", "Read(!a.k)"]}}` + "\n"
	e, changes := editorOf(t, text), []Change{{tables.Deny, "K"}, {tables.Deny, "*.k"}}
	_, err := e.Add(changes...)
	must(t, err)
	if _, err := e.Remove(changes...); textOf(t, e) != text {
		t.Errorf("got %q, %v", textOf(t, e), err)
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	add, remove := (*Editor).Add, (*Editor).Remove
	for _, c := range []struct {
		text string
		edit func(*Editor, ...Change) ([]Change, error)
		rule string
		want string
	}{
		{"{", add, "b", "rules.json:1"},
		{`{"permissions": {"deny": "Read(a)"}}`, add, "b", "not a list"},
		{"// cl\xe9\n{}", add, "b", "UTF-8"},
		{"{}", add, "Read(b", `rule "Read(b"`},
		{"{}", add, "Bash(ls)", "not a rule about files"},
		{"{}", add, "cl\xe9", "UTF-8"},
		{lists("Read(a)"), remove, "b", `has no deny row "Read(b)"`},
	} {
		e := editorOf(t, c.text)
		_, err := c.edit(e, Change{tables.Deny, "a"}, Change{tables.Deny, c.rule})
		if err == nil || !strings.Contains(err.Error(), c.want) || textOf(t, e) != c.text {
			t.Errorf("%q: got %v and %q; want %q", c.text, err, textOf(t, e), c.want)
		}
	}
}

func TestRemoveMendsAFile(t *testing.T) {
	e := editorOf(t, lists("Raed(a)", "Read(b)"))
	if _, err := e.Remove(Change{tables.Deny, "Raed(a)"}); textOf(t, e) != lists("Read(b)")+"\n" {
		t.Errorf("got %q, %v", textOf(t, e), err)
	}
}

func TestEditsAtOnceAllLandThroughALink(t *testing.T) {
	target := editorOf(t, "")
	must(t, os.Chmod(target.path, 0o640))
	link := &Editor{path: t.TempDir() + "/link.json"}
	must(t, os.Symlink(target.path, link.path))
	const editors = 16
	var editing sync.WaitGroup
	for i := range editors {
		editing.Go(func() {
			if _, err := []*Editor{target, link}[i%2].Add(Change{tables.Deny, fmt.Sprint("f", i)}); err != nil {
				t.Error(err)
			}
		})
	}
	editing.Wait()
	if got := strings.Count(textOf(t, target), "Read("); got != editors {
		t.Errorf("%d rows landed; want %d", got, editors)
	}
	if info, err := os.Stat(target.path); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
}

func TestSessionRowsReachTheirSessionAlone(t *testing.T) {
	withRig(t, func(r *rig) {
		state := r.machine.home + "/state"
		r.watch(Config{StateDir: state})
		for session, rule := range map[string]string{r.rules.Session(): "mine", "other": "theirs"} {
			e, err := SessionEditor(state, session)
			must(r, err)
			_, err = e.Add(Change{tables.Deny, rule})
			must(r, err)
		}
		r.pass(pollEvery)
		r.reads("deny", "mine")
		r.reads("allow", "theirs")
	})
}

func FuzzEdit(f *testing.F) {
	for _, c := range layouts {
		f.Add(c.before)
	}
	f.Add("// only a comment")
	f.Add("{\"permissions\": { // a\n\"deny\": [ // b\n \"Read(new)\" /* c */, /* d */ \"Read(x)\" // e\n , \"Read(new)\"],},}")
	f.Fuzz(func(t *testing.T, text string) {
		rulesOf := func(text []byte) (rules []string, err error) {
			c, err := ruleFile{}.parse("f", text)
			for _, e := range c.entries {
				rules = append(rules, e.row.Rule)
			}
			return rules, err
		}
		want, err := rulesOf([]byte(text))
		if err != nil {
			return
		}
		d, err := newDraft("f", []byte(text))
		if err != nil {
			return
		}
		d.add(tables.Deny, "Read(new)")
		if got, err := rulesOf(d.top.Pack()); !slices.Contains(got, "Read(new)") {
			t.Fatalf("after adding: %q, %v", d.top.Pack(), err)
		}
		d.remove(tables.Deny, "Read(new)")
		got, err := rulesOf(d.top.Pack())
		isNew := func(rule string) bool { return rule == "Read(new)" }
		if err != nil || !slices.Equal(slices.DeleteFunc(got, isNew), slices.DeleteFunc(want, isNew)) {
			t.Fatalf("after removing: %q, %v", d.top.Pack(), err)
		}
	})
}
