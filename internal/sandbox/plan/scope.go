package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/judge"
)

// scopeTree is one name on the way to a place. A tree of them never changes once it is settled.
type scopeTree struct {
	children map[string]*scopeTree
	accesses []*access
	// creatable marks a missing folder on the way to a writable place.
	creatable bool
	// extended has what the children's extended names offer, by the child's name and its joint.
	extended map[string]*access

	here, below judge.Scope
}

// offer is the sum of the places that hold a path.
type offer struct {
	system, shown, writable, everyRow bool
}

func (o offer) with(a *access) offer {
	switch a {
	case system:
		o.system = true
	case closed:
		o.system = false
	case sealed:
		o.writable = false
	default:
		o.shown = o.shown || a.shown
		o.writable = o.writable || a.writable
		o.everyRow = o.everyRow || a.shown && !a.anchoredOnly
	}
	return o
}

func (o offer) scope() judge.Scope {
	shown := o.shown || o.system
	return judge.Scope{Shown: shown, Writable: o.writable, AnchoredOnly: shown && !o.everyRow}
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
	if p.joint != "" {
		n.extend(p.path+p.joint, p.access)
		if len(p.links) > 0 && filepath.Base(p.links[len(p.links)-1].Path) == filepath.Base(p.spelled) {
			n.extend(p.links[len(p.links)-1].Path+p.joint, p.access)
		}
	}
}

func (n *scopeTree) extend(path string, a *access) {
	folder := n.reach(filepath.Dir(path))
	if folder.extended == nil {
		folder.extended = map[string]*access{}
	}
	folder.extended[filepath.Base(path)] = a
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

func (n *scopeTree) settle(o offer) {
	for _, a := range n.accesses {
		o = o.with(a)
	}
	n.below = o.scope()
	n.here = n.below
	n.here.Pinned = true
	n.here.Writable = (n.here.Writable || n.creatable) && !slices.Contains(n.accesses, kept)
	if !n.here.Shown {
		// A row for any depth counts from the project root, so it has no say over the way there.
		n.here.Passage, n.here.AnchoredOnly = true, true
	}
	for _, child := range n.children {
		child.settle(o)
	}
}

// scope answers for a clean absolute path, without allocating.
func (n *scopeTree) scope(path string) judge.Scope {
	for rest := path[1:]; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		child := n.children[name]
		if child == nil {
			return n.beside(name)
		}
		n = child
	}
	return n.here
}

// beside answers for an entry that leads to no place, and for all below it.
func (n *scopeTree) beside(name string) judge.Scope {
	for prefix, a := range n.extended {
		if strings.HasPrefix(name, prefix) {
			scope := offer{}.with(a).scope()
			scope.Pinned = a == cache // It may lie in a folder on PATH, whose links a later run follows.
			return scope
		}
	}
	return n.below
}
