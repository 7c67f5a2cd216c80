package test

import (
	"os"
	"strings"
	"testing"
)

// gitTwoKeys commits two versions of a secret.
const gitTwoKeys = gitKey + `git init -q -b main; mkdir secrets; seq 9 > main.go
	for v in a b; do key $v > secrets/db; git add -A; git commit -qm $v; done
	`

// inEachRefFormat runs a case with the refs in files and, if git can, in a reftable.
func inEachRefFormat(t *testing.T, body func(w *world, choose string)) {
	formats := []string{"files"}
	if os.Getenv("DENYFS_TEST_GIT") != "" { // Debian's is too old.
		formats = append(formats, "reftable")
	}
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) { body(w, "export GIT_DEFAULT_REF_FORMAT="+format+"\n") })
		})
	}
}

func TestHistoryWithholdsAShortSecretThatWasMoved(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `git init -q -b main; mkdir secrets; printf 4821 > pin; echo hunter2 > word; git add -A; git commit -qm a
			git mv pin word secrets; git commit -qm b`)
		w.mount(denySecrets...)
		w.withheld(".", "HEAD:secrets/pin")
		w.withheld(".", "HEAD:secrets/word")
	})
}

func TestHistoryWithholdsTheCacheOfATextconv(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitTwoKeys+`git config diff.vault.textconv tac; git config diff.vault.cachetextconv true
			echo '* diff=vault' > .git/info/attributes; git log -p; git gc -q`)
		w.mount(denySecrets...)
		w.contains(w.attempt("git log -p --all").stdout, "+9\n+8\n")
		w.sh(w.src, gitKey+`key c > secrets/db; git commit -qam c; git show; key d > secrets/db; git add -A; git diff --cached; git reset -q`)
		w.attempt("git log -p --all")
		w.nothingComesOutOf(".git")
	})
}

func TestHistoryOfASubmoduleThatIsNotCheckedOut(t *testing.T) {
	for name, add := range map[string]string{"named for its path": "../origin lib", "named otherwise": "--name other ../origin lib"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.tmp, "mkdir origin; cd origin;"+gitTwoKeys)
				w.sh(w.src, "git init -q; git -c protocol.file.allow=always submodule -q add "+add+"; git commit -qm lib; git submodule -q deinit lib")
				w.mount("--deny", "Read(/lib/secrets/**)")
				w.nothingComesOutOf(".git")
				w.contains(w.attempt("git submodule update --init; git -C lib log -p").stdout, "withheld by denyfs", "+9\n")
			})
		})
	}
}

func TestHistoryOfAStoreThatGetsAWorkTree(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "mkdir origin; cd origin;"+gitTwoKeys)
		w.sh(w.src, "git clone -q --bare ../origin mirror; git -C mirror worktree add -q --no-checkout ../new")
		w.mount("--deny", "Read(/secrets/**)")
		w.nothingComesOutOf(".")
		w.unmount()

		w.sh(w.src, "rm -rf mirror new; git clone -q --bare ../origin apart")
		w.mount("--deny", "Read(/app/secrets/**)")
		w.contains(w.sh(w.mnt, "git -C apart log -p"), secret)
		w.sh(w.src, "mkdir app; echo gitdir: ../apart > app/.git")
		w.eventually("the work tree shows", func() bool { return w.readable("app/.git") })
		w.withheld("app", "HEAD:secrets/db")
	})
}

func TestHistoryShowsWhatOnlyARefNames(t *testing.T) {
	inEachRefFormat(t, func(w *world, choose string) {
		const keep = `keep() {
				git update-ref refs/notes-of-a-tool/$1 $(echo about $1 | git hash-object -w --stdin)
				echo draft $1 > draft; git add -A; git update-ref refs/snapshots/$1 $(git write-tree); git reset -q; rm draft
			}
			`
		w.sh(w.src, choose+keep+`git init -q -b main; echo one > f; git add -A; git commit -qm a; keep packed; git pack-refs --all; keep loose`)
		w.mount(denySecrets...)
		w.equal("what they name", w.sh(w.mnt, "git log --all > /dev/null; git gc -q; git show notes-of-a-tool/packed snapshots/loose:draft"), "about packed\ndraft loose\n")

		w.sh(w.src, gitKey+keep+"mkdir secrets; key a > secrets/db; keep secret")
		w.withheld(".", "snapshots/secret:secrets/db")
		// A ref of the view's speaks for nothing, also when the refs are next read.
		ids := strings.Fields(w.sh(w.src, gitKey+"key b > secrets/db; git add -A; git rev-parse :secrets/db $(git write-tree):secrets; git reset -q"))
		w.attempt("git cat-file --batch-all-objects --batch; git update-ref refs/tree " + ids[1] + "; echo " + ids[0] + " > .git/refs/blob || true")
		w.sh(w.src, "echo unnamed | git hash-object -w --stdin")
		w.nothingComesOutOf(".git")
	})
}

func TestHistoryKnowsTheViewsCommitInTheHostsPack(t *testing.T) {
	each(t, func(w *world) {
		id := w.sh(w.src, gitTwoKeys+"key c > secrets/db; git add -A; git rev-parse :secrets/db; git reset -q --hard")
		w.mount(denySecrets...)
		// Nothing reads the commit back before the view ends.
		commit := w.sh(w.mnt, `git commit-tree -m named $(printf '100644 blob %s\tnamed\n' `+strings.TrimSpace(id)+` | git mktree --missing)`)
		w.unmount()
		w.sh(w.src, "git branch named "+commit+"git gc -q")
		w.mount(denySecrets...)
		w.withheld(".", "named:named")
	})
}

func TestHeldPlaceholderOutlivesItsStash(t *testing.T) {
	inEachRefFormat(t, func(w *world, choose string) {
		const files = "cat .env.local secrets/db secrets/new/run; find secrets -type f -perm -100"
		before := w.sh(w.src, choose+gitTwoKeys+"key c > .env.local; key d > secrets/db; mkdir secrets/new; key e > secrets/new/run; chmod +x secrets/new/run;"+files)
		w.sh(w.src, "git stash -qu")
		w.mount(denySecrets...)
		w.sh(w.mnt, "git stash pop -q; git reset -q")
		w.equal("the stashes", w.sh(w.src, "git gc -q --prune=now; git stash list"), "")
		w.takeHeld()
		w.equal("the files", w.sh(w.src, files), before)
	})
}

func TestHeldPlaceholderFromAPatch(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitTwoKeys+"git mv secrets/db old; git commit -qm out; git rm -q old; git commit -qm gone")
		w.mount(denySecrets...)
		w.contains(w.sh(w.mnt, "git show | git apply -R; cat old"), "withheld by denyfs")
		w.equal("the source", w.sh(w.src, "git status --porcelain"), "")
	})
}
