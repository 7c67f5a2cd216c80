package judge

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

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
	// Where denyfs's own user may not search, such a caller cannot follow the link either, and git must still read it.
	start := route{at: stop{path: folder, inView: true}, hides: t.epoch.hides, byName: t.judge.options.SoleUser}
	r, err := t.judge.take(t.ctx, start, t.op.Target)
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
		there := subject{place: t.epoch.byName(s.path), Subject: s.subject()}
		if !s.closed {
			var refusal *verdict
			if there, refusal = t.locate(there.Subject); refusal != nil {
				return t.unread(link.path, cmp.Or(there.spot.Unread(), s.path))
			}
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
			return t.deniedBy(audit.CauseLinkTarget, link.path, tables.Read, d.row, "it is a link that leads out of the view to a place that %s denies")
		}
		// Whoever may read a link may write through it, and that write would go round the view.
		if row := there.match(tables.Write, there.isDir).Deny; row != nil && !s.stat.IsSymlink() && host.Holds(t.judge.options.Source, s.path) {
			return t.deny(audit.CauseLinkTarget, link.path, tables.Read, row, "it is a link that leads round the view to a place where "+cite(row)+" denies writing",
				"Use that place by its name in the view, or replace the link with a relative one.")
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
