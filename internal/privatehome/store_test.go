package privatehome

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSample unpacks the sample, and opens its store. The person must be told nothing.
func openSample(t *testing.T) (s *Store, home string) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	sample, err := txtar.ParseFile("testdata/version1.txtar")
	must(t, err)
	for _, file := range sample.Files {
		name, isLink := strings.CutSuffix(file.Name, "@")
		if store, claimed, isClaim := strings.Cut(name, "/claims/"); isClaim {
			name = fmt.Sprintf("%s/claims/%x", store, sha256.Sum256([]byte(top+"/host/"+claimed)))
		}
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			must(t, os.Symlink(strings.TrimSpace(string(file.Data)), path))
		} else {
			must(t, os.WriteFile(path, file.Data, 0o644))
		}
	}
	s, err = Open(top+"/project", top+"/host", func(sentence string) { t.Error(sentence) })
	must(t, err)
	t.Cleanup(s.Close)
	return s, top + "/host"
}

func overrides(t *testing.T, s *Store, path string) bool {
	st, _ := host.Machine.Find(path)
	overrides, err := s.Overrides(path, st)
	if err != nil {
		t.Error(err)
	}
	return overrides
}

func TestVersion1Opens(t *testing.T) {
	s, home := openSample(t)
	for name, want := range map[string]bool{".lent": false, ".lent/edited": true, ".lent/deleted": true, ".lent/half-taken": false} {
		if got := overrides(t, s, home+"/"+name); got != want {
			t.Errorf("%s is the store's: %v", name, got)
		}
	}
	for _, path := range []string{home + "/.tool/state", home + "/.lent/edited", "/srv/shop/local.json"} {
		if !s.Has(path) {
			t.Errorf("%s is lost", path)
		}
	}
	if left, _ := list(s.own(tempFolder)); len(left) > 0 {
		t.Errorf("a killed run's %q stays", left)
	}

	state := home + "/.state.json"
	must(t, s.agree(&StateFile{StateFile: &agents.StateFile{Login: []string{"key"}}, Path: state, OnHost: state}))
	if text, _ := os.ReadFile(state); !strings.Contains(string(text), "new") {
		t.Errorf("the login that a killed run made has not reached the host: %s", text)
	}

	s.DatabaseRemover(s.Mirror(home + "/.agent/log.db"))()
	if left, _ := list(s.Databases()); len(left) > 0 {
		t.Errorf("the link does not name %q", left)
	}
}

func TestRacingTakesLoseNoWrite(t *testing.T) {
	s, home := openSample(t)
	const writers = 8
	for round := range 10 {
		path := fmt.Sprintf("%s/.lent/%d/file", home, round)
		must(t, os.Mkdir(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte("host"), 0o600))
		st, _ := host.Machine.Find(path)
		var all sync.WaitGroup
		for range writers {
			all.Go(func() {
				if !overrides(t, s, path) {
					_ = s.Take(host.Machine.Subject(path, st)) // A failure shows in the length.
				}
				if file, err := os.OpenFile(s.Mirror(path), os.O_WRONLY|os.O_APPEND, 0); err == nil {
					_, _ = file.WriteString("x")
					file.Close()
				}
			})
		}
		all.Wait()
		if text, _ := os.ReadFile(s.Mirror(path)); string(text) != "host"+strings.Repeat("x", writers) {
			t.Fatalf("the file holds %q", text)
		}
	}
}
