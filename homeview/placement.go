package homeview

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Placement is the compiled tables together with their home views. It never changes.
type Placement struct {
	*arrangement
	placer *Placer
	rows   []tables.Row
	homes  homes
	whole  bool
	tables *tables.Tables
	views  *views
}

// Whole reports whether every home and head could be followed to its end.
func (p *Placement) Whole() bool { return p.whole }

// SameRows reports whether two placements are of the same rows, wherever their heads have led.
func (p *Placement) SameRows(other *Placement) bool {
	return p == other || slices.Equal(p.rows, other.rows)
}

// ReadDeniesSince returns the rows that deny reading, whose text no such row of an earlier placement has.
func (p *Placement) ReadDeniesSince(before *Placement) (added []tables.Row) {
	if p.SameRows(before) {
		return nil
	}
	deniesReading := func(row *tables.Row) bool { return row.Face == tables.Read && row.Effect.Denies() && row.Guards() }
	known := map[string]bool{}
	for _, row := range before.rows {
		if deniesReading(&row) {
			known[row.Rule] = true
		}
	}
	for _, row := range p.rows {
		if deniesReading(&row) && !known[row.Rule] {
			added = append(added, row)
		}
	}
	return added
}

// Homes returns each spelling of each home, the declared one's first.
func (p *Placement) Homes() []string {
	return slices.Concat(p.homes.declared.spellings(), p.homes.auxiliary.spellings())
}

// Retry returns the placement to judge by. Call it for each judgment: until the declared home's chain is
// complete it reads that again, and returns p itself unless the chain has changed. The next placing then
// differs from p too, so verdicts may be cached until it does. A lookup that is known to hang is not waited for.
func (p *Placement) Retry(ctx context.Context) *Placement {
	if p.homes.declared.complete() || p.homes.declared.given == "" {
		return p
	}
	declared := p.placer.declaredChain(ctx)
	if declared.equal(p.homes.declared) {
		return p
	}
	next, err := p.placer.takeTurn(ctx, declared, func() []tables.Row { return p.placer.learned.rows })
	switch {
	case err == nil:
		return next
	case declared.unread == "":
		return p
	}
	// A level of the declared chain could not be read, so every view is unknown.
	unread := *p
	unread.homes.declared = &chain{given: p.homes.declared.given, unread: declared.unread}
	return &unread
}

// Root returns the spot of "/".
func (p *Placement) Root() Spot {
	return Spot{views: p.views, spelled: spelling{p.views.top.cursor, p.views.top}, unread: p.homes.declared.unread}
}

// Find returns the spot of a clean absolute path, looking up the identity of each of its segments.
// It follows no link: what lies below one is taken as absent.
func (p *Placement) Find(ctx context.Context, absPath string) Spot {
	spot, at, inFolder := p.Root(), "/", true
	for name := range strings.FieldsFuncSeq(absPath, func(c rune) bool { return c == '/' }) {
		at = path.Join(at, name)
		var id tables.Identity
		if inFolder && spot.unread == "" {
			entry, err := p.placer.disk.look(ctx, at, host.Patience)
			if err != nil && !host.Absent(err) {
				spot.unread = at
			}
			id, inFolder = entry.Folder, entry.Folder != tables.Identity{}
		}
		spot = spot.Child(name, id)
	}
	return spot
}

// Head is a row with a path for its head. Nothing need be there.
type Head struct {
	Row  *tables.Row
	Path string
}

// Heads returns where the heads lead of the anchored deny rows, and of other deny rows that were followed through a link.
// The list is shared, and may repeat a path.
func (p *Placement) Heads() []Head { return p.heads }

// Allowances returns the folders and files that anchored allow rows name without a glob, a final /** aside.
// Each is as its row spells it. It may cross links, and anyone who can write there may have made them.
func (p *Placement) Allowances() []Head {
	var all []Head
	for _, at := range p.placed {
		if at.Row.Effect == tables.Allow && at.Reach == tables.FromRoot && at.Pattern.Tail() == "" {
			all = append(all, Head{at.Row, at.Head})
		}
	}
	return all
}

// PlacedRow is a row with the globs that it stands for. One that starts with ** holds
// at any depth, and one that starts with /** is held anywhere.
type PlacedRow struct {
	Row    *tables.Row
	Places []string
}

// HasOwnMask reports whether a person has written a mask row.
func (p *Placement) HasOwnMask() bool {
	return slices.ContainsFunc(p.rows, func(row tables.Row) bool { return row.Effect == tables.Mask && row.Group == "" })
}

// Rows returns every row in order, with where it is placed.
func (p *Placement) Rows() []PlacedRow {
	places := make(map[*tables.Row][]string, len(p.rows))
	starts := map[tables.Reach]string{tables.FromAnyDepth: "**", tables.FromAnywhere: "/**"}
	for _, at := range p.placed {
		place := strings.Replace(path.Join(starts[at.Reach], at.Head, at.Pattern.Tail()), "**/**/", "**/", 1)
		if at.Reach != tables.LinkOnly && !slices.Contains(places[at.Row], place) {
			places[at.Row] = append(places[at.Row], place)
		}
	}
	rows := make([]PlacedRow, len(p.rows))
	for i := range p.rows {
		rows[i] = PlacedRow{&p.rows[i], places[&p.rows[i]]}
	}
	return rows
}
