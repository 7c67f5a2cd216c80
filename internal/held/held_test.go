package held

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func paths(changes []*Change) (all []string) {
	for _, c := range changes {
		all = append(all, c.Path)
	}
	return all
}

func TestVersion1OpensWhole(t *testing.T) {
	state := t.TempDir()
	if err := os.CopyFS(state, os.DirFS("testdata/state")); err != nil {
		t.Fatal(err)
	}
	s := must(Open(state))
	if got, want := paths(s.Below("/shop")), []string{"/shop/gone\xff", "/shop/locked/f"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	changed := s.At("/shop/locked/f")
	if changed.WorkTree != "/shop" || changed.GitDir != "/shop/.git" || changed.Source != (Version{12, 0o100644, 5, 1600000000000000001}) ||
		changed.Blob.String() != strings.Repeat("ab", 20) || changed.Head.String() != strings.Repeat("cd", 20) {
		t.Errorf("got %+v", changed.Record)
	}
	if text := string(must(os.ReadFile(changed.Stored()))); text != "team\n" {
		t.Errorf("git's version is %q", text)
	}
	if st := must(s.At("/shop/gone\xff").Stat()); st != nil {
		t.Errorf("the removed file is %+v", st)
	}
}

func TestStoresShareTheirChanges(t *testing.T) {
	state := t.TempDir()
	one, other := must(Open(state)), must(Open(state))
	if entries := must(os.ReadDir(state)); len(entries) > 0 {
		t.Errorf("opening has made %v", entries)
	}
	before := must(other.Refresh())
	c := must(one.Hold(Record{Path: "/a/b/f", WorkTree: "/a/b", GitDir: "/a/b/.git"}))
	if err := c.Write(1, []byte("text"), 0o644); err != nil {
		t.Fatal(err)
	}
	if must(other.Refresh()) == before || other.At("/a/b/f") == nil {
		t.Fatal("the other store has not heard")
	}
	if err := other.Move("/a", "/z"); err != nil {
		t.Fatal(err)
	}
	must(one.Refresh())
	moved := one.At("/z/b/f")
	if one.At("/a/b/f") != nil || moved == nil || moved.GitDir != "/z/b/.git" || string(must(os.ReadFile(moved.Stored()))) != "text" {
		t.Fatalf("after a move, it has %q", paths(one.Below("/")))
	}
	if err := one.End(moved); err != nil || !must(Open(state)).Empty() {
		t.Errorf("it has not ended: %v", err)
	}
}

func TestWhatAKillLeavesHoldsNothing(t *testing.T) {
	state := t.TempDir()
	r := Record{Path: "/a/f", WorkTree: "/a", GitDir: "/a/.git"}
	c := must(must(Open(state)).Hold(r))
	if err := c.Write(1, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(c.Folder+recordSuffix, 9); err != nil {
		t.Fatal(err)
	}
	s := must(Open(state))
	if !s.Empty() {
		t.Fatal("a damaged record counts")
	}
	if st := must(must(s.Hold(r)).Stat()); st != nil {
		t.Error("a new change has an old one's file")
	}
}

func TestAGuessAtAHiddenFileIsNotConfirmed(t *testing.T) {
	source := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "pin")
	if err := os.WriteFile(source, []byte("1234"), 0o644); err != nil {
		t.Fatal(err)
	}
	c := must(must(Open(t.TempDir())).Hold(Record{Path: source, WorkTree: filepath.Dir(source), GitDir: "/.git"}))
	if err := c.Write(1, []byte("1234"), 0o644); err != nil {
		t.Fatal(err)
	}
	if state := must(c.State(host.Machine)); state.Same(true) || !state.Same(false) {
		t.Errorf("the same bytes count as the same: %v if hidden, %v if not", state.Same(true), state.Same(false))
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(must(Record{Path: "/a/\xff", WorkTree: "/a", GitDir: "/g", Source: Version{Size: 1}}.encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeRecord(data)
		if err != nil {
			return
		}
		if again, err := decodeRecord(must(r.encode())); err != nil || again != r {
			t.Errorf("%+v comes back as %+v, %v", r, again, err)
		}
	})
}
