package dirs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/host"
)

func TestPathsFollowTheEnvironment(t *testing.T) {
	for _, c := range []struct{ name, state, runtime, wantState, wantRuntime string }{
		{"both set", "/s", "/r", "/s/denyfs", "/r/denyfs"},
		{"no runtime folder", "/s", "", "/s/denyfs", "/s/denyfs"},
		{"relative paths", "s", "r", "/h/.local/state/denyfs", "/h/.local/state/denyfs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("HOME", "/h")
			t.Setenv("XDG_STATE_HOME", c.state)
			t.Setenv("XDG_RUNTIME_DIR", c.runtime)
			if got, err := StatePath(os.Environ()); got != c.wantState {
				t.Errorf("StatePath() = %q, %v; want %q", got, err, c.wantState)
			}
			if got, err := RuntimePath(os.Environ()); got != c.wantRuntime {
				t.Errorf("RuntimePath() = %q, %v; want %q", got, err, c.wantRuntime)
			}
		})
	}
}

func TestFoldersArePrivate(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", filepath.Join(t.TempDir(), "new"))
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	if err := os.Mkdir(filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "denyfs"), 0o750); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []func(host.Env) (string, error){State, Runtime} {
		path, err := folder(os.Environ())
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != private {
			t.Errorf("%s: %v, %v; want mode 0700", path, info, err)
		}
	}
}

func TestAnotherUsersFolderIsRefused(t *testing.T) {
	err := makePrivate(t.TempDir(), os.Geteuid()+1)
	if err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("got %v; want a refusal", err)
	}
}

// What earlier versions stored is found by this name alone.
func TestProjectPathOfVersion1(t *testing.T) {
	const want = "/state/projects/1/shop-4a68c726aa051718fe4af11f691cc40e"
	if got := ProjectPath("/state", "/home/me/shop"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
