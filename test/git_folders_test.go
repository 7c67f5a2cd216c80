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
		w.must(os.Mkdir(w.mnt+"/worktree", 0o755))
		w.exec(w.mnt, "git", "-C", "worktree", "worktree", "prune")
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

// A folder's move is judged by the rows at both ends, so nothing under a row may have been written unasked.
func TestNoHookIsPreparedAmongTheSubmodules(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/lib/f", "code")
		w.gitCommitAll(w.tmp + "/lib")
		w.mount()
		w.sh(w.mnt, `git init -q; git -c protocol.file.allow=always submodule -q add --name use-hooks `+w.tmp+`/lib src/hooks
			mkdir -p .git/modules/a/hooks/ready .git/modules/a/refs/heads/b`)
		w.expectAsks()
		for _, name := range []string{"hooks/ready/pre-commit", "hooks/helper.sh", "refs/heads/b/objects"} {
			w.refused("writing "+name, os.WriteFile(w.mnt+"/.git/modules/a/"+name, nil, 0o644))
		}
	})
}

func TestGitKeepsWhatHasTheNameOfADeniedFolder(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/main.go", "code")
		w.gitCommitAll(w.src)
		w.sh(w.src, `git branch fix/secrets $(git commit-tree -m work HEAD^{tree})
			for n in 1 2; do echo $n >> main.go; git stash -q; done`)
		w.files("app/logs/today")
		w.mount("--deny", "secrets/**", "--deny", "logs/**", "--deny", "Edit(*.lock)")
		w.sh(w.mnt, "git gc -q --prune=now; git checkout -q fix/secrets; git commit -q --allow-empty -m more")
		w.equal("what the host has", w.sh(w.src, "git fsck --no-dangling; git log --format=%s fix/secrets; git stash list | wc -l"), "more\nwork\n2\n")
		w.refused("moving a denied folder among git's own", os.Rename(w.mnt+"/app", w.mnt+"/.git/objects/app"))
		w.hidden("app/logs/today")
	})
}

func TestGitKeepsItsSettingsWhenAFolderCalledConfigIsDenied(t *testing.T) {
	each(t, func(w *world) {
		w.files("main.go")
		w.sh(w.src, "git init -q; git config filter.seal.clean 'tr a-z A-Z'; echo 'notes filter=seal' > .gitattributes")
		w.gitCommitAll(w.src)
		w.files("config/key", "index/key", "app/config")
		w.mount("--deny", "./config/**", "--deny", "index/")
		w.equal("refusals in a new repository", w.sh(w.mnt, "git init -q new; echo a > new/a; git -C new add a; rm -rf new; grep -c '/new/' .denyfs-refusals || :"), "0\n")
		w.sh(w.mnt, "echo plain > notes; git add -A; git commit -qm notes")
		w.equal("what was committed", w.sh(w.src, "git show --format= --name-status; git show HEAD:notes"), "A\tnotes\nPLAIN\n")
		w.refused("moving a denied file to where git's own would be", os.Rename(w.mnt+"/app", w.mnt+"/.git/app"))
		w.hidden("config/key", "index/key", "app/config")
	})
}
