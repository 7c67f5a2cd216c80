package rulesrc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

func put(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) places() []string {
	return []string{
		r.machine.etc + "/denyfs/rules.json", r.machine.configHome + "/denyfs/rules.json",
		r.machine.etc + "/claude-code/managed-settings.json", r.machine.etc + "/claude-code/managed-settings.d/10-team.json",
		r.machine.home + "/.claude/settings.json", r.machine.home + "/.denyfs.json", r.machine.home + "/.claude/settings.local.json",
		r.root + "/.denyfs.json", r.root + "/.claude/settings.json", r.root + "/.claude/settings.local.json",
	}
}

func TestEveryPlaceIsGuardedAndThenRead(t *testing.T) {
	withRig(t, func(r *rig) {
		r.watch(Config{StateDir: r.root + "/state", RuntimeDir: r.root + "/run"})
		r.failing(false)
		r.reads("deny", "state/sessions/x.json", "run/socket")
		var names []string
		for i, place := range r.places() {
			if got := r.verdict(tables.Write, place); got != "deny" {
				r.Errorf("writing %s: %s", place, got)
			}
			names = append(names, fmt.Sprint("f", i))
			r.put(place, lists("Read("+names[i]+")"))
		}
		r.pass(2 * pollEvery)
		r.reads("deny", names...)

		must(r, r.open(Config{}))
		r.reads("deny", names...)
		must(r, r.open(Config{NoDiscover: true}))
		r.reads("allow", names...)
	})
}

func TestAVanishedFileKeepsItsRows(t *testing.T) {
	withRig(t, func(r *rig) {
		var names []string
		for i, place := range r.places() {
			names = append(names, fmt.Sprint("f", i))
			r.put(place, lists("Read("+names[i]+")"))
		}
		r.watch(Config{})
		for _, place := range r.places() {
			must(r, os.Remove(place))
		}
		r.pass(3 * settleTime)
		r.reads("deny", names...)
		r.failing(true)
		for _, place := range r.places() {
			r.put(place, "")
		}
		r.pass(settleTime)
		r.reads("allow", names...)
		r.failing(false)
	})
}

func TestAnchorsDependOnTheFile(t *testing.T) {
	withRig(t, func(r *rig) {
		home := r.machine.home
		r.machine.claudeHome = home + "/elsewhere"
		r.put(home+"/.claude/settings.json", lists("Read(/u)", "Read(u/v)"))
		r.put(home+"/elsewhere/settings.json", lists("Read(/e)"))
		r.put(home+"/.denyfs.json", lists("Read(/p)", "Read(shop/p/q)"))
		r.put(home+"/conf/named.json", lists("Read(/n)"))
		must(r, r.open(Config{RuleFiles: []string{home + "/conf/named.json"}}))
		r.reads("deny", home+"/.claude/u", "u/v", home+"/elsewhere/e", home+"/p", "p/q", "n")
		r.reads("allow", home+"/u", "u/w", "e", "p/r", home+"/conf/n")
	})
}

func TestWhatASourceMayNotSayIsLeftOut(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/.denyfs.json", lists("Read(!mine)", "Read(!.env)", "ask", "Read(asked)", "allow", "Read(.env)"))
		r.put(r.machine.home+"/.claude/settings.json", lists("Bash(rm:*)", "ask", "Read(free)", "allow", "Read(.envrc)"))
		must(r, r.open(Config{Deny: []string{"mine", "WebFetch(x)"}}))
		r.reads("deny", "mine", ".env", ".envrc")
		r.reads("ask", "asked")
		r.reads("allow", "free")
		var got []string
		for _, left := range r.snapshot().LeftOut {
			got = append(got, left.Rule+": "+left.Reason)
		}
		want := []string{
			"WebFetch(x): " + otherTool, "Read(.envrc): " + agentsOwn, "Read(free): " + agentsOwn,
			"Bash(rm:*): " + otherTool, "Read(.env): " + untrusted,
		}
		if !slices.Equal(got, want) {
			r.Errorf("left out %q; want %q", got, want)
		}

		must(r, r.open(Config{RuleFiles: []string{r.root + "/.denyfs.json"}}))
		r.reads("allow", ".env")
	})
}

func TestProjectsByEitherSpelling(t *testing.T) {
	withRig(t, func(r *rig) {
		link := r.machine.home + "/links/shop"
		r.put(r.machine.home+"/links/.denyfs.json", lists("Read(above)"))
		must(r, os.Symlink(r.root, link))
		r.put(r.machine.userFile(), fmt.Sprintf(`{"projects": {%q: {"deny": ["Read(/a)"]}, %q: {"deny": ["Read(/b)"]},
			%q: {"deny": ["Read(c)"]}, "shop": {"deny": ["Read(d)"]}}}`, r.root+"/", link, r.machine.home))
		canonical, sessions := r.root, map[string]bool{}
		for _, r.root = range []string{canonical, link} {
			must(r, r.open(Config{}))
			r.reads("deny", canonical+"/a", canonical+"/b")
			r.reads("allow", canonical+"/c", canonical+"/d")
			sessions[r.rules.Session()] = true
		}
		r.reads("deny", canonical+"/above")
		if len(sessions) != 1 {
			r.Errorf("one project has the sessions %v", sessions)
		}
	})
}

