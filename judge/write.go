package judge

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/tables"
)

func (t *trial) open(at *subject) *verdict {
	var refusal *verdict
	if t.op.Face() == tables.Write {
		refusal = t.change(at)
	} else {
		refusal = t.read(at)
	}
	if refusal == nil && t.op.Face() == tables.Read && !t.dry {
		refusal = t.awaitGitView(at)
	}
	if refusal == nil {
		refusal = t.openSidecar(at)
	}
	if refusal == nil && t.op.Flags&unix.O_ACCMODE != unix.O_WRONLY && !at.isDir {
		for _, row := range at.Match(tables.Read, false).Asks {
			t.raise(rowAsk(at.Path, tables.Read, row))
		}
	}
	return refusal
}

// awaitGitView holds up a git that begins its work, until the view is ready for it.
func (t *trial) awaitGitView(at *subject) *verdict {
	j, git := t.judge, t.epoch.git
	r := git.RepoOf(t.ctx, at.Path)
	if r == nil {
		return nil
	}
	later := trial{judge: j, ctx: j.life, epoch: t.epoch, waiter: twins.Blocking(j.life)}
	if wait := git.BeginWork(t.ctx, r, later.mayChange); wait != nil {
		return waitFor(wait)
	}
	return nil
}

// change judges an operation that makes, alters or removes one name.
func (t *trial) change(at *subject) *verdict {
	if t.op.Op == tables.OpFtruncate {
		return t.ftruncate(at)
	}
	if refusal := t.write(at); refusal != nil {
		return refusal
	}
	var refusal *verdict
	switch t.op.Op {
	case tables.OpOpen, tables.OpCreate:
		refusal = t.keepFromOtherVCS(at)
	case tables.OpSymlink:
		if refusal = t.keepFromOtherVCS(at); refusal == nil {
			refusal = t.placeSymlink(&at.Place, at.Path)
		}
	case tables.OpUnlink, tables.OpRmdir:
		refusal = t.keepWorktree(at)
	}
	if refusal != nil {
		return refusal
	}
	t.raiseWriteAsks(at)
	return t.screenPaths(at.Path)
}

// write refuses a subject that is write-denied.
func (t *trial) write(at *subject) *verdict {
	d := t.denial(at, tables.Write)
	if !at.Scope.Writable {
		return t.outOfScope(at, tables.Write, d.row)
	}
	if !d.denies() || d.envAlone && t.envAllows(at) {
		if d.envAlone || d.spared {
			t.followAuthor(at)
		}
		t.fleeting = t.fleeting || d.envAlone || t.epoch.git.MayShift(at.Path, at.isDir)
		return t.keepSidecar(at)
	}
	if t.savesGitConfig(at, d) {
		return t.saveGitConfig(at, d)
	}
	return t.denied(at, tables.Write, d)
}

// placeSymlink judges a symlink's coming to be at p, which would lead
// the rows that run through p somewhere else. A refusal names path.
func (t *trial) placeSymlink(p *places.Place, path string) *verdict {
	if p.Scope.Pinned {
		return t.pinned(path)
	}
	heads := p.Rows().Heads()
	if heads.Deny != nil {
		return t.deniedBy(audit.CauseSymlink, path, tables.Write, heads.Deny, "it would put a symlink on the way to what %s denies")
	}
	for _, row := range heads.Asks {
		t.raise(rowAsk(path, tables.Write, row).because("a symlink here would lead the rule somewhere else"))
	}
	if row := t.gitFolderLink(p); row != nil {
		t.raise(rowAsk(path, tables.Write, row).because("a symlink here could stand for a git folder that no rule guards"))
	}
	for _, row := range t.judge.pointedAt.below(p.Path) {
		t.raise(rowAsk(path, tables.Write, row).because(reasonDiverts))
	}
	return nil
}

// raiseWriteAsks raises the asks of a subject's write face. Some
// built-in groups ask only about some operations, or some content.
func (t *trial) raiseWriteAsks(at *subject) {
	for _, row := range at.Match(tables.Write, at.isDir).Asks {
		a := rowAsk(at.Path, tables.Write, row)
		switch {
		case row.Group == tables.GroupGit:
			t.raiseGit(at, a)
		case row.Group == tables.GroupData:
			t.raiseData(at, a)
		case !row.Direnv || t.direnvWouldLoad(at):
			t.raise(a)
		}
	}
}

// direnvWouldLoad reports whether a new env file lies at or below a folder of the project that has an .envrc.
// direnv asks the person again when its .envrc changes, but not when a file appears that the .envrc loads.
func (t *trial) direnvWouldLoad(at *subject) bool {
	if at.Stat != nil {
		return false
	}
	for folder := at.Path; folder != t.judge.options.Project && host.Holds(t.judge.options.Project, folder); {
		folder = path.Dir(folder)
		if _, err := t.judge.source.Lstat(host.Join(folder, ".envrc")); !host.Absent(err) {
			return true
		}
	}
	return false
}
