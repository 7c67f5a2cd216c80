package test

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestHooksAreGuardedWhereGitIsSetToFindThem(t *testing.T) {
	each(t, func(w *world) {
		w.files("my [tools]/hooks/README.md", "scripts/check", "scripts/other")
		w.sh(w.src, `git init -q; git config core.hooksPath 'my [tools]/hooks'; git config --global core.hooksPath .githooks
			ln -s ../../scripts/check .git/hooks/pre-push; mkdir .githooks`)
		w.mount()
		for _, name := range []string{"my [tools]/hooks/pre-commit", ".githooks/commit-msg", "scripts/check"} {
			w.refused(name, w.tryAppend(name))
			w.equal("the class of "+name, w.parkedAsks()[name].Class, "external_authority")
		}
		w.refused("unlink", os.Remove(w.mnt+"/scripts/check"))
		w.sh(w.mnt, `echo >> 'my [tools]/hooks/README.md'; echo >> scripts/other; mkdir -p other/hooks; echo > other/hooks/pre-commit; mv 'my [tools]' old`)
		w.refused("a folder moved into place", os.Rename(w.mnt+"/other", w.mnt+"/my [tools]"))
		w.refused("a link on the way", os.Symlink("other", w.mnt+"/my [tools]"))

		w.sh(w.src, "git config core.hooksPath later; git config --add core.hooksPath .husky/_; mkdir -p .husky/_")
		w.eventually("the new folder is guarded", func() bool { return w.denyfs("check", "--write", w.mnt+"/later/pre-commit").status == 1 })
		w.must(w.tryAppend(".husky/_/pre-commit"))
		time.Sleep(1500 * time.Millisecond) // A row that is dropped lasts for a second.
		w.refused("the earlier folder", os.Rename(w.mnt+"/other", w.mnt+"/my [tools]"))
	})
}

func TestIncludedConfigIsJudgedByItsContent(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/team.gitconfig", "[includeIf \"onbranch:never\"]\n\tpath = more.gitconfig\n[include]\n\tpath = team.gitconfig\n")
		w.sh(w.src, "git init -q; git config include.path ../team.gitconfig")
		w.mount()
		for _, file := range []string{"team.gitconfig", "more.gitconfig"} {
			w.sh(w.tmp, "git config -f mnt/"+file+" pull.rebase true; ! git config -f mnt/"+file+" core.pager less")
		}
		w.expectAsks("more.gitconfig", "team.gitconfig")
	})
}

func TestGitFolderIsGuardedUnderAnyName(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q --separate-git-dir .bare; echo 'gitdir: ./.bare' > .git")
		w.mount()
		w.sh(w.mnt, "git config user.name me; git config user.email me@example.com; git commit -q --allow-empty -m first; ! git config core.pager less")
		w.refused("a hook", w.tryAppend(".bare/hooks/pre-commit"))
		w.expectAsks(".bare/config", ".bare/hooks/pre-commit")
		w.unmount()
		w.mount("--no-builtin", "git")
		w.must(w.tryAppend(".bare/hooks/pre-commit"))
	})
}

func TestGitFilesOnAHungDiskStopNoStart(t *testing.T) {
	each(t, func(w *world) {
		server, _ := w.remote(w.tmp + "/net")
		w.sh(w.src, `git init -q; git commit -q --allow-empty -m one; git worktree add -q ../net/tree
			git config core.hooksPath hooks; git config --global "includeIf.onbranch:never.path" "$PWD/../net/gitconfig"`)
		w.halt(server, syscall.SIGSTOP)
		w.equal("check", w.denyfs("check", "--write", "hooks/pre-commit").status, 1)
		w.prints(w.confined(w.src, "echo started"), "started")
		w.must(server.Signal(syscall.SIGCONT))
	})
}
