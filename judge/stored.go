package judge

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Nothing outside the sandbox uses the private home's files. So deny rows and a person's asks hold there,
// but no built-in group asks, and git's and the hard links' records, which are of the source, have no say.

// useStored judges an operation on one name in the private home.
func (t *trial) useStored(at *subject) *verdict {
	var refusal *verdict
	if t.op.Face() == tables.Write {
		refusal = t.changeStored(at)
	} else {
		refusal = t.readStored(at)
	}
	if refusal != nil {
		return refusal
	}
	if t.op.Op == tables.OpList {
		v := t.list(at)
		return &v
	}
	if opens := t.op.Op == tables.OpOpen || t.op.Op == tables.OpCreate; opens && t.op.Flags&unix.O_ACCMODE != unix.O_WRONLY {
		t.raiseOwnAsks(at, tables.Read)
	}
	v := t.settle()
	v.Fleeting = t.liesLoose(at)
	if t.op.Op == tables.OpUnlink && at.Scope.Backing == tables.Database && at.Stat.IsSymlink() {
		afterSuccess(&v.Ruling, t.judge.options.Home.DatabaseRemover(at.Stored))
	}
	return &v
}

// liesLoose reports whether a stored file lies in a folder of the host's, whose events do not tell of another run's changes to it.
func (t *trial) liesLoose(at *subject) bool {
	folder, _ := host.Split(at.Path)
	return !at.isDir && t.judge.scope(folder).Pinned
}

// storedRow returns the row that denies a name in the private home. denyfs reads rules from the host's version of a lent file only.
func (t *trial) storedRow(at *subject, face tables.Face) *tables.Row {
	row := denyRow(at, face)
	switch {
	case row == nil, row.Group == tables.GroupEnv && !t.exposesOldFile(at):
		return nil
	case at.Scope.Backing >= tables.Lent && row.Kind() == tables.AlwaysOn && row.Face == tables.Write:
		return denyRow(at, tables.Read)
	}
	return row
}

// exposesOldFile reports whether the operation could reach the content of a file from before this run.
// The env group objects to nothing else in the private home, so a repository with an env file can be cloned and removed there.
func (t *trial) exposesOldFile(at *subject) bool {
	if at.Stat == nil || t.op.Op == tables.OpLookup || t.op.Op == tables.OpUnlink {
		return false
	}
	return t.judge.predates(at.Subject) && (at.Subject != &t.op.To || t.op.Exchanges())
}

// denyRow returns the row that denies a subject by its path. The built-in masks are for the host's credentials.
func denyRow(at *subject, face tables.Face) *tables.Row {
	rows := at.Match(face, at.isDir)
	row := rows.Deny
	if row != nil && row.Effect == tables.Mask && row.Kind() == tables.BuiltIn {
		row = rows.Replaced
	}
	if spares(at, row) || row.SparesMost() { // Whatever is in the private home was written through the view.
		return nil
	}
	return row
}

// spares reports whether a row passes over a subject because that is the running agent's login.
func spares(at *subject, row *tables.Row) bool {
	return row != nil && at.Scope.Login && (row.Kind() == tables.BuiltIn || row.Kind().Borrowed())
}

func (t *trial) readStored(at *subject) *verdict {
	if row := t.storedRow(at, tables.Read); row != nil {
		v := t.denied(at, tables.Read, denial{row: row})
		v.Hidden = t.op.Flags&unix.O_CREAT == 0
		return v
	}
	if reads := t.op.Op == tables.OpOpen || t.op.Op == tables.OpReadlink; reads && at.Scope.Backing == tables.LentSettings && !t.dry {
		return t.recheckSettings(at)
	}
	return nil
}

// changeStored judges the making, changing or removal of a name, which is also each end of a rename.
func (t *trial) changeStored(at *subject) *verdict {
	if row := t.storedRow(at, tables.Write); row != nil && t.op.Op != tables.OpWrite && t.op.Op != tables.OpFtruncate {
		return t.denied(at, tables.Write, denial{row: row})
	}
	if at.Scope.Backing == tables.LentSettings && !t.dry {
		if refusal := t.changeSettings(at); refusal != nil {
			return refusal
		}
	}
	switch t.op.Op {
	case tables.OpWrite, tables.OpFtruncate: // An open handle keeps its verdict.
		return nil
	case tables.OpSymlink:
		if refusal := t.placeSymlink(&at.Place, at.Path); refusal != nil {
			return refusal
		}
		t.dropBuiltinAsks()
	}
	t.raiseOwnAsks(at, tables.Write)
	return t.screenPaths(at.Path)
}

