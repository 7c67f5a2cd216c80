package judge

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// A trial is the judging of one operation, against one snapshot.
type trial struct {
	judge *Judge
	ctx   context.Context
	op    *tables.Operation
	// dry marks a check, which parks nothing and spends no approval.
	dry bool

	snapshot *rulesrc.Snapshot
	epoch    *epoch
	asks     []ask
	// screen says that each write through the handle being opened must be judged.
	screen bool
	// fleeting says that a lookup of the name being made could not be cached.
	fleeting bool
	deferral deferral
}

// A verdict is a ruling with what is to be told of it, if anything.
// A step of a trial returns a nil *verdict to say that it has no objection.
type verdict struct {
	tables.Ruling
	record *Record
}

var allow = verdict{Ruling: tables.Ruling{Allowed: true}}

// A subject is one path of an operation, in its place.
type subject struct {
	place
	*tables.Subject
	// isDir says whether a folder is there, or is about to be.
	isDir bool
}

func (t *trial) run() verdict {
	if !t.dry && (t.judge.isRefusalsFile(t.op.Path) || t.judge.isRefusalsFile(t.op.To.Path)) {
		return t.refusalsFile()
	}
	if refusal := t.begin(); refusal != nil {
		return *refusal
	}
	return t.decide()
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
	if t.judge.mounts.Load().err != nil {
		if err := t.judge.readMounts().err; err != nil {
			return t.notReady(t.op.Path, err, adviceOnMounts)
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
	switch t.op.Op {
	case tables.OpLookup:
		return t.lookup(&at)
	case tables.OpList:
		return t.list(&at)
	case tables.OpGetxattr:
		refusal = t.read(&at)
	case tables.OpReadlink:
		return t.readlink(&at)
	case tables.OpOpen, tables.OpCreate:
		refusal = t.open(&at)
	case tables.OpWrite:
		t.screenWrite(&at)
	case tables.OpLink, tables.OpRename:
		if refusal = t.relocate(&at); refusal == nil {
			refusal = t.keepTracked(&at)
		}
	default:
		refusal = t.change(&at)
	}
	if refusal != nil {
		return *refusal
	}
	v := t.settle()
	if v.Allowed && !t.dry {
		t.remember(&at)
		v.Done = t.explainNotEmpty()
	}
	return v
}

func (t *trial) locate(s *tables.Subject) (subject, *verdict) {
	if s.Unread != "" {
		return subject{}, t.unread(s.Path, s.Unread)
	}
	at := subject{place: t.epoch.locate(t.ctx, s), Subject: s, isDir: s.Stat.IsDir() || t.op.Op == tables.OpMkdir}
	if unread := at.spot.Unread(); unread != "" {
		return at, t.unread(s.Path, unread)
	}
	// Meeting a mount point has the table read again.
	if err := t.judge.mounts.Load().err; err != nil {
		return at, t.notReady(s.Path, err, adviceOnMounts)
	}
	return at, nil
}

// remember keeps the records of hard links and repositories in step with an operation that goes ahead.
func (t *trial) remember(at *subject) {
	switch t.op.Op {
	case tables.OpLink:
		t.vouch(at.Stat, +1)
	case tables.OpUnlink:
		t.vouch(at.Stat, -1)
		if r := t.repoOf(at.path); r != nil {
			t.keepOrphans(r)
			t.judge.repos.setShifting(r, false)
		}
	case tables.OpRename:
		t.vouch(at.Stat, 0)
		if r := t.repoOf(t.op.To.Path); r != nil && r.announced.Load() {
			t.keepOrphans(r)
			t.replaceIndex(r, at)
		}
	default:
	}
}

// face is the face that the operation mainly speaks of.
func (t *trial) face() tables.Face {
	switch t.op.Op {
	case tables.OpLookup, tables.OpList, tables.OpReadlink, tables.OpGetxattr:
		return tables.Read
	case tables.OpOpen:
		if t.op.Flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY {
			return tables.Read
		}
	default:
	}
	return tables.Write
}

// A denial says why a subject is denied on a face. The zero denial denies nothing.
type denial struct {
	row *tables.Row
	// twin says that the row denies another name of the same file.
	twin bool
	// envAlone says that only the env group objects, and so its exceptions apply.
	envAlone bool
	// err says why the file's other names could not be checked.
	err error
}

func (d denial) denies() bool { return d.row != nil || d.err != nil }

func (t *trial) denial(at *subject, face tables.Face) denial {
	row := at.match(face, at.isDir).Deny
	if at.Stat == nil && face == tables.Read {
		// Or a row for folders alone would tell whether one is there.
		if folders := at.match(face, true).Deny; folders != nil && !tables.IsGitsFile(at.path) {
			row = folders
		}
	}
	if row != nil && row.Group != tables.GroupEnv {
		return denial{row: row}
	}
	twin, err := t.deniedTwin(at, face)
	if row != nil {
		return denial{row: row, envAlone: twin == nil && err == nil}
	}
	return denial{row: twin, twin: twin != nil, err: err}
}
