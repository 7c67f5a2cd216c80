package gitfiles

import (
	"os"
	"strings"
	"testing"
)

func TestGitReadsAnIndexWithOtherEntries(t *testing.T) {
	for _, variant := range []struct{ init, after string }{
		{"", "true"},
		{"--object-format=sha256", "git update-index --index-version 4"},
		{"", "git update-index --split-index; git update-index --assume-unchanged kept"},
		{"", "touch new; git add -N new; git sparse-checkout set --sparse-index none"},
	} {
		dir := t.TempDir()
		sh(t, dir, "git init -q "+variant.init+"; mkdir d; echo 1 | tee kept dropped d/f; git add .; git commit -qm all; "+variant.after)
		const list = "git ls-files --stage -v --sparse"
		want := strings.Replace(sh(t, dir, list), "\tdropped", "\te-added", 1)
		index, err := ParseIndex(read(t, dir, ".git/index"), func(name string) ([]byte, error) { return read(t, dir, ".git", name), nil })
		if err != nil {
			t.Fatal(err)
		}
		added, _ := index.Lookup("dropped")
		added.Path = "e-added"
		if err := os.WriteFile(dir+"/.git/index", index.With(map[string]*Entry{"dropped": nil, added.Path: &added}), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := sh(t, dir, "git fsck --no-dangling --no-progress; "+list); got != want {
			t.Errorf("after %s: got\n%swant\n%s", variant.after, got, want)
		}
	}
}
