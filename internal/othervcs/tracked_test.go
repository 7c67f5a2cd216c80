package othervcs

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// The samples were written by jj 0.40 and Mercurial 7.1. In Mercurial's, one file is a copy and another is marked as removed.
var samples = []struct{ lock, folder, file string }{
	{"/.jj/working_copy/working_copy.lock", "testdata", "tree_state"},
	{"/.hg/wlock", "testdata/flat", "dirstate"},
	{"/.hg/wlock", "testdata/tree", "dirstate"},
}

func TestTracked(t *testing.T) {
	for _, sample := range samples {
		tool, top := OfLock("/shop" + sample.lock)
		got, err := tool.Tracked(func(name string) ([]byte, error) { return os.ReadFile(path.Join(sample.folder, path.Base(name))) })
		slices.Sort(got)
		if want := []string{"README", "copy", "secrets/db.txt", "src/deep/main.go"}; err != nil || top != "/shop" || !slices.Equal(got, want) {
			t.Errorf("%s in %s: %q, %v", sample.folder, top, got, err)
		}
	}
}

func TestMercurialRecordsMissing(t *testing.T) {
	for command, want := range map[string]bool{
		"addremove": true, "addr": true, "ci -qAm x": true, "commit --addr": true, "rm --after x": true, "shelve -A": true,
		"add x": false, "commit -mAll": false, "commit --amend": false, "update -- -": false,
	} {
		if got := mercurialRecordsMissing(strings.Fields("python3 hg " + command)); got != want {
			t.Errorf("hg %s: %v", command, got)
		}
	}
}

func FuzzTracked(f *testing.F) {
	for _, sample := range samples {
		state, err := os.ReadFile(path.Join(sample.folder, sample.file))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(state, make([]byte, 440))
	}
	f.Fuzz(func(t *testing.T, state, nodes []byte) {
		for _, tool := range tools {
			paths, _ := tool.Tracked(func(name string) ([]byte, error) {
				if strings.HasPrefix(name, ".hg/dirstate.") {
					return nodes, nil
				}
				return state, nil
			})
			if size := len(strings.Join(paths, "")); size > len(state)+len(nodes) {
				t.Errorf("%s: %d bytes of paths", tool.Command, size)
			}
		}
	})
}
