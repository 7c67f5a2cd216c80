package judge

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

func (t *trial) lookup(at *subject) verdict {
	d := t.denial(at, tables.Read)
	if !at.offered() || d.denies() && !t.envIsVisible(at, d) {
		return t.conceal(at, d)
	}
	v := allow
	v.Stat, v.Fleeting = t.shifted(at)
	v.Fleeting = v.Fleeting || d.envAlone
	return v
}

// envIsVisible is true of an env file that is no secret, and of one that is
// being made: cp and git stat what they have just created.
func (t *trial) envIsVisible(at *subject, d denial) bool {
	return d.envAlone && (at.Created && at.Stat.IsRegular() || t.committed(at.path, at.Subject))
}

// read refuses an operation that would take anything from a read-denied subject.
func (t *trial) read(at *subject) *verdict {
	d := t.denial(at, tables.Read)
	if at.offered() && (!d.denies() || d.envAlone && t.committed(at.path, at.Subject)) {
		return nil
	}
	if d.twin && !t.dry {
		// The name was looked up before it became an alias, and the kernel still has it.
		t.judge.listeners.tellSoon()
	}
	v := t.conceal(at, d)
	return &v
}

// conceal answers for a subject that cannot be read. Unless the env group
// alone denies it, the answer is the same whether or not anything is there.
func (t *trial) conceal(at *subject, d denial) verdict {
	if !at.offered() {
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
		return *v
	}
	standIn, err := t.standIn(at, d)
	// git apply closes the file before it asks for the attributes that the next index is to have.
	if standIn != nil && t.op.Op == tables.OpLookup && d.envAlone && t.judge.options.Now().Sub(at.Stat.Ctime) < unsettledFor && t.authored(at.Subject) {
		return verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true}}
	}
	if standIn != nil && (t.op.Op == tables.OpLookup || t.op.Op == tables.OpList) {
		t.judge.trackedNotice.Do(t.judge.tellTracked)
		return verdict{Ruling: tables.Ruling{Allowed: true, Stat: standIn, StandIn: true, Entry: noEntry}}
	}
	// To git, ENOENT for a tracked file is a deletion.
	v.Hidden = standIn == nil && err == nil && t.op.Flags&unix.O_CREAT == 0
	return *v
}

func noEntry(*tables.Subject) tables.Ruling { return tables.Ruling{Hidden: true} }

func (t *trial) list(at *subject) verdict {
	if d := t.denial(at, tables.Read); !at.offered() || d.denies() {
		return t.conceal(at, d)
	}
	listing := trial{judge: t.judge, ctx: t.ctx, snapshot: t.snapshot, epoch: t.epoch}
	listing.op = &tables.Operation{Op: tables.OpLookup, Quiet: true}
	v := allow
	v.Entry = listing.entry
	return v
}

// entry is lookup for a listing, which has no stand-ins and explains nothing.
func (t *trial) entry(s *tables.Subject) tables.Ruling {
	at, refusal := t.locate(s)
	if refusal != nil {
		return tables.Ruling{Fleeting: true}
	}
	d := t.denial(&at, tables.Read)
	r := tables.Ruling{Hidden: true}
	if at.offered() && (!d.denies() || t.envIsVisible(&at, d)) {
		r = allow.Ruling
		r.Stat, r.Fleeting = t.shifted(&at)
	}
	// No event in this folder tells that a twin has gone.
	r.Fleeting = r.Fleeting || d.envAlone || d.twin || d.err != nil
	return r
}

// readlink refuses a link that leaves the view for a denied place.
// Inside the view, each step that the kernel takes is judged in its turn.
func (t *trial) readlink(at *subject) verdict {
	if refusal := t.read(at); refusal != nil {
		return *refusal
	}
	if t.judge.options.Source == "/" {
		return allow
	}
	folder, _ := split(at.path)
	r, err := t.judge.follow(t.ctx, stop{path: folder, inView: true}, t.op.Target, t.epoch.hides)
	if i := slices.IndexFunc(r.stops, func(s stop) bool { return !s.inView }); i >= 0 {
		if refusal := t.leadsOut(at, r.stops[i:]); refusal != nil {
			return *refusal
		}
	}
	if err != nil && !errors.Is(err, unix.ELOOP) {
		return *t.unread(at.path, r.at.path)
	}
	v := allow
	// Nothing tells the mount when a name outside it becomes a link.
	v.Fleeting = r.left
	return v
}

func (e *epoch) hides(s stop) bool {
	p := e.byName(s.path)
	row := p.match(tables.Read, s.stat.IsDir()).Deny
	return row != nil && row.Group != tables.GroupEnv
}

func (t *trial) leadsOut(link *subject, stops []stop) *verdict {
	for _, s := range stops {
		if s.inView {
			continue
		}
		there, refusal := t.locate(s.subject())
		if refusal != nil {
			return t.unread(link.path, there.spot.Unread())
		}
		d := t.denial(&there, tables.Read)
		if d.err != nil {
			return t.denied(link, tables.Read, d)
		}
		if !d.denies() && s.stat.IsDir() {
			// Nothing behind the link is judged, so a folder counts as denied if any name in it would be, as in ~/.ssh.
			inside := t.epoch.named(&there.place, "\x00")
			d.row = inside.match(tables.Read, false).Deny
		}
		if d.denies() {
			return t.deniedBy(link.path, tables.Read, d.row, "it is a link that leads out of the view to a place that %s denies")
		}
	}
	return nil
}

func (s stop) subject() *tables.Subject {
	found := &tables.Subject{Path: s.path, Stat: s.stat}
	if s.stat != nil {
		found.File = hostFile{s.path, s.stat}
	}
	return found
}
