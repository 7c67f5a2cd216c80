package judge

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/git/history"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/tables"
)

// historyFolder, in the state folder, has what the scans of git's objects have found.
const historyFolder = "history"

const historySource = "built-in " + tables.GroupHistory

func (j *Judge) newHistory() *history.Guard {
	o := &j.options
	c := history.Config{
		Life: j.life, Finder: j.repos, Project: o.Project, Confined: o.Scope != nil,
		DropCaches: j.listeners.Tell,
		Arguments:  func(pid uint32) []string { return (&trial{judge: j, ctx: j.life}).arguments(pid) },
		Progress: func(sentence string) {
			if o.Progress != nil {
				o.Progress(escape.Text(sentence))
			}
		},
	}
	if o.StateDir != "" {
		c.Folder = filepath.Join(o.StateDir, historyFolder)
	}
	g := history.New(c)
	context.AfterFunc(j.life, g.Close)
	return g
}

// historyIn returns what is shown of git's folders in an epoch.
func (j *Judge) historyIn(e *epoch) *history.View {
	return j.history.Under(history.Rules{
		Places: e.places,
		Readable: func(file *tables.Subject) bool {
			t := j.aside(e, twins.Blocking(j.life))
			at, refusal := t.locate(file)
			return refusal == nil && t.anyMayRead(&at)
		},
		HiddenUntracked: func(file *tables.Subject) bool {
			t := j.aside(e, twins.Deferring(j.life))
			at, refusal := t.locate(file)
			if refusal != nil || t.denial(&at, tables.Read).row == nil || t.isPublic(at.Path, file) {
				return false
			}
			standIn, _ := e.git.StandIn(j.life, file, true, false) // An index that cannot be read tracks nothing.
			return standIn == nil
		},
	})
}

// aside returns a trial for a question about a file that no operation has named.
func (j *Judge) aside(e *epoch, waiter twins.Waiter) *trial {
	return &trial{judge: j, ctx: j.life, op: &tables.Operation{Op: tables.OpLookup, Quiet: true}, epoch: e, waiter: waiter}
}

// beginHistory has the project's repository scanned while the view starts.
// It tells of the mount of a linked worktree, whose git reads its objects round the view.
func (j *Judge) beginHistory() {
	t := j.aside(nil, twins.Waiter{})
	if t.begin() != nil || !t.withholdsHistory() {
		return
	}
	go t.epoch.history.Begin()
	if j.options.Scope != nil {
		return
	}
	top, gitDir := t.epoch.git.WorkTreeOf(t.ctx, host.Join(j.source.Path, "file"))
	if top == j.source.Path && !j.layout.Serves(gitDir) && t.epoch.git.FirstHidden(t.ctx, top, t.forEntries().hides) != "" {
		j.tellTracked("those are outside the mounted folder. `denyfs run` withholds them there too.")
	}
}

func (t *trial) withholdsHistory() bool { return !t.dry && !t.snapshot.ShowsHistory }

// sight tells history of a file that a built-in row hides.
func (t *trial) sight(at *subject, d denial) {
	if d.row != nil && d.row.Kind() == tables.BuiltIn && at.Stat.IsRegular() && !at.Created && t.withholdsHistory() {
		t.epoch.history.Sight(at.Subject)
	}
}

// askHistory returns the zero Answer where history has no say.
func (t *trial) askHistory() history.Answer {
	switch {
	case t.withholdsHistory():
		return t.epoch.history.Ask(t.op)
	case !t.dry && t.op.Relocates():
		return t.epoch.history.ScreenAlone(t.op)
	}
	return history.Answer{}
}

func (t *trial) stoppedBy(a history.Answer) verdict {
	v := verdict{Ruling: stop(a)}
	r := a.Refusal
	if r == nil {
		return v
	}
	if t.wantsPlaceholder() {
		return t.makePlaceholder()
	}
	if refusal := t.refusedByRows(); refusal != nil {
		return *refusal
	}
	if r.Why == "" {
		return v
	}
	path := cmp.Or(t.op.To.Path, t.op.Path)
	cause, source := audit.CauseHistory, historySource
	if !t.withholdsHistory() {
		cause, source = audit.CauseMask, ""
	}
	if r.Unchecked {
		v.record = t.notReady(path, errors.New(r.Why), r.Advice).record
	} else {
		v.record = t.deny(cause, path, t.op.Face(), nil, r.Why, r.Advice).record
	}
	v.record.Source = source
	return v
}

// reportLater gives the sentence for a program that an allowed open has been of no use to.
func (t *trial) reportLater(outcome func() *history.Refusal) {
	later := t.judge.aside(t.epoch, twins.Waiter{})
	later.op.Op, later.op.Path, later.op.PID = t.op.Op, t.op.Path, t.op.PID
	go func() {
		if r := outcome(); r != nil {
			record := later.deny(audit.CauseHistory, later.op.Path, tables.Read, nil, r.Why, r.Advice).record
			record.Source = historySource
			later.judge.report(*record)
		}
	}()
}

// refusedByRows has what a row refuses as well refused in its name, which tells nothing of what is there.
func (t *trial) refusedByRows() *verdict {
	at, refusal := t.locate(&t.op.Subject)
	switch {
	case refusal != nil:
		return refusal
	case t.op.Op == tables.OpLink, t.op.Op == tables.OpRename:
		return t.relocate(&at)
	case t.op.Face() == tables.Write:
		return t.write(&at)
	}
	return t.read(&at)
}

// stop returns the ruling for a wait or a refusal.
func stop(a history.Answer) tables.Ruling {
	if a.Wait == nil {
		return tables.Ruling{Fleeting: a.Fleeting, Err: a.Refusal.Err, Hidden: errors.Is(a.Refusal.Err, unix.ENOENT)}
	}
	r := waitFor(a.Wait).Ruling
	r.Fleeting = true
	return r
}

// amend adds history's answer to a ruling that allows.
func amend(r *tables.Ruling, a history.Answer) {
	r.Fleeting, r.Steady = r.Fleeting || a.Fleeting, r.Steady || a.Steady && r.Extra == nil
	if a.Substitute != nil && r.Substitute == nil {
		r.Substitute, r.Stat = a.Substitute, nil
	}
	if a.Extra != nil {
		r.Extra = append(a.Extra, r.Extra...)
	}
	if byRows := r.Entry; a.Entry != nil && byRows != nil {
		r.Entry = func(s *tables.Subject) tables.Ruling {
			entry := byRows(s)
			if !entry.Allowed {
				return entry
			}
			answer := a.Entry(s)
			if answer.Wait != nil || answer.Refusal != nil {
				return stop(answer)
			}
			amend(&entry, answer)
			return entry
		}
	}
	if a.Done != nil {
		afterSuccess(r, a.Done)
	}
}
