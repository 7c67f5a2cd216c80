package tables

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitnames"
)

// Cursor is the state of matching at one absolute path.
// It never changes, so it can be kept, shared and stepped from any number of times.
type Cursor struct {
	tables  *Tables
	reached []*trieNode // by this path exactly
	looping []*trieNode // by a ** at or above this path
	hits    []hit       // exceptions first, then in the order of their rows
	// toProject counts the segments from here down to the project root. It is 0 off that way.
	toProject int
	inProject bool
	zone      gitnames.Zone
}

// Root returns the cursor at "/".
func (t *Tables) Root() Cursor {
	c := Cursor{tables: t, toProject: len(t.project), inProject: len(t.project) == 0}
	c.arrive([]*trieNode{t.root, t.anyDepth, t.anywhere}, gitnames.NoRows)
	return c
}

// At returns the cursor at a clean absolute path.
func (t *Tables) At(absPath string) Cursor {
	c := t.Root()
	for name := range names(absPath) {
		c = c.Step(name)
	}
	return c
}

// names yields the segments of a clean path.
func names(clean string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range strings.SplitSeq(clean, "/") {
			if !isFiller(name) && !yield(name) {
				return
			}
		}
	}
}

// Step returns the cursor at the entry of this folder that is called name.
func (c Cursor) Step(name string) Cursor {
	const copyOfACopy = 2
	next := c.step(name)
	if copies := c.copyHits(name, copyOfACopy); len(copies) > 0 {
		next.addCopyHits(copies)
	}
	return next
}

func (c *Cursor) step(name string) Cursor {
	t, key := c.tables, keys(name)
	found := make([]*trieNode, 0, 16)
	for _, from := range c.looping {
		found = t.follow(from, &key, found)
	}
	for _, from := range c.reached {
		if !from.loops {
			found = t.follow(from, &key, found)
		}
	}
	zone, spared := c.zone.Enter(name)
	next := Cursor{tables: t, looping: c.looping, hits: c.hitsBelow(), inProject: c.inProject, zone: zone}
	if c.toProject > 0 && name == t.project[len(t.project)-c.toProject] {
		if c.toProject == 1 {
			// Depth is counted afresh, so the names of the folders above a project deny nothing in it.
			next = next.Anchored()
			next.inProject = true
			found = append(slices.DeleteFunc(found, isFloating), t.anyDepth)
		}
		next.toProject = c.toProject - 1
	}
	if len(found) > 0 {
		next.arrive(found, spared)
	}
	if next.inProject && !c.inProject {
		next.hits = without(next.hits, isPassingOver) // A project that lies in ~/bin is no toolchain.
	}
	return next
}

func (t *Tables) follow(from *trieNode, key *[forms]string, found []*trieNode) []*trieNode {
	for in := range forms {
		if from.named[in] {
			found = append(found, t.names[nameEdgeKey{from.id, in, key[in]}]...)
		}
		if set := from.globs[in]; set != nil {
			found = set.match(key[in], found)
		}
	}
	return found
}

// arrive adds the nodes that the cursor's path has reached. The slices that it has may be shared.
func (c *Cursor) arrive(found []*trieNode, spared gitnames.Sparing) {
	c.reached = sortNodes(append([]*trieNode(nil), found...))
	looping, hits := slices.Clip(c.looping), slices.Clip(c.hits)
	opens := false
	for _, n := range c.reached {
		loop := n.deeper
		if n.loops {
			loop = n
		}
		if loop != nil && (!loop.isLeaf() || loop.floating) && !slices.Contains(c.looping, loop) {
			looping = append(looping, loop)
		}
		if spared == gitnames.AllRows && n.outermost {
			continue
		}
		for _, e := range n.ends {
			if e.role == opening {
				opens = true
				continue
			}
			sparesFile := spared == gitnames.RowsIfFile || spared == gitnames.FolderRows && e.asFolder
			hits = append(hits, hit{entry: e, ifFolder: n.outermost && sparesFile})
		}
	}
	for i := len(c.hits); opens && i < len(hits); i++ {
		hits[i].opened = hits[i].group == GroupAgents && hits[i].effect == Ask
	}
	if len(looping) > len(c.looping) {
		c.looping = sortNodes(looping)
	}
	if len(hits) > len(c.hits) {
		slices.SortFunc(hits, compareHits)
		c.hits = slices.CompactFunc(hits, func(a, b hit) bool { return a.entry == b.entry })
	}
}

// compareHits puts exceptions first. Of two hits on one entry it puts the one from above first, as that is the stronger.
func compareHits(a, b hit) int {
	switch {
	case a.role != b.role:
		return cmp.Compare(b.role, a.role)
	case a.entry != b.entry || a.above == b.above:
		return cmp.Compare(a.order, b.order)
	case a.above:
		return -1
	}
	return 1
}

func sortNodes(nodes []*trieNode) []*trieNode {
	slices.SortFunc(nodes, func(a, b *trieNode) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(nodes)
}

// hitsBelow returns the hits that the entries of this folder inherit.
func (c *Cursor) hitsBelow() []hit {
	if len(c.hits) == 0 {
		return nil
	}
	below := make([]hit, 0, 8)
	for _, h := range c.hits {
		if h.carriesDown() && !c.negated(h, true) {
			shut := h.shut || h.role == guarding && !c.leadsToException(h)
			below = append(below, hit{entry: h.entry, above: true, shut: shut, opened: h.opened})
		}
	}
	if slices.Equal(below, c.hits) {
		return c.hits
	}
	return append([]hit(nil), below...)
}

func isFloating(n *trieNode) bool { return n.floating }

// Anchored returns the cursor without the rows that hold at any depth, here and below.
func (c Cursor) Anchored() Cursor {
	return Cursor{
		tables:    c.tables,
		inProject: c.inProject,
		reached:   without(c.reached, isFloating),
		looping:   without(c.looping, isFloating),
		hits:      without(c.hits, func(h hit) bool { return h.floating }),
	}
}

// without returns list less some elements, and leaves list as it is.
func without[T any](list []T, drop func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if !drop(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// SameBelow reports whether every path below two folders is sure to match alike.
// A false answer only means that the paths must be compared one by one.
func (c Cursor) SameBelow(other Cursor) bool {
	return c.tables == other.tables && c.toProject == other.toProject && c.inProject == other.inProject && c.zone == other.zone &&
		slices.Equal(c.looping, other.looping) &&
		slices.Equal(without(c.reached, (*trieNode).isLeaf), without(other.reached, (*trieNode).isLeaf)) &&
		slices.Equal(c.hitsBelow(), other.hitsBelow())
}

// AnchoredBelow reports whether an anchored deny or ask row can match this path, or one below it, on a face.
func (c Cursor) AnchoredBelow(face Face) bool {
	guards := func(n *trieNode) bool { return !n.floating && n.guards[face] }
	return slices.ContainsFunc(c.reached, guards) || slices.ContainsFunc(c.looping, guards) ||
		slices.ContainsFunc(c.hits, func(h hit) bool { return !h.floating && h.role == guarding && h.face <= face })
}
