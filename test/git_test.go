package test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
)

// gitCommitAll makes a folder a repository that tracks all that is in it.
func (w *world) gitCommitAll(dir string) {
	w.Helper()
	w.sh(dir, "git init -q -b main; git add -Af; git commit -qm all")
}

func (w *world) gitStatusIs(dir, want string) {
	w.Helper()
	w.equal("git status in "+dir, w.sh(dir, "git status --porcelain 2>&1"), want)
}

// gitCloneAndEdit clones into the source, then changes main.go but not its size.
// All of it falls in one second, which is when git cannot go by times.
func (w *world) gitCloneAndEdit() {
	w.Helper()
	w.put(w.tmp+"/origin/main.go", "code")
	w.put(w.tmp+"/origin/other.go", "code")
	w.put(w.tmp+"/origin/key.pem", secret)
	w.gitCommitAll(w.tmp + "/origin")
	w.eventually("a clone and an edit share a second", func() bool {
		seconds := w.sh(w.src, `find . -mindepth 1 -delete; git clone -q ../origin .; stat -c %Z main.go
			sleep 0.02; printf edit > main.go; stat -c %Z main.go key.pem .git/index`)
		return strings.Count(seconds, strings.Fields(seconds)[0]) == 4
	})
}

func TestGitLeavesTrackedDeniedFilesAlone(t *testing.T) {
	each(t, func(w *world) {
		w.files("main.go", "key.pem", "api/.env", "secrets/db/key")
		w.sh(w.src, "chmod +x key.pem; ln -s db/key secrets/current")
		w.gitCommitAll(w.src)
		w.put(w.src+"/api/.env", "filled in")
		w.files("secrets/untracked")
		w.mount("--deny", "*.pem", "--deny", "secrets/**")

		w.gitStatusIs(w.mnt, "")
		w.sh(w.mnt, `echo 1 >> main.go; git stash -q; git stash pop -q; git add -A; git commit -qm one
			git checkout -qb side HEAD~; echo 2 > new.go; git add .; git commit -qam two; git rebase -q main
			git clean -qfdx; git reset -q --hard`)
		w.gitStatusIs(w.mnt, "")
		w.equal("committed", w.sh(w.mnt, "git diff --name-only main~ side"), "main.go\nnew.go\n")
		w.equal("found", w.sh(w.mnt, "find . -name .git -prune -o -print | sort"), ".\n./api\n./main.go\n./new.go\n")
		for _, name := range []string{"key.pem", "secrets/db/key", "secrets/current"} {
			_, err := os.ReadFile(w.mnt + "/" + name)
			w.refused("read of "+name, err)
		}
		w.hidden("secrets/untracked")
		w.gitStatusIs(w.src, " M api/.env\n?? secrets/untracked\n")

		w.unmount()
		w.equal("notices with history withheld", strings.Count(w.read(w.auditFile), "permission.denied_file_tracked"), 0)
		w.mount("--deny", "*.pem", "--no-builtin", "history")
		w.sh(w.mnt, "git status; git gc -q")
		w.unmount()
		w.equal("notices", strings.Count(w.read(w.auditFile), `"notice":"permission.denied_file_tracked"`), 1)
	})
}

func TestGitSeesAnEditMadeInTheSecondOfAClone(t *testing.T) {
	each(t, func(w *world) {
		w.gitCloneAndEdit()
		w.mount("--deny", "*.pem")
		w.sh(w.mnt, "ls -l") // The kernel now has the times as they are on the disk.
		w.gitStatusIs(w.mnt, " M main.go\n")
		w.sh(w.mnt, "sleep 1; echo more >> other.go; git commit -qm other other.go")
		w.gitStatusIs(w.mnt, " M main.go\n")
		w.gitStatusIs(w.src, " M main.go\n")
		w.sh(w.mnt, "git stash -q")
		w.gitStatusIs(w.mnt, "")
	})
}

func TestGitRewritesTheIndexInTheSecondOfAClone(t *testing.T) {
	each(t, func(w *world) {
		w.mount("--deny", "*.pem")
		w.gitCloneAndEdit()
		w.eventually("the clone shows", func() bool { return w.readable(".git/index") })
		w.sh(w.mnt, "git stash -q; git stash pop -q; git commit -qam edit")
		w.gitStatusIs(w.mnt, "")
		w.equal("committed", w.sh(w.mnt, "git diff --name-only HEAD~"), "main.go\n")
	})
}

