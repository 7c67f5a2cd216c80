package test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestGitUntracksNoDeniedFileByTheWay(t *testing.T) {
	each(t, func(w *world) {
		w.files("main.go", "key.pem", "api/.env")
		w.gitCommitAll(w.src)
		w.put(w.src+"/api/.env", "filled in")
		w.mount("--deny", "*.pem")
		for _, paths := range []string{".", "main.go key.pem", "main.go api"} {
			w.equal("untracking "+paths, w.exec(w.mnt, "sh", "-c", "git rm -qr --cached "+paths+" && git add .").status, 128)
		}
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "it would untrack `"+w.src+"/key.pem`")
		w.sh(w.mnt, "git rm -qr --cached . ':!key.pem' ':!api/.env'; git add .")
		w.gitStatusIs(w.src, " M api/.env\n")
		w.sh(w.mnt, "git rm -q --cached key.pem")
		w.gitStatusIs(w.mnt, "D  key.pem\n")
	})
}

func TestGitKeepsTheIntentToAddADeniedFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("main.go")
		w.gitCommitAll(w.src)
		w.files("key.pem", "new.go")
		w.sh(w.src, "git add -N key.pem")
		w.mount("--deny", "*.pem")
		w.gitStatusIs(w.mnt, " A key.pem\n?? new.go\n")
		w.contains(w.exec(w.mnt, "git", "add", "-A").stderr, "key.pem", "Permission denied")
		w.sh(w.mnt, "git add new.go; git commit -qm new")
		w.gitStatusIs(w.src, " A key.pem\n")
	})
}

func TestGitOnTheHostSeesAnEditToAWriteDeniedFile(t *testing.T) {
	each(t, func(w *world) {
		w.gitCloneAndEdit()
		w.mount("--deny", "*.pem", "--deny", "Edit(main.go)")
		w.sh(w.mnt, "sleep 1.1; for n in 1 2; do echo $n >> other.go; git add other.go; git commit -qm other; done")
		w.gitStatusIs(w.mnt, " M main.go\n")
		w.gitStatusIs(w.src, " M main.go\n")
	})
}

// denyfs has process ids of its own here, as in a sidecar.
func TestGitThatCannotBeSeenPrunesNoWorktree(t *testing.T) {
	asRoot(t, func(w *world) {
		w.mnt = w.tmp + "/elsewhere/mnt"
		w.sh(w.src, `mkdir -p `+w.mnt+`; git init -q; git commit -q --allow-empty -m one; git worktree add -q inner
			git worktree add -q ../side; touch ../side/staged; git -C ../side add staged`)
		w.start(exec.Command("unshare", "--pid", "--kill-child=TERM", "denyfs", "mount", w.src, w.mnt))
		w.eventually("the mount appears", func() bool { return isMounted(w.mnt) })
		w.exec(w.mnt, "unshare", "--mount", "sh", "-c", "mount -t tmpfs none "+w.tmp+"/side && git worktree prune")
		w.gitStatusIs(w.tmp+"/side", "A  staged\n")
		w.equal("has its reflog", strings.Contains(w.read(w.src+"/.git/worktrees/side/logs/HEAD"), "test@example.com"), true)
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "git is pruning a worktree")
		w.sh(w.mnt, "git --git-dir=.git/worktrees/inner --work-tree=inner commit -q --allow-empty -m two")
	})
}
