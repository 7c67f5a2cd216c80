package test

import (
	"fmt"
	"strings"
	"testing"
)

func TestHistoryStopsAMergeThatCannotBeResolved(t *testing.T) {
	const change, remove = "key $(git branch --show-current) > secrets/db", "git rm -q secrets/db"
	for name, c := range map[string]struct {
		ours, theirs, merge string
		clean               bool
	}{
		"they delete": {ours: change, theirs: remove, merge: "git merge -m merged side"},
		"we delete":   {ours: remove, theirs: change, merge: "git pull -q --no-rebase . side"},
		"binary":      {ours: change + "; echo 'db binary' > .gitattributes", theirs: change, merge: "git merge side"},
		"they rename": {ours: change, theirs: "git mv secrets/db secrets/moved", merge: "git merge side", clean: true},
		"one deletes": {ours: "echo other > other", theirs: remove, merge: "git merge side", clean: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asRoot(t, func(w *world) {
				w.sh(w.src, gitKey+`git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a
					git switch -qc side; echo new > new;`+c.theirs+`; git add -A; git commit -qm theirs
					git switch -q main;`+c.ours+`; git add -A; git commit -qm ours`)
				const state = "git status --porcelain; git for-each-ref; ls; test ! -e .git/MERGE_HEAD"
				before := w.sh(w.src, state)
				w.mount(denySecrets...)
				if c.clean {
					w.sh(w.mnt, c.merge+" --no-edit")
					return
				}
				w.needsTheHost(c.merge)
				w.equal("the host's state", w.sh(w.src, state), before)
			})
		})
	}
}

func TestHistoryExplainsAStrictFetch(t *testing.T) {
	for name, unpackLimit := range map[string]int{"loose": 100, "packed": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, "git init -q -b main;"+gitPast+fmt.Sprintf(`git config fetch.unpackLimit %d; git config fetch.fsckObjects true
					git clone -q --no-local . ../peer; git remote add origin ../peer; cd ../peer
					echo beside > secrets/new; git add -A; git commit -qm beside`, unpackLimit))
				check := w.unharmed()
				w.mount(denySecrets...)
				explained := func() bool { return strings.Contains(w.read(w.mnt+"/.denyfs-refusals"), "on the host") }
				w.sh(w.mnt, "git fetch -q; sleep 0.3")
				w.equal("a sentence for a fetch that only names a withheld blob", explained(), false)
				w.sh(w.tmp+"/peer", gitKey+"key z > secrets/db; git commit -qam z")
				if w.attempt("git fetch -q").status == 0 {
					w.Fatal("the fetch did not need the withheld blob")
				}
				w.eventually("a sentence says why", explained)
				check()
			})
		})
	}
}

func TestHistoryLeavesNoPlaceholderInACopy(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q -b main;"+gitPast)
		w.mount(denySecrets...)
		for _, script := range []string{"git clone -q . inside", "git clone -q --bare . ../outside", "mkdir copy; cp -r .git copy"} {
			if w.attempt(script).status == 0 {
				w.Errorf("it succeeded: %s", script)
			}
		}
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "git worktree add")
		w.sh(w.tmp, "test ! -e src/inside; test ! -e outside; test -d src/copy/.git; ! grep -r 'withheld by denyfs' src/copy")
		w.sh(w.mnt, "rm -rf copy; git clone -qs . shared; test -f shared/docs/db")
	})
}

// The index has many pages for each blob that is looked for in it.
func TestHistoryOfALargePack(t *testing.T) {
	asRoot(t, func(w *world) {
		w.sh(w.src, gitKey+`git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a
			seq 1000 4000 | sed 's/.*/commit refs\/heads\/many\ncommitter a <a@example.com> & +0000\ndata 0/' | git fast-import --quiet; git repack -adq`)
		w.mount(denySecrets...)
		w.withheld(".", "HEAD:secrets/db")
		w.nothingComesOutOf(".git")
	})
}
