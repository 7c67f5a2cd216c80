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
func (t *trial) readLink(at *subject) verdict {
	if refusal := t.read(at); refusal != nil {
		return *refusal
	}
	if t.judge.options.Source == "/" {
		return allow
	}
	folder, _ := host.Split(at.Path)
	// Where denyfs's own user may not search, such a caller cannot follow the link either, and git must still read it.
	start := host.Route{At: host.Stop{Path: folder, InView: true}, Hides: t.epoch.places.Hides, PastClosed: t.judge.options.SoleUser}
	r, err := t.judge.source.Follow(t.ctx, start, t.op.Target)
	if i := slices.IndexFunc(r.Stops, func(s host.Stop) bool { return !s.InView }); i >= 0 {
		if refusal := t.leadsOut(at, r.Stops[i:]); refusal != nil {
			return *refusal
		}
	}
	if err != nil && !errors.Is(err, unix.ELOOP) {
		return *t.unread(at.Path, r.At.Path)
	}
	v := allow
	// Nothing tells the mount when a name outside it becomes a link.
	v.Fleeting = r.Left
	return v
}

func (t *trial) leadsOut(link *subject, stops []host.Stop) *verdict {
	for _, s := range stops {
		if s.InView {
			continue
		}
		there := subject{Place: t.epoch.places.ByName(s.Path), Subject: t.judge.source.Subject(s.Path, s.Stat), Path: s.Path}
		if !s.Closed {
			var refusal *verdict
			there, refusal = t.locate(there.Subject)
			if refusal != nil {
				return t.unread(link.Path, cmp.Or(there.Spot.Unread(), s.Path))
			}
		}
		d := t.denial(&there, tables.Read)
		if d.err != nil {
			return t.denied(link, tables.Read, d)
		}
		if !d.denies() && s.Stat.IsDir() {
			// Nothing behind the link is judged, so a folder counts as denied if any name in it would be, as in ~/.ssh.
			inside := t.epoch.places.Named(&there.Place, "\x00")
			d.row = inside.Match(tables.Read, false).Deny
		}
		if d.denies() {
			return t.deniedBy(audit.CauseLinkTarget, link.Path, tables.Read, d.row, "it is a link that leads out of the view to a place that %s denies")
		}
		// Whoever may read a link may write through it, and that write would go round the view.
		if row := there.Match(tables.Write, there.isDir).Deny; row != nil && !t.leavesAlone(row, s.Path, there.Subject) && !s.Stat.IsSymlink() && host.Holds(t.judge.options.Source, s.Path) {
			return t.deny(audit.CauseLinkTarget, link.Path, tables.Read, row, "it is a link that leads round the view to a place where "+cite(row)+" denies writing",
				"Use that place by its name in the view, or replace the link with a relative one.")
		}
	}
	return nil
}