func TestGitInNestedRepositoriesWorktreesAndSubmodules(t *testing.T) {
	each(t, func(w *world) {
		w.files("key.pem", "main.go")
		w.put(w.tmp+"/origin/key.pem", secret)
		w.gitCommitAll(w.tmp + "/origin")
		w.gitCommitAll(w.src)
		w.sh(w.src, `printf 'nested\nside\n' >> .git/info/exclude
			git -c protocol.file.allow=always submodule -q add "$PWD/../origin" sub
			git -c protocol.file.allow=always submodule -q add "$PWD/../origin" vault
			git commit -qm subs; git clone -q ../origin nested; git -C nested worktree add -q ../side
			echo 'gitdir: ../nested/.git/worktrees/side' > side/.git`)
		w.mount("--deny", "*.pem", "--deny", "/vault")
		for _, dir := range []string{"", "/sub", "/nested", "/side"} {
			w.gitStatusIs(w.mnt+dir, "")
			_, err := os.ReadFile(w.mnt + dir + "/key.pem")
			w.refused("read of the key in "+dir, err)
		}
	})
}

func TestGitChecksOutCommittedEnvFiles(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env", "PORT=1\n")
		w.gitCommitAll(w.src)
		w.sh(w.src, "git checkout -qb next; echo PORT=2 > .env; git commit -qam two")
		w.mount()
		got := w.sh(w.mnt, `git checkout -q main; cat .env; git clone -q -b next . copy; cat copy/.env
			git -C copy status --porcelain; git worktree add -q side next; cat side/.env; git worktree remove side; rm -rf copy`)
		w.equal("contents", got, "PORT=1\nPORT=2\nPORT=2\n")
		w.shown(".env")
		w.files(".env")
		w.eventually("it reads as committed", func() bool { return w.exec(w.mnt, "cat", ".env").stdout == "PORT=1\n" })
	})
}

func TestGitRebasesOverACommittedEnvFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("a", ".env.development")
		w.gitCommitAll(w.src)
		w.sh(w.src, `git branch topic; for n in 1 2; do echo $n > .env.development; git commit -qam env; done; git checkout -q topic
			for n in 1 2 3; do echo $n >> a; git commit -qam $n; done; git branch other; git format-patch --stdout ..main > ../patches`)
		w.mount()
		w.sh(w.mnt, "git rebase -q main; git checkout -q --detach main; git cherry-pick main..other")
		w.gitStatusIs(w.mnt, "")
		w.equal("after am", w.sh(w.mnt, "git checkout -q other; git am -q ../patches; cat .env.development"), "2\n")
		w.gitStatusIs(w.mnt, "")
	})
}

func TestGitUnstagesACommittedEnvFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("a", ".env.development")
		w.gitCommitAll(w.src)
		w.sh(w.src, "echo 2 > .env.development; git commit -qam two")
		w.mount()
		w.sh(w.mnt, "git rm -qr --cached .; git add .")
		w.gitStatusIs(w.mnt, "")
		w.sh(w.mnt, "git reset -q HEAD~; echo >> a; git add a; git commit -qam again")
		w.equal("committed", w.sh(w.mnt, "git show HEAD:.env.development"), "2\n")
	})
}

func TestGitOnTheHostSeesAnEditMadeInTheSecondOfACommit(t *testing.T) {
	for name, makeSource := range map[string]string{"clone": "git clone -q . ../src", "worktree": "git worktree add -q ../src"} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.put(w.tmp+"/origin/key.pem", secret)
				w.put(w.tmp+"/origin/main.go", "code")
				w.gitCommitAll(w.tmp + "/origin")
				w.sh(w.tmp+"/origin", makeSource+"; sleep 1.1; git -C ../src status")
				w.mount("--deny", "*.pem")
				w.eventually("a commit and an edit share a second", func() bool {
					seconds := strings.Fields(w.sh(w.mnt, `date +%N > main.go; stat -c %Z ../src/main.go; git commit -qam one
						sleep 0.02; date +%N > main.go; stat -c %Z ../src/main.go`))
					return seconds[0] == seconds[1]
				})
				time.Sleep(1100 * time.Millisecond)
				w.gitStatusIs(w.mnt, " M main.go\n")
				w.gitStatusIs(w.src, " M main.go\n")
			})
		})
	}
}

func TestGitLeavesAConflictInAnEnvFile(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env", "0\n")
		w.gitCommitAll(w.src)
		w.sh(w.src, "git branch topic; echo 1 > .env; git commit -qam 1; git checkout -q topic; echo 2 > .env; git commit -qam 2")
		w.mount()
		w.equal("after a reset", w.sh(w.mnt, "git merge -q main >&2 || git reset -q --hard; cat .env"), "2\n")
		w.equal("the second merge", w.exec(w.mnt, "git", "merge", "main").status, 1)
		w.files(".env")
		w.exec(w.mnt, "git", "reset", "--hard")
		w.equal("what the host has put there since", w.read(w.src+"/.env"), secret)
	})
}

func TestGitClonesLinkedAndConvertedEnvFiles(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/origin/web/.env.test", "1\n")
		w.sh(w.tmp+"/origin", "echo '.env.test text eol=crlf' > .gitattributes; ln -s ../.env web/.env")
		w.gitCommitAll(w.tmp + "/origin")
		w.sh(w.tmp+"/origin", "git checkout -qb next; echo 2 > web/.env.test; ln -s .env web/.env.local; git commit -qam next")
		w.mount()
		got := w.sh(w.mnt, "git clone -q -b main ../origin .; git checkout -q next; git checkout -q main; cat web/.env.test; readlink web/.env")
		w.equal("checked out", got, "1\r\n../.env\n")
		w.gitStatusIs(w.mnt, "")
		w.files(".env")
		w.neverReadable("web/.env")
	})
}

