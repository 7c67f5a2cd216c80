package test

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
)

// TestConflictInAWithheldFile ends each conflict in each way, in the view and in a twin that has no denyfs.
func TestConflictInAWithheldFile(t *testing.T) {
	const (
		choose   = "if git checkout -q --%s $f; then git add -A; else git rm -q $f; fi; git $verb --continue"
		filtered = "echo 'db filter=f' > .gitattributes; git config filter.f.clean 'sed s/this/that/'; git config filter.f.smudge 'sed s/that/this/';"
		state    = "git status --porcelain; git log --format=%T; git ls-files --stage"
	)
	ends := []string{"git $verb --abort", fmt.Sprintf(choose, "ours"), "git checkout -q --ours $f || true; " + fmt.Sprintf(choose, "theirs")}
	init, verbs := "git init -q -b main", "cherry-pick rebase"
	if os.Getenv("DENYFS_TEST_GIT") != "" { // Debian's is too old. With files for refs, such a merge does not start.
		init, verbs = init+" --ref-format=reftable", verbs+" merge"
	}
	for name, c := range map[string]struct{ file, base, ours, theirs string }{
		"we delete":   {"secrets/db", "key a > $f", "rm $f", "key b > $f"},
		"they delete": {"secrets/db", "key a > $f", "key b > $f", "rm $f"},
		"filtered":    {"secrets/db", filtered + "key a > $f", "key b > $f", "rm $f"},
		"symlink":     {"secrets/db", "ln -s first $f", "ln -sf second $f", "ln -sf the-third $f"},
		"a free name": {"notes", "key a > $f; key b > secrets/db", "rm $f", "key b > $f"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asRoot(t, func(w *world) {
				w.mount(denySecrets...)
				for _, verb := range strings.Fields(verbs) {
					for i, end := range ends {
						in := fmt.Sprintf("%s export GIT_EDITOR=true; verb=%s f=%s; mkdir -p $verb-%d; cd $verb-%[4]d;", gitKey, verb, c.file, i)
						for _, tree := range []string{w.src, w.tmp} {
							w.sh(tree, in+init+"; mkdir secrets;"+c.base+"; git add -A; git commit -qm base; git switch -qc side;"+
								c.theirs+"; echo 1 > theirs; git add -A; git commit -qm theirs; git switch -q main;"+
								c.ours+"; echo 2 > ours; git add -A; git commit -qm ours")
						}
						what := verb + ", then " + end
						script := in + "{ git $verb side && exit 1; " + end + "; } > /dev/null;" + state
						want := w.sh(w.tmp, script)
						w.equal("the view after "+what, w.sh(w.mnt, script), want)
						w.takeHeld()
						w.equal("the host after "+what, w.sh(w.src, in+state+"; git fsck --no-dangling"), want)
					}
				}
			})
		})
	}
}

func TestResolvedConflictCanBeBroughtBack(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; mkdir secrets; key a > secrets/db; echo 1 > notes; git add -A; git commit -qm base
			git switch -qc side; key b > secrets/db; echo 2 > notes; git commit -qam theirs
			git switch -q main; rm secrets/db; echo 3 > notes; git commit -qam ours`)
		w.mount(denySecrets...)
		got := w.sh(w.mnt, `git cherry-pick side > /dev/null || git checkout -q --theirs notes secrets/db
			git add -A; git checkout -qm notes; git status --porcelain notes`)
		w.equal("the status", got, "UU notes\n")
	})
}

func TestConflictThatGitCannotWriteDownCanBeAborted(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a
			git switch -qc side; key b > secrets/db; git commit -qam b; git switch -q main; key c > secrets/db; git commit -qam c`)
		const state = "git status --porcelain; git for-each-ref; cat secrets/db"
		check, before := w.unharmed(), w.sh(w.src, state)
		w.mount(denySecrets...)
		for _, rebase := range []string{"git rebase side", "git rebase -X theirs side", "git rebase --apply side"} {
			w.equal("the status of "+rebase, w.attempt(rebase+" || { git add -A; git rebase --continue; }").status != 0, true)
			w.sh(w.mnt, "git rebase --abort")
			w.equal("the host after "+rebase, w.sh(w.src, state), before)
		}
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "abort it")
		w.sh(w.src, "git switch -q side; git commit -q --allow-empty -m after; git switch -q main")
		w.needsTheHost("git cherry-pick --allow-empty main..side || git cherry-pick --continue")
		w.equal("the last commits after a skip", w.sh(w.mnt, "git cherry-pick --skip > /dev/null; git log -2 --format=%s"), "after\nc\n")
		check()
	})
}

