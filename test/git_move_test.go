package test

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestFolderWithATrackedDeniedFileMovesOnlyByGit(t *testing.T) {
	for _, file := range []string{"key.pem", ".env"} {
		t.Run(file, func(t *testing.T) {
			each(t, func(w *world) {
				w.put(w.src+"/api/deep/"+file, "A=1")
				w.put(w.src+"/api/main.go", "code")
				w.put(w.src+"/web/main.go", "page")
				w.gitCommitAll(w.src)
				w.sh(w.src, "git worktree add -q ../linked")
				const move = `! mv api backend && git mv api backend && git add -A && git commit -qm moved && git ls-files`
				want := []string{"backend/deep/" + file, "backend/main.go", "web/main.go"}
				w.prints(w.confined(w.tmp+"/linked", move, "--deny", "*.pem"), want...)
				w.mount("--deny", "*.pem")
				w.refused("an exchange", unix.Renameat2(unix.AT_FDCWD, w.mnt+"/web", unix.AT_FDCWD, w.mnt+"/api", unix.RENAME_EXCHANGE))
				w.contains(w.read(w.mnt+"/.denyfs-refusals"), "git mv")
				w.prints(w.exec(w.mnt, "bash", "-c", "mv web site && mv site web && "+move), want...)
				w.gitStatusIs(w.src, "")
			})
		})
	}
}