func TestGitInAFreshWorktreeAsTheSource(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/origin/key.pem", secret)
		w.put(w.tmp+"/origin/main.go", "code")
		w.gitCommitAll(w.tmp + "/origin")
		w.sh(w.tmp+"/origin", "git worktree add -q ../src; sleep 0.02; printf edit > ../src/main.go")
		w.mount("--deny", "*.pem")
		w.list(w.mnt) // The kernel now has the times that git would take for unchanged.
		w.gitStatusIs(w.mnt, " M main.go\n")
		w.gitStatusIs(w.src, " M main.go\n")
	})
}

func TestGitOnTheHostKeepsSeeingAnEditToADeniedFileInAWorktree(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/origin/key.pem", "code")
		w.gitCommitAll(w.tmp + "/origin")
		w.sh(w.tmp+"/origin", "git worktree add -q ../src; sleep 0.02; printf edit > ../src/key.pem")
		w.mount("--deny", "*.pem")
		w.read(w.mnt + "/.git")
		w.gitStatusIs(w.src, " M key.pem\n")
	})
}

func TestGitThatIgnoresTheCtimeSeesAnEdit(t *testing.T) {
	for _, setting := range []string{"core.trustctime false", "core.checkStat minimal"} {
		t.Run(strings.Fields(setting)[0], func(t *testing.T) {
			each(t, func(w *world) {
				w.sh(w.tmp, "git config --global "+setting)
				w.gitCloneAndEdit()
				w.mount("--deny", "*.pem")
				w.gitStatusIs(w.mnt, " M main.go\n")
				w.sh(w.mnt, "sleep 1; echo more >> other.go; git commit -qm other other.go")
				w.gitStatusIs(w.mnt, " M main.go\n")
				w.gitStatusIs(w.src, " M main.go\n")
			})
		})
	}
}

func TestGitIndexRevealsNothing(t *testing.T) {
	each(t, func(w *world) {
		w.files("f")
		w.gitCommitAll(w.src)
		w.files("there.pem", "vault/there/k")
		w.mount("--deny", "*.pem", "--deny", "/vault")
		probe := func(name string) string {
			return strings.ReplaceAll(w.sh(w.mnt, `for f in `+name+`.pem vault/`+name+`/k; do
				git update-index --add --cacheinfo "100644,$(git rev-parse :f),$f"
				stat -c '%s %Y %Z %a %u %h' "$f"; cat "$f" 2>&1 || true
				done; stat -c '%s %Y %Z %a %u %h' vault/`+name), name, "NAME")
		}
		w.equal("answers", probe("there"), probe("absent"))
	})
}

func TestGitIndexThatCannotBeRead(t *testing.T) {
	each(t, func(w *world) {
		w.files("f", "key.pem")
		w.gitCommitAll(w.src)
		w.mount("--deny", "*.pem")
		for _, damage := range []string{"echo DIRC > index", "truncate -s 100G index", "mkfifo index", "ln -s /dev/zero index"} {
			w.sh(w.mnt+"/.git", "rm index; "+damage)
			for _, name := range []string{"key.pem", "absent.pem"} {
				_, err := os.Lstat(w.mnt + "/" + name)
				w.fails("stat of "+name+" after "+damage, err, syscall.EACCES)
			}
			w.shown("f")
		}
		w.audited(func(r audit.Record) bool { return r.Path == w.src+"/key.pem" && r.Verdict == audit.Deny })
	})
}

func TestEveryFolderThatGitWouldUseIsGuarded(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/lib/f", "code")
		w.gitCommitAll(w.tmp + "/lib")
		w.mount()
		w.sh(w.mnt, `git() { command git -c protocol.file.allow=always "$@"; }
			git init -q; git submodule -q add `+w.tmp+`/lib deps/lib; git commit -qm lib
			git worktree add -q side; git -C side submodule -q update --init; git -C side/deps/lib checkout -qb hooks/config
			mkdir -p .git/modules/a/refs/heads ready/objects`)
		w.expectAsks()

		for _, name := range []string{
			".git/worktrees/side/modules/deps/lib/hooks/post-commit", ".git/worktrees/side/modules/deps/lib/config", "HEAD",
		} {
			w.refused("writing "+name, os.WriteFile(w.mnt+"/"+name, nil, 0o755))
		}
		branches := w.mnt + "/.git/modules/a/refs/heads"
		w.refused("making a git folder among branches", os.Mkdir(branches+"/objects", 0o755))
		w.refused("moving one there", os.Rename(w.mnt+"/ready", branches+"/b"))
		w.refused("moving its objects there", os.Rename(w.mnt+"/ready/objects", branches+"/objects"))
	})
}
