package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/tables"
)

// scopeTree is one name on the way to a place. A tree of them never changes once it is settled.
type scopeTree struct {
	children map[string]*scopeTree
	accesses []*access
	// creatable marks a missing folder on the way to a writable place.
	creatable bool
	// patterns are for the entries here, the most exact first.
	patterns []scopedPattern

	here, below tables.Scope
}

type scopedPattern struct {
	pattern
	scope tables.Scope
}

// offer is the sum of the places that hold a path.
type offer struct {
	system, shown, writable, everyRow, login bool
	backing                                  tables.Backing
	// inCache is set in a private cache.
	inCache bool
}

func (o offer) with(a *access) offer {
	o.login = o.login || a.login
	switch {
	case a == system:
		o.system = true
	case a == closed:
		o.system = false
	case a == sealed:
		o.writable = false
	case a.backing == tables.InSource:
		if a.writable || a.shown && o.backing < tables.Lent {
			o.backing = tables.InSource
		}
		return o.showing(a)
	case o.writable && !a.inProject: // It is shared.
	case a.backing >= tables.Lent:
		o.backing = max(o.backing, a.backing)
		return o.showing(a)
	case !o.shown:
		o.backing, o.system, o.inCache = a.backing, false, o.inCache || a.anchoredOnly
	case a.mustBeWritable:
		o.backing = max(o.backing, tables.Lent)
	}
	return o
}

func (o offer) showing(a *access) offer {
	o.shown = o.shown || a.shown
	o.writable = o.writable || a.writable
	o.everyRow = o.everyRow || a.shown && !a.anchoredOnly
	return o
}

func (o offer) scope() tables.Scope {
	shown := o.shown || o.system
	return tables.Scope{
		Shown: shown, Writable: o.writable, AnchoredOnly: shown && !o.everyRow || !shown && o.inCache,
		Login: o.login, Backing: o.backing, Merged: o.backing != tables.InSource,
	}
}

func newScope(places []place) *scopeTree {
	top := &scopeTree{}
	for _, p := range places {
		top.insert(p)
	}
	top.settle(offer{})
	return top
}

func (n *scopeTree) insert(p place) {
	for _, l := range p.links {
		n.reach(l.Path)
	}
	if p.access == wayOnly {
		return
	}
	end := n.reach(p.path)
	end.accesses = append(end.accesses, p.access)
	for missing := filepath.Dir(p.path); p.access.writable && len(missing) > len(p.found); missing = filepath.Dir(missing) {
		n.reach(missing).creatable = true
	}
	for _, names := range p.patterns {
		folder := n.reach(names.folder)
		folder.patterns = append(folder.patterns, scopedPattern{pattern: names})
	}
}

func (n *scopeTree) reach(path string) *scopeTree {
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		if n.children[name] == nil {
			if n.children == nil {
				n.children = map[string]*scopeTree{}
			}
			n.children[name] = &scopeTree{}
		}
		n = n.children[name]
	}
	return n
}

// settle works out the scopes from here down, and reports whether anything there is writable.
func (n *scopeTree) settle(o offer) (leadsToWritable bool) {
	slices.SortStableFunc(n.accesses, func(a, b *access) int { return cmp.Compare(a.backing, b.backing) })
	for _, a := range n.accesses {
		o = o.with(a)
	}
	n.below = o.scope()
	n.here = n.below
	n.here.Pinned = true
	slices.SortStableFunc(n.patterns, func(a, b scopedPattern) int { return b.length() - a.length() })
	for i := range n.patterns {
		p := &n.patterns[i]
		p.scope = o.with(p.access).scope()
		p.scope.Pinned = p.access.writable // A later run may follow a link there.
		n.here.Merged = n.here.Merged || p.scope.Merged
	}
	for name, child := range n.children {
		inner := o
		if p := n.patternFor(name); p != nil {
			inner = o.with(p.access)
		}
		if child.settle(inner) {
			leadsToWritable = true
		}
		n.here.Merged = n.here.Merged || child.here.Backing != tables.InSource
	}
	creatable := n.creatable && o.backing == tables.InSource || leadsToWritable && o.backing == tables.Private
	n.here.Writable = (o.writable || creatable) && !slices.Contains(n.accesses, kept)
	if !n.here.Shown {
		// A row for any depth counts from the project root, so it has no say over the way there.
		n.here.Passage, n.here.AnchoredOnly = true, true
	}
	return leadsToWritable || o.writable
}

func (n *scopeTree) patternFor(name string) *scopedPattern {
	for i := range n.patterns {
		if n.patterns[i].matches(name) {
			return &n.patterns[i]
		}
	}
	return nil
}

// scope answers for a clean absolute path, without allocating.
func (n *scopeTree) scope(path string) tables.Scope {
	for rest := path[1:]; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if child := n.children[name]; child != nil {
			n = child
			continue
		}
		if p := n.patternFor(name); p != nil {
			return p.scope
		}
		return n.below
	}
	return n.here
}
