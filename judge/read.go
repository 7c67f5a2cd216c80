package judge

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

func (t *trial) lookup(at *subject) verdict {
	d := t.denial(at, tables.Read)
	t.sight(at, d)
	if !at.Offered() || d.denies() && !t.envIsVisible(at, d) {
		t.shown, d.unmade = t.inPlaceOf(at, d)
		if t.shown == nil {
			return t.conceal(at, d)
		}
		return verdict{Ruling: tables.Ruling{Allowed: true, Substitute: t.substitute(at)}}
	}
	v := allow
	v.Stat, v.Fleeting = t.epoch.git.Shifted(t.ctx, at.Subject)
	v.Fleeting = v.Fleeting || d.envAlone
	v.Substitute = t.substitute(at)
	return v
}

// substitute returns what backs a file that may be read, if not the source's.
func (t *trial) substitute(at *subject) *tables.Substitute {
	if t.shown != nil {
		return t.shown.substitute(at, t.listsMask(at))
	}
	return t.epoch.git.OwnedIndex(t.ctx, at.Path)
}

// envIsVisible is true of an env file that is no secret, and of one that is
// being made: cp and git stat what they have just created.
func (t *trial) envIsVisible(at *subject, d denial) bool {
	return d.envAlone && (at.Created && at.Stat.IsRegular() || t.isPublic(at.Path, at.Subject))
}

// anyMayRead reports whether any program in the view could read a file that the operation does not name, with no ask.
func (t *trial) anyMayRead(at *subject) bool {
	if !at.Scope.Shown || len(at.Match(tables.Read, false).Asks) > 0 {
		return false
	}
	d := t.denial(at, tables.Read)
	return !d.denies() || d.envAlone && t.isPublic(at.Path, at.Subject)
}

// readDenial says why a tracked file cannot be read. The env group does not keep a missing one from being checked out.
func (t *trial) readDenial(p places.Place) denial {
	if p.Match(tables.Read, false).Deny == nil {
		return denial{}
	}
	st, _ := t.judge.source.Find(p.Path) // What cannot be looked at is judged by its name.
	at := &subject{Place: p, Subject: t.judge.source.Subject(p.Path, st), Path: p.Path}
	if d := t.denial(at, tables.Read); !d.envAlone || st != nil && !t.isPublic(p.Path, at.Subject) {
		return d
	}
	return denial{}
}

func (t *trial) hides(p places.Place) bool { return t.readDenial(p).denies() }

// read refuses an operation that would take anything from a read-denied subject.
func (t *trial) read(at *subject) *verdict {
	d := t.denial(at, tables.Read)
	if at.Offered() && (!d.denies() || d.envAlone && t.isPublic(at.Path, at.Subject)) {
		// A person may yet fill in the file that the view made, and an open handle must not read that.
		t.screen = t.screen || d.envAlone && t.epoch.git.Authored(at.Subject)
		return nil
	}
	if t.op.Face() == tables.Read && t.op.Op != tables.OpReadlink {
		t.shown, d.unmade = t.inPlaceOf(at, d)
	}
	if t.shown != nil {
		return nil
	}
	if d.twin && !t.dry {
		// The name was looked up before it became an alias, and the kernel still has it.
		t.judge.listeners.TellSoon()
	}
	v := t.conceal(at, d)
	return &v
}

