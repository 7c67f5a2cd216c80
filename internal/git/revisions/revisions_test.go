package revisions

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	// With one date for all, no search can go by times.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_COMMITTER_DATE=1700000000 +0000",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestReaderAgreesWithGit(t *testing.T) {
	for _, init := range []string{"", "--object-format=sha256"} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		sh(t, dir, `git init -q -b main `+init+`; mkdir d
			c() { echo $1 > d/$1; git add -A; git commit -qm $1; }
			c root; git branch short; c a; git tag -am tag v1; git branch side; c b; c c; c d
			git switch -q short; c s; git switch -q side; c e; git switch -q main; git merge -q --no-edit short
			git update-ref refs/remotes/origin/main side; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main`)
		for _, upkeep := range []string{"true", "git gc -q"} {
			sh(t, dir, upkeep)
			r := Open(t.Context(), &repos.Finder{Source: &host.Source{Path: "/", Slots: make(host.Slots, 1)}}, dir+"/.git")
			revisions := []string{"HEAD", "@~", "HEAD^2", "main~2^", "v1", "v1^0", "origin", "origin/main~1", "short", sh(t, dir, "git rev-parse --short=7 side")}
			for _, revision := range revisions {
				id := r.Resolve(revision)
				got := id.String() + "\n" + r.MergeBase(r.Head(), id).String() + "\n" + r.FileAt(id, "d/root").String()
				if want := sh(t, dir, "r="+revision+"; git rev-parse $r^{commit}; git merge-base HEAD $r; git rev-parse $r:d/root"); got != want {
					t.Errorf("%s after %s: got\n%s\nwant\n%s", revision, upkeep, got, want)
				}
			}
			for _, revision := range []string{"", "none", "HEAD~99", "HEAD^3", "HEAD@{1}", "HEAD^{tree}", "../.git/HEAD", "config"} {
				if id := r.Resolve(revision); id != "" {
					t.Errorf("%q gives %s", revision, id)
				}
			}
			r.Close()
		}
	}
}
