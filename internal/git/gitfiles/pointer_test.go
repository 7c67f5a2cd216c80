package gitfiles

import (
	"strings"
	"testing"
)

var gitFiles = map[string]string{ // content: path, or "" if it is refused
	"gitdir: ../.git/modules/x\n": "../.git/modules/x",
	"gitdir: /a b\r\n\n":          "/a b",
	"gitdir:  x \n":               " x ",
	"gitdir: a\n/../b\n":          "a\n/../b",
	"gitdir: \n":                  "",
	"gitdir:x":                    "",
	"\ngitdir: x":                 "",
	"gitdir: x\x00/../.git":       "",
	"gitdir: " + strings.Repeat("x", MaxPointerSize+1): "",
}

func TestParseGitFile(t *testing.T) {
	for content, want := range gitFiles {
		if got, err := ParseGitFile([]byte(content)); got != want || (err != nil) != (want == "") {
			t.Errorf("%.40q: got %q, %v", content, got, err)
		}
	}
}

func TestPointersOfARealWorktree(t *testing.T) {
	repo, _ := makeRepo(t, "sha1", "git worktree add -q side")
	gitDir, err := ParseGitFile(read(t, repo, "side/.git"))
	if want := sh(t, repo, "git -C side rev-parse --absolute-git-dir"); err != nil || gitDir+"\n" != want {
		t.Fatalf("got %q, %v, want %q", gitDir, err, want)
	}
	if common, err := ParseCommonDir(read(t, gitDir, "commondir")); common != "../.." {
		t.Errorf("got %q, %v", common, err)
	}
}

func FuzzPointers(f *testing.F) {
	for content := range gitFiles {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path, err := ParseGitFile(data)
		rest, found := strings.CutPrefix(string(data), "gitdir: "+path)
		if err == nil && (path == "" || !found || strings.Trim(rest, "\r\n") != "") {
			t.Fatalf("%q gave %q", data, path)
		}
		if again, _ := ParseCommonDir([]byte(path)); again != path {
			t.Fatalf("%q as a commondir gave %q", path, again)
		}
	})
}
