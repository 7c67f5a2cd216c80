package ledger

import (
	"os"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

var gitDir = &tables.Stat{Identity: tables.Identity{Ino: 7}}

func env(id string) []Entry { return []Entry{{"2e656e76", id}} }

func TestVersionOneOpens(t *testing.T) {
	r := In("testdata/v1").Read(gitDir)
	for id, want := range map[string]string{"aa": "aa", "bb": "aa", "cc": "cc"} {
		if got := r.HostsID(env(id)[0]); got != want {
			t.Errorf("%s stands for %q, want %q", id, got, want)
		}
	}
}

func TestOnlyTheHostsEntriesCount(t *testing.T) {
	l := In(t.TempDir())
	step := func(c Change, id, want string) {
		t.Helper()
		if err := l.Note(gitDir, c); err != nil {
			t.Fatal(err)
		}
		if got := l.Read(gitDir).HostsID(env(id)[0]); got != want {
			t.Errorf("after %v, %s stands for %q, want %q", c, id, got, want)
		}
	}
	step(Change{}, "a", "a")
	if _, err := os.Stat(l.folder); err == nil {
		t.Error("a change that brought nothing was stored")
	}
	step(Change{Before: env("a"), After: env("b")}, "b", "a")
	step(Change{Before: env("b"), After: env("c")}, "b", "a")
	step(Change{Before: env("d"), After: env("b")}, "b", "d")
	step(Change{Before: env("e"), Unseen: true}, "f", "e")
	if err := os.WriteFile(l.fileOf(gitDir), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	step(Change{}, "g", "")
}
