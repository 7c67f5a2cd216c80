package tables

import (
	"cmp"
	"path"
	"strings"
	"testing"
)

const (
	testHome    = "/home/me"
	testProject = "/home/me/shop"
)

// failer is what testing.T, testing.B and rapid.T have in common.
type failer interface {
	Helper()
	Fatal(...any)
}

// parseAll reads rules as one file. Each is a deny unless it starts with "ask " or "allow ".
func parseAll(t failer, rules ...string) []Row {
	t.Helper()
	var rows []Row
	for _, rule := range rules {
		effect := Deny
		for _, other := range []Effect{Ask, Allow} {
			if rest, ok := strings.CutPrefix(rule, other.String()+" "); ok {
				effect, rule = other, rest
			}
		}
		row, err := Parse(effect, rule, Origin{Source: "test", File: "test"})
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

// compileAt places rows as they are spelled, on a machine with one home and no links.
func compileAt(project string, rows []Row) (*Tables, error) {
	patterns, err := Expand(rows)
	if err != nil {
		return nil, err
	}
	var placed []Placed
	for i := range rows {
		for j := range patterns[i] {
			p := &patterns[i][j]
			folder := map[Anchor]string{AtRoot: "/", AtHome: testHome, AtFolder: cmp.Or(p.Folder, project)}[p.Anchor]
			at := Placed{Row: &rows[i], Pattern: p, Head: path.Join(folder, p.Head)}
			if p.Anchor == AnyDepth {
				at.Reach = FromAnyDepth
			}
			placed = append(placed, at)
		}
	}
	return Compile(project, placed)
}

func mustCompile(t failer, rows []Row) *Tables {
	t.Helper()
	compiled, err := compileAt(testProject, rows)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func withBuiltin(t failer, rules ...string) *Tables {
	t.Helper()
	rows, err := Builtin(nil)
	if err != nil {
		t.Fatal(err)
	}
	return mustCompile(t, append(rows, parseAll(t, rules...)...))
}

// cursorAt takes a path under the project, or one that starts with "~/" or "/".
func cursorAt(compiled *Tables, name string) Cursor {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = testHome + "/" + rest
	} else if !path.IsAbs(name) {
		name = testProject + "/" + name
	}
	return compiled.At(path.Clean(name))
}

// matchAt takes a trailing slash to mean a folder.
func matchAt(compiled *Tables, face Face, name string) Match {
	return cursorAt(compiled, name).Match(face, strings.HasSuffix(name, "/"))
}

func verdict(m Match) Effect {
	switch {
	case m.Deny != nil && m.Deny.Group != GroupTokens: // That group leaves most files alone, which only a judge can tell.
		return Deny
	case len(m.Asks) > 0:
		return Ask
	}
	return Allow
}

func expect(t *testing.T, compiled *Tables, face Face, want Effect, names ...string) {
	t.Helper()
	for _, name := range names {
		if got := verdict(matchAt(compiled, face, name)); got != want {
			t.Errorf("%v of %q: got %v, want %v", face, name, got, want)
		}
	}
}
