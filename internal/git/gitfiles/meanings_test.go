package gitfiles

import (
	"os/user"
	"path/filepath"
	"testing"
)

func TestPathsAreReadAsGitReadsThem(t *testing.T) {
	root, err := user.Lookup("root")
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]string{
		"hooks": "/base/hooks", "/a/../b": "/b", "~": "/home/me", "~/hooks": "/home/me/hooks", "~root/hooks": filepath.Join(root.HomeDir, "hooks"),
		":(optional)hooks": "/base/hooks", ":(optional)~/hooks": "/home/me/hooks", "a/~/b": "/base/a/~/b",
	} {
		if got := (Setting{Value: value}).Path("/base", "/home/me"); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