func (t *trial) raiseOwnAsks(at *subject, face tables.Face) {
	for _, row := range at.Match(face, at.isDir).Asks {
		if row.Kind() != tables.BuiltIn {
			t.raise(rowAsk(at.Path, face, row))
		}
	}
}

func (t *trial) dropBuiltinAsks() {
	t.asks = slices.DeleteFunc(t.asks, func(a ask) bool { return a.row.Kind() == tables.BuiltIn })
}

// relocateAtHome judges a link or a rename that may have an end in the private home.
func (t *trial) relocateAtHome(from end) *verdict {
	at, refusal := t.locate(&t.op.To)
	if refusal != nil {
		return refusal
	}
	to, refusal := t.endAt(&at)
	switch {
	case refusal != nil:
		return refusal
	case from.side == way:
		return t.write(from.subject)
	case to.side == way:
		return t.write(to.subject)
	case from.side == ordinary && to.side == ordinary:
		return nil
	case from.side == ordinary && from.isDir && from.Scope.Pinned:
		return t.pinned(from.Path)
	case !t.canRelocate(from, to):
		return failWith(unix.EXDEV) // mv then copies, and each file is judged.
	case from.side == lent, from.side == bound, to.side == lent, to.side == bound:
		return t.sendBothToStore(from, to)
	}
	refusal = t.moveStored(from, to)
	if refusal == nil && t.op.Exchanges() {
		refusal = t.moveStored(to, from)
	}
	if refusal == nil && to.side == ordinary {
		refusal = t.noteIndexChange()
	}
	if refusal != nil {
		return refusal
	}
	v := t.settle()
	v.Fleeting, v.RenamedAs = v.Fleeting || t.liesLoose(to.subject), t.renamedAs
	if v.Allowed && from.side == ordinary {
		t.remember(from.subject)
	}
	return &v
}

// canRelocate lets only a file with no other name pass between the source and the store, since the two are judged differently.
func (t *trial) canRelocate(from, to end) bool {
	if from.side != ordinary && to.side != ordinary || from.side == bound {
		return true
	}
	return t.op.Op == tables.OpRename && !t.op.Exchanges() && (from.Stat == nil || from.Stat.IsRegular() && from.Stat.Nlink == 1)
}

func (t *trial) sendBothToStore(from, to end) *verdict {
	v := allow
	for _, e := range []end{from, to} {
		if e.side != lent {
			continue
		}
		if refusal := t.take(e.subject); refusal != nil {
			return refusal
		}
	}
	if from.side == lent && from.isDir {
		return failWith(unix.ESTALE) // The kernel would move its node of the host's folder. It looks the name up again.
	}
	if from.side == lent || from.side == bound {
		v.Substitute = t.inStore(from.subject)
	}
	if to.side == lent || to.side == bound {
		if err := t.makeRoom(to.subject); err != nil {
			return t.homeFailed(to.Path, err)
		}
		v.ToSubstitute = t.inStore(to.subject)
	}
	return &v
}

// moveStored is move, where an end or both are in the store.
func (t *trial) moveStored(from, name end) *verdict {
	to := *name.subject
	to.isDir = from.isDir
	for _, e := range []end{from, name, {&to, name.side}} {
		if refusal := t.changeEnd(e); refusal != nil {
			return refusal
		}
	}
	refusal := t.carry(from.subject, &to)
	if from.side == stored && name.side == stored {
		t.dropBuiltinAsks()
	}
	return refusal
}

func (t *trial) changeEnd(e end) *verdict {
	if e.side == stored {
		return t.changeStored(e.subject)
	}
	if refusal := t.write(e.subject); refusal != nil {
		return refusal
	}
	t.raiseWriteAsks(e.subject)
	return t.screenPaths(e.Path)
}
