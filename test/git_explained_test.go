package test

import (
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

func TestCloneOfAReadOnlyFolderIsNoRefusal(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "git init -q src; for name in lib src/locked; do git init -q $name; git -C $name commit -q --allow-empty -m first; done")
		done := w.confined(w.src, "for from in ../lib locked; do git -c protocol.file.allow=always submodule -q add $PWD/$from copy-${from#../}; done",
			"--allow", "Read(/"+w.tmp+"/lib/**)", "--deny", "Edit(/locked/**)")
		w.equal("status", done.status, 0)
		w.equal("what is said", done.stderr, "")
	})
}

func TestMountTellsOfAGitFolderOutsideIt(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "git init -q main; cd main; echo key > key.pem; git add -A; git commit -qm key; git worktree add -q ../src")
		w.mount("--deny", "*.pem")
		w.eventually("a notice", func() bool { return strings.Contains(w.read(w.auditFile), "denyfs run") })
		w.audited(func(r audit.Record) bool { return r.Notice == "permission.denied_file_tracked" })
	})
}

func TestStatusKnowsThatGitsConfigIsThere(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q")
		w.mount()
		w.contains(w.denyfs("status", "--json").stdout, `/.git/config","state":"read"`)
	})
}