// conceal answers for a subject that cannot be read. Unless the env group
// alone denies it, the answer is the same whether or not anything is there.
func (t *trial) conceal(at *subject, d denial) verdict {
	if !at.Offered() {
		v := t.outOfScope(at, tables.Read, d.row)
		v.Hidden = true
		return *v
	}
	v := t.denied(at, tables.Read, d)
	v.Fleeting = d.envAlone || d.err != nil
	if d.err != nil || t.dry {
		return *v
	}
	if d.envAlone && at.Stat == nil {
		v.Hidden = true
		if d.row.UntrackedOnly { // It covers only files that are there, and git looks for each that it checks out.
			v.record = nil
		}
		return *v
	}
	asFile, asFolder := d.twin || at.Match(tables.Read, false).Deny != nil, at.Match(tables.Read, true).Deny != nil
	standIn, err := t.epoch.git.StandIn(t.ctx, at.Subject, asFile, asFolder)
	if standIn != nil && (t.op.Op == tables.OpLookup || t.op.Op == tables.OpList) {
		if !t.withholdsHistory() {
			t.judge.trackedNotice.Do(func() { t.judge.tellTracked("the `history` group is off: if that is a secret, replace it.") })
		}
		return verdict{Ruling: tables.Ruling{Allowed: true, Substitute: &tables.Substitute{Stat: standIn}, Entry: noEntry}}
	}
	// To git, ENOENT for a tracked file is a deletion.
	v.Hidden = standIn == nil && err == nil && t.op.Flags&unix.O_CREAT == 0
	return *v
}

func noEntry(*tables.Subject) tables.Ruling { return tables.Ruling{Hidden: true} }

// entryLookup is the operation in the trial of any listing's entries. Nothing changes it.
var entryLookup = &tables.Operation{Op: tables.OpLookup, Quiet: true}

func (t *trial) list(at *subject) verdict {
	if d := t.denial(at, tables.Read); !at.Offered() || d.denies() {
		return t.conceal(at, d)
	}
	listing := trial{judge: t.judge, ctx: t.ctx, op: entryLookup, snapshot: t.snapshot, epoch: t.epoch, waiter: t.waiter}
	v := allow
	t.mergeListing(at, &v.Ruling)
	op := t.op
	if !op.Quiet {
		listing.unlisted = t.judge.options.Unlisted
	}
	v.Entry = func(s *tables.Subject) tables.Ruling {
		if listing.judge.isRefusalsFile(s.Path) {
			return tables.Ruling{Hidden: true}
		}
		r := listing.entry(s)
		if listing.waiter.Pending() {
			return listing.waiter.Ruling(op)
		}
		return r
	}
	return v
}

// entry is lookup for a listing, which has no stand-ins and explains nothing.
func (t *trial) entry(s *tables.Subject) tables.Ruling {
	at, refusal := t.locate(s)
	if refusal != nil {
		return tables.Ruling{Fleeting: true}
	}
	if r, decided := t.entryAtHome(&at); decided {
		return r
	}
	d := t.denial(&at, tables.Read)
	t.sight(&at, d)
	r := tables.Ruling{Hidden: true}
	if at.Offered() && (!d.denies() || t.envIsVisible(&at, d)) {
		r = allow.Ruling
		r.Stat, r.Fleeting = t.epoch.git.Shifted(t.ctx, s)
	}
	if d.masked && t.listsMask(&at) {
		if shown, _ := t.inPlaceOf(&at, d); shown != nil {
			return tables.Ruling{Allowed: true, Fleeting: true, Substitute: shown.substitute(&at, true)}
		}
	}
	if r.Hidden && t.unlisted != nil && at.Offered() && at.Stat != nil && isPersonsDeny(d.row) {
		t.unlisted(at.Path, d.row.Rule, d.row.Source)
	}
	// No event in this folder tells that a twin has gone.
	r.Fleeting = r.Fleeting || d.envAlone || d.twin || d.err != nil
	return r
}

func isPersonsDeny(row *tables.Row) bool {
	return row != nil && row.Effect == tables.Deny && (row.Kind() == tables.Own || row.Kind().Borrowed())
}

// readsNothing reports whether a record is of a denied read of a name that neither the view's backing nor the host has.
func (t *trial) readsNothing(r *Record) bool {
	if r.Verdict != audit.Deny || r.Face != tables.Read.String() || r.Path != t.op.Path || r.Cause == audit.CauseHistory || t.op.Stat != nil {
		return false
	}
	if t.op.Stored == "" {
		return true
	}
	route, err := t.judge.source.Follow(t.ctx, host.Route{At: host.Stop{Path: "/"}}, r.Path)
	return err == nil && route.At.Stat == nil
}
