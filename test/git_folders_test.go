package test

import (
	"os"
	"testing"
)

// Under run the view has the source's path, so git takes the two for one place.
func TestGitUntrackedCacheIsNotSharedWithTheHost(t *testing.T) {
	for name, enable := range map[string]string{"config": "git config feature.manyFiles true", "index": "git update-index --untracked-cache"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.put(w.src+"/sub/main.go", "code")
				w.gitCommitAll(w.src)
				w.files(".env", "sub/a.key")
				// git trusts no note of a folder that is as new as the index.
				w.sh(w.src, "touch -d '1 hour ago' . sub; "+enable)
				const status = "ls -lR > /dev/null; git status --porcelain; git status --porcelain"
				w.prints(w.confined(w.src, status, "--deny", "*.key"))
				w.prints(w.confined(w.src, status), "??", "sub/a.key", "??", "sub/a.key")
				w.gitStatusIs(w.src, "?? .env\n?? sub/a.key\n")
				w.prints(w.confined(w.src, status, "--deny", "*.key"))
			})
		})
	}
}

func TestGitPrunesNoWorktreeThatTheHostHas(t *testing.T) {
	each(t, func(w *world) {
		w.mnt = w.tmp + "/elsewhere/mnt"
		w.sh(w.src, `git init -q; git commit -q --allow-empty -m one; git worktree add -q ../gone; rm -r ../gone
			git worktree add -q ../relative; echo ../../../../relative/.git > .git/worktrees/relative/gitdir`)
		const survey = "find .git/worktrees/relative | sort"
		before := w.sh(w.src, survey)
		w.mount()
		// Before 2.48, git takes a relative path from the working folder, so this one finds it from neither.
		w.exec(w.mnt, "git", "worktree", "prune")
		w.equal("its git folder", w.sh(w.src, survey), before)
		w.equal("the worktrees", w.list(w.src+"/.git/worktrees"), []string{"relative"})
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "git is pruning a worktree")
		w.sh(w.mnt, "rm -r .git/worktrees/relative")
	})
}

func TestRunPrunesNoWorktreeThatCameLater(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `git init -q; git commit -q --allow-empty -m one
			denyfs run -- sh -c 'touch started; until [ -e added ]; do sleep 0.01; done; git gc -q && git worktree prune; true' &
			until [ -e started ]; do sleep 0.01; done
			git worktree add -q ../later; touch ../later/staged; git -C ../later add staged; touch added; wait $!`)
		w.gitStatusIs(w.tmp+"/later", "A  staged\n")
	})
}

func TestSubmodulesAndBranchesMayHaveTheNamesOfGuardedParts(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/lib/f", "code")
		w.gitCommitAll(w.tmp + "/lib")
		w.mount()
		w.sh(w.mnt, `git() { command git -c protocol.file.allow=always "$@"; }
			git init -q; git submodule -q add `+w.tmp+`/lib src/hooks; git submodule -q add `+w.tmp+`/lib lib; git commit -qm lib
			git -C `+w.tmp+`/lib branch fix/objects
			cd src/hooks; git fetch -q; git checkout -qb objects; echo more >> f; git commit -qam more; git gc -q`)
		w.expectAsks()

		w.put(w.src+"/.git/modules/lib/hooks/pre-commit", ". ./helper")
		for _, name := range []string{
			"src/hooks/hooks/pre-commit", "src/hooks/config", "src/hooks/post-commit", "src/hooks/pre-commit.legacy", "lib/hooks/helper", "lib/refs/heads/objects",
		} {
			w.refused("writing "+name, os.WriteFile(w.mnt+"/.git/modules/"+name, nil, 0o755))
		}
		branches := w.mnt + "/.git/modules/lib/refs/heads/"
		w.must(os.WriteFile(branches+"program", nil, 0o755))
		w.refused("renaming in a file that can be run", os.Rename(branches+"program", branches+"objects"))
		w.must(os.WriteFile(branches+"objects", nil, 0o644))
		w.refused("letting it be run", os.Chmod(branches+"objects", 0o755))
	})
}