func TestConflictIsNotResolvedWithoutAChoice(t *testing.T) {
	const conflict = mainAndTeam + "git rm -q key.pem; git commit -qm gone; git switch -q team"
	inBothViews(t, conflict, func(w *world, in view) {
		in("git cherry-pick main && exit 1; git add -A && exit 1; grep -q -e --ours .denyfs-refusals")
		in("git checkout --ours key.pem; cp .git/index .git/other; GIT_INDEX_FILE=.git/other git add -A && exit 1; git add key.pem")
		w.equal("the index", in("git status --porcelain 2>&1"), "")
		w.gitStatusIs(w.src, "")
	})
}

func TestRebaseByPatchesStopsAtAWithheldFile(t *testing.T) {
	const prepare = gitKey + `git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a; git switch -qc side
		key b > secrets/db; git commit -qam b; echo later > later; git add -A; git commit -qm later
		git switch -q main; git commit -q --allow-empty -m ahead; git switch -q side`
	inBothViews(t, prepare, func(w *world, in view) {
		w.equal("after the abort", in("git rebase -q --apply main > /dev/null && exit 1; git rebase --abort; git status -sb; cat later"), "## side\nlater\n")
	})
}

func TestIntentToAddAHiddenFileCommitsNothing(t *testing.T) {
	inBothViews(t, mainAndTeam+"echo new > secrets/new", func(w *world, in view) {
		for script, add := range map[string]string{"git restore code": "add -N", "git reset -q code": "add -N", "git reset -qN": "add"} {
			w.sh(w.src, "git reset -q; git "+add+" secrets/new")
			w.equal("the commit after "+script, in(script+"; git commit -q --allow-empty -m next; git show --name-only --format="), "")
			w.contains(w.sh(w.src, "git status --porcelain"), " A secrets/new")
		}
	})
}

// A checkout that is killed leaves such a file.
func TestCheckoutMeetsAHeldHiddenFileThatIsNotStaged(t *testing.T) {
	const prepare = gitKey + `git init -q -b main; echo a > code; git add -A; git commit -qm a; git switch -qc side
		mkdir secrets; key a > secrets/db; echo b > code; git add -A; git commit -qm b; git switch -q main`
	inBothViews(t, prepare, func(w *world, in view) {
		in("git restore --source side -- secrets/db")
		w.contains(in("git switch side 2>&1 && exit 1; git status -sb; cat code"), "would be overwritten", "## main\na\n")
		w.equal("after a forced switch", in("git switch -qf side; git status -sb; cat code; ! cat secrets/db 2> /dev/null"), "## side\nb\n")
		w.equal("the host's hidden files", w.sh(w.src, "find . -name db"), "")
	})
}

func TestSquashKeepsAHiddenPathThatChangedItsKind(t *testing.T) {
	const file, folder = "key a > secrets/db", "mkdir secrets/db; key b > secrets/db/in"
	for want, kinds := range map[string][2]string{"secrets/db": {folder, file}, "secrets/db/in": {file, folder}} {
		t.Run(path.Base(want), func(t *testing.T) {
			prepare := gitKey + `git init -q -b main; mkdir secrets;` + kinds[0] + `; git add -A; git commit -qm a; git switch -qc side
				rm -r secrets/db;` + kinds[1] + `; git add -A; git commit -qm b; git switch -q main`
			inBothViews(t, prepare, func(w *world, in view) {
				in("git merge -q --ff-only side; git reset -q HEAD~; git add -A; git commit -qm squashed")
				w.equal("the commit's files", in("git status -s; git ls-tree -r --name-only HEAD"), want+"\n")
			})
		})
	}
}

func TestGitRmSparesTheFolderOfAHeldHiddenFile(t *testing.T) {
	const prepare = gitKey + `git init -q -b main; echo a > code; git add -A; git commit -qm a; git switch -qc side
		mkdir secrets; key a > secrets/db; git add -A; git commit -qm b; git switch -qc link; ln -sf elsewhere secrets/db; git commit -qam c
		git switch -q side; key b > secrets/db; git commit -qam d; git switch -q main`
	inBothViews(t, prepare, func(w *world, in view) {
		in(`git switch -q side; git cherry-pick link > /dev/null 2>&1 && exit 1
			git checkout -q --theirs secrets/db; git add secrets/db; git rm -q 'secrets/db~HEAD'; git commit -qm resolved`)
		w.equal("the status and the files", in("git status -s; git ls-files"), "code\nsecrets/db\n")
	})
}
