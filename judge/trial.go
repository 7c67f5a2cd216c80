package judge

import (
	"context"

	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

const adviceOnMounts = "Try again once /proc can be read."

// A trial is the judging of one operation, against one snapshot.
type trial struct {
	judge *Judge
	ctx   context.Context
	op    *tables.Operation
	// dry marks a check, which parks nothing and spends no approval.
	dry bool

	snapshot *rulesrc.Snapshot
	epoch    *epoch
	locator  places.Locator
	asks     []ask
	// screen says that each write through the handle being opened must be judged.
	screen bool
	// fleeting says that a lookup of the name being made could not be cached.
	fleeting bool
	// renamedAs is what a rename is to leave at the new name, if not the file's own bytes.
	renamedAs []byte
	// shown is what a read has been given in place of a denied file.
	shown  *made
	waiter twins.Waiter
	// unlisted is Options.Unlisted, in the trial of the entries that a program is listing.
	unlisted func(path, rule, source string)
}

// A verdict is a ruling with what is to be told of it, if anything.
// A step of a trial returns a nil *verdict to say that it has no objection.
type verdict struct {
	tables.Ruling
	record *Record
}

var allow = verdict{Ruling: tables.Ruling{Allowed: true}}

// waitFor has the operation judged again after a wait that no signal ends: programs do not expect EINTR from a stat or a mkdir.
func waitFor(wait func()) *verdict {
	return &verdict{Ruling: tables.Ruling{Await: func(context.Context) bool {
		wait()
		return true
	}}}
}

// afterSuccess adds work to the end of an operation.
func afterSuccess(r *tables.Ruling, work func()) {
	before := r.Done
	r.Done = func(err error) {
		if before != nil {
			before(err)
		}
		if err == nil {
			work()
		}
	}
}

// A subject is one path of an operation, in its place.
type subject struct {
	places.Place
	*tables.Subject
	// Path is that of both.
	Path string
	// isDir says whether a folder is there, or is about to be.
	isDir bool
}

// run takes an operation down the layers of a view, until one answers. What denyfs makes up comes first.
func (t *trial) run() verdict {
	if v := t.onAdded(); v != nil {
		return *v
	}
	if v := t.onRefusalsFile(); v != nil {
		return *v
	}
	if refusal := t.begin(); refusal != nil {
		return *refusal
	}
	if v := t.onPlaceholder(); v != nil {
		return *v
	}
	return t.onDisk()
}

// onDisk has the remaining layers: history, held changes, and below those the rows, in decide.
// History is asked first, since deciding spends approvals and the operation may have to wait.
func (t *trial) onDisk() verdict {
	answer := t.askHistory()
	if answer.Wait != nil || answer.Refusal != nil {
		return t.stoppedBy(answer)
	}
	if answer.Later != nil {
		t.reportLater(answer.Later)
	}
	v := t.decideHolding()
	if !v.Allowed || t.waiter.Pending() {
		return v
	}
	if answer.Prepare != nil {
		if err := answer.Prepare(); err != nil {
			return *failWith(err)
		}
	}
	amend(&v.Ruling, answer)
	return v
}

// begin takes the one snapshot that the operation is judged by.
func (t *trial) begin() *verdict {
	if t.judge.life.Err() != nil {
		return t.notReady(t.op.Path, errClosed, "Mount the view again.")
	}
	snapshot, err := t.judge.options.Rules.Current(t.ctx)
	if err != nil {
		return t.notReady(t.op.Path, err, "Try again; `denyfs status` shows the health of each rule source.")
	}
	if t.judge.layout.Mounts.Table().Err != nil {
		if table := t.judge.layout.Mounts.Read(); table.Err != nil {
			return t.notReady(t.op.Path, table.Err, adviceOnMounts)
		}
	}
	t.snapshot, t.epoch = snapshot, t.judge.epochOf(snapshot.Placement.Retry(t.ctx))
	return nil
}

func (t *trial) decide() verdict {
	at, refusal := t.locate(&t.op.Subject)
	if refusal != nil {
		return *refusal
	}
	if refusal := t.guardLogin(&at); refusal != nil {
		return *refusal
	}
	if t.concernsHome(&at) {
		if v := t.atHome(at); v != nil {
			return *v
		}
	}
	switch t.op.Op {
	case tables.OpLookup:
		return t.lookup(&at)
	case tables.OpList:
		return t.list(&at)
	case tables.OpGetxattr:
		refusal = t.read(&at)
	case tables.OpReadlink:
		return t.readLink(&at)
	case tables.OpOpen, tables.OpCreate:
		refusal = t.open(&at)
	case tables.OpWrite:
		t.screenWrite(&at)
	case tables.OpLink, tables.OpRename:
		refusal = t.relocate(&at)
		if refusal == nil {
			refusal = t.keepTrackedInPlace()
		}
		if refusal == nil {
			refusal = t.keepTracked()
		}
	default:
		refusal = t.change(&at)
	}
	if refusal == nil {
		refusal = t.coverWorktree()
	}
	if refusal == nil {
		refusal = t.noteIndexChange()
	}
	if guarded := refusal != nil || len(t.asks) > 0 || t.screen; guarded && t.wantsPlaceholder() {
		return t.makePlaceholder()
	}
	if refusal != nil {
		return *refusal
	}
	v := t.settle()
	if v.Allowed && !t.dry {
		t.remember(&at)
		t.displacePlaceholders()
		v.RenamedAs = t.renamedAs
		v.Done = t.explainNotEmpty()
		if t.op.Face() == tables.Read {
			v.Substitute = t.substitute(&at)
			v.Ahead = t.epoch.git.FoldersAhead(t.ctx, at.Path, t.callersSweep)
		}
	}
	if v.Allowed && t.dry && t.shown != nil {
		v.record = t.shownRecord(&at)
	}
	return v
}

func (t *trial) locate(s *tables.Subject) (subject, *verdict) {
	if s.Unread != "" {
		return subject{}, t.unread(s.Path, s.Unread)
	}
	at := subject{Place: t.locator.Locate(t.ctx, t.epoch.places, s), Subject: s, Path: s.Path, isDir: s.Stat.IsDir() || t.op.Op == tables.OpMkdir}
	if unread := at.Spot.Unread(); unread != "" {
		return at, t.unread(s.Path, unread)
	}
	// Meeting a mount point has the table read again.
	if err := t.judge.layout.Mounts.Table().Err; err != nil {
		return at, t.notReady(s.Path, err, adviceOnMounts)
	}
	return at, nil
}

// remember keeps the records of hard links and repositories in step with an operation that goes ahead.
func (t *trial) remember(at *subject) {
	e := t.epoch
	switch t.op.Op {
	case tables.OpLink:
		e.twins.Vouch(at.Stat, +1)
	case tables.OpUnlink:
		e.twins.Vouch(at.Stat, -1)
		e.git.Removing(t.ctx, at.Path)
	case tables.OpRename:
		e.twins.Vouch(at.Stat, 0)
		e.git.Renaming(t.ctx, at.Subject, t.op.To.Path, t.mayChange)
	}
	if t.op.Face() == tables.Write {
		e.git.Changing(at.Path)
	}
}

// mayChange reports whether a program in the view could change a file that the operation does not name.
func (t *trial) mayChange(p places.Place, st *tables.Stat) bool {
	at := subject{Place: p, Subject: t.judge.source.Subject(p.Path, st), Path: p.Path}
	return p.Scope.Writable && !t.denial(&at, tables.Write).denies()
}

// committed reports whether a file's bytes are those that git has for path.
func (t *trial) committed(path string, s *tables.Subject) bool {
	return t.epoch.git.Committed(t.ctx, path, s)
}

// A denial says why a subject is denied on a face. The zero denial denies nothing.
type denial struct {
	row *tables.Row
	// twin says that the row denies another name of the same file.
	twin bool
	// envAlone says that only the env and keys groups object, and so their exceptions apply.
	envAlone bool
	// spared says that a row matches, and leaves the file alone for what it now holds.
	spared bool
	// copy says that the row is that of a file of which this is an editor's copy.
	copy bool
	// masked says that the row is a mask row, and that nothing else objects. replaced is the deny row whose place it took.
	masked   bool
	replaced *tables.Row
	// unmade says why there is no mask to show.
	unmade error
	// err says why the file's other names could not be checked.
	err error
}

func (d denial) denies() bool { return d.row != nil || d.err != nil }

func (t *trial) denial(at *subject, face tables.Face) denial {
	rows := at.Match(face, at.isDir)
	row, spared := rows.Deny, false
	if at.Stat == nil && face == tables.Read {
		// Or a row for folders alone would tell whether one is there.
		if folders := at.Match(face, true).Deny; folders != nil && !gitnames.IsGitsFile(at.Path) {
			row = folders
		}
	}
	if spares(at, row) {
		row = nil
	}
	if row != nil && row.Effect == tables.Mask {
		switch {
		case !t.needsMask(at, row, rows.Replaced):
			row, spared = rows.Replaced, true
		case rows.Copy:
			return denial{row: row, copy: true}
		default:
			return t.maskDenial(at, row, rows.Replaced)
		}
	}
	if row.SparesMost() && !at.Offered() || t.leavesAlone(row, at.Path, at.Subject) {
		row, spared = nil, true
	}
	if row != nil && !row.SparesPublic() {
		return denial{row: row, copy: rows.Copy}
	}
	var twin *tables.Row
	var err error
	if at.Offered() {
		twin, err = t.epoch.twins.Denied(&t.waiter, at.Subject, face, func(row *tables.Row, path string) bool {
			return t.leavesAlone(row, path, at.Subject) || face == tables.Read && row.SparesPublic() && t.committed(path, at.Subject)
		})
	}
	if row != nil {
		return denial{row: row, envAlone: twin == nil && err == nil, copy: rows.Copy}
	}
	return denial{row: twin, twin: twin != nil, spared: spared, err: err}
}
