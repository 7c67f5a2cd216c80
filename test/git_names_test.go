package test

import "testing"

func TestGitKeepsItsOwnNames(t *testing.T) {
	each(t, func(w *world) {
		w.files("tmp_notes", "words.idx")
		w.mount("--deny", "{t*,.tmp*,*.idx,*pack*,*.rev,info,index*,*head*,*msg,objects,refs,*graph*,rebase*,done,*.pid,*.sample}")
		w.hidden("tmp_notes", "words.idx")
		w.sh(w.mnt, `git init -q -b main; echo 1 > f; git add f; git commit -qm 1; git switch -qc side; echo 2 > g; git add g; git commit -qm 2
			git switch -q main; echo 3 > f; git stash -q; git stash pop -q; git commit -qam 3; git rebase -q side; git branch -m side other
			git gc -q; git repack -adbq --write-midx; git commit-graph write --reachable --split`)
		w.equal("the host's history", w.sh(w.src, "git fsck --full --no-dangling; git log --format=%s"), "3\n2\n1\n")
	})
}