func TestTheUsersSettingsAreNoProjectsByAnotherSpelling(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.machine.home+"/.claude/settings.json", lists("Read(/shop)", "Read(mine)"))
		must(r, os.Symlink(r.machine.home, r.machine.home+"-link"))
		r.machine.home += "-link"
		must(r, r.open(Config{}))
		r.reads("deny", "mine")
		r.reads("allow", "other")
	})
}

func TestADanglingLinkIsNoAbsentFile(t *testing.T) {
	withRig(t, func(r *rig) {
		must(r, os.Symlink("dotfiles/rules.json", r.root+"/.denyfs.json"))
		if err := r.open(Config{}); err == nil || !strings.Contains(err.Error(), "leads to no file") {
			r.Errorf("got %v", err)
		}
	})
}

func TestRulesRunTogetherInOneRowAllGuard(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/.denyfs.json", lists("Edit(a); read(b), Bash(c)"))
		must(r, r.open(Config{Deny: []string{"read(d) read(e)"}}))
		r.reads("deny", "b", "d", "e")
		r.reads("allow", "a", "c")
		if got := r.verdict(tables.Write, "a"); got != "deny" {
			r.Errorf("writing a: %s", got)
		}
	})
}

func TestBadStartsNameTheCause(t *testing.T) {
	withRig(t, func(r *rig) {
		must(r, syscall.Mkfifo(r.root+"/pipe", 0o600))
		r.put(r.root+"/state/sessions/newer.json", `{"version": 2}`)
		r.put(r.root+"/state/sessions/bare.json", lists("Read(a)"))
		for want, config := range map[string]Config{
			"absent.json: there is no such file":     {RuleFiles: []string{r.root + "/absent.json"}},
			"absent: there is no such file":          {IgnoreFiles: []string{r.root + "/absent"}},
			"pipe: it is not a regular file":         {RuleFiles: []string{r.root + "/pipe"}},
			"shop: it is not a regular file":         {IgnoreFiles: []string{r.root}},
			`--ask: rule "Read(oops"`:                {Ask: []string{"Read(oops"}},
			"--no-builtin: no built-in group":        {NoBuiltin: []string{"envv"}},
			`"../x" cannot name a session`:           {Session: "../x"},
			"newer.json:1: the format version is":    {Session: "newer", StateDir: r.root + "/state"},
			"bare.json:1: a session's file needs it": {Session: "bare", StateDir: r.root + "/state", NoDiscover: true},
		} {
			if err := r.open(config); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v; want %q", err, want)
			}
		}
	})
}

func TestDefaultSessionsAreSafeAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, root := range []string{"/", "/a/shop", "/b/shop", "/.hidden", "/-rf", "/caf\xe9 \n", "/" + strings.Repeat("x", 255)} {
		name := DefaultSession(root)
		if err := checkSession(name); err != nil || seen[name] {
			t.Errorf("%q gives %q: %v", root, name, err)
		}
		seen[name] = true
	}
}

func TestASwappedLinkIsFollowed(t *testing.T) {
	withRig(t, func(r *rig) {
		conf := r.machine.home + "/conf"
		r.put(conf+"/v1/rules.json", lists("Read(a)"))
		r.put(conf+"/v2/rules.json", lists("Read(b)"))
		must(r, os.Symlink("v1", conf+"/data"))
		r.watch(Config{NoDiscover: true, RuleFiles: []string{conf + "/data/rules.json"}})
		r.pass(2 * coarsestClock)
		must(r, os.Symlink("v2", conf+"/next"))
		must(r, os.Rename(conf+"/next", conf+"/data"))
		r.pass(pollEvery)
		r.reads("deny", "b")
	})
}

func TestIgnoreFiles(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/.aiignore", "\ufeff/notes/\r\n# *.go\r\n*.key\r\n!pub.key\r\n  indented\r\ndump.sql # large")
		r.put(r.root+"/api/.aiignore", "/private\n")
		must(r, r.open(Config{IgnoreFiles: []string{r.root + "/.aiignore", r.root + "/api/.aiignore"}}))
		r.reads("deny", "notes/a", "x/a.key", "indented", "dump.sql", "private", "api/private")
		r.reads("allow", "x/notes/a", "pub.key", "main.go", "x/private")
		if got := r.verdict(tables.Write, ".aiignore"); got != "deny" {
			r.Errorf("writing the ignore file: %s", got)
		}
	})
}
