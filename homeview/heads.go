package homeview

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/tables"
)

// headNode is a segment of some heads. Heads share their beginnings, so each path is looked up once.
type headNode struct {
	path     string // as spelled, and "/" at the top
	depth    int
	parent   *headNode
	children []*headNode
	// anyCase says that a row also means this name in other letter cases.
	anyCase bool
}

func (n *headNode) name() string { return n.path[strings.LastIndexByte(n.path, '/')+1:] }

// A headTree has its nodes by their paths.
type headTree map[string]*headNode

func newHeadTree() headTree { return headTree{"/": {path: "/"}} }

// add returns the node for a clean absolute path.
func (t headTree) add(head string) *headNode {
	if n := t[head]; n != nil {
		return n
	}
	parent := t.add(path.Dir(head))
	n := &headNode{path: head, depth: parent.depth + 1, parent: parent}
	parent.children = append(parent.children, n)
	t[head] = n
	return n
}

// markAnyCase marks the segments that a row has written, which end at n. Those of its anchor are known exactly.
func (n *headNode) markAnyCase(written string) {
	for range strings.FieldsFuncSeq(written, func(c rune) bool { return c == '/' }) {
		if n.parent != nil {
			n.anyCase, n = true, n.parent
		}
	}
}

// destinations says where segments of heads lead, by their paths as the disk spells them.
// It leaves out what is absent, and most plain files, so that their coming and going moves nothing.
type destinations map[string]destination

// otherCases lists, for each segment of a head, the paths in other letter cases that were followed for it.
func (found destinations) otherCases() map[string][]string {
	cases := map[string][]string{}
	for at, dest := range found {
		if at != dest.head {
			cases[dest.head] = append(cases[dest.head], at)
		}
	}
	for _, paths := range cases {
		slices.Sort(paths)
	}
	return cases
}

const (
	// manyNames is the number of names in one folder from which a listing is cheaper than lookups.
	manyNames = 16
	// entriesPerName stops a listing that would cost more than the lookups it saves.
	entriesPerName = 16
	// minListed is how many entries a folder may always have, and still be searched for other letter cases.
	minListed = 2048
	// maxCases bounds the other letter cases of one name that are followed, since each multiplies the work below it.
	maxCases = 4
	// rootedDepth is how many segments of /home/me/x must exist at the filesystem root for it to be placed there.
	rootedDepth = 2
)

// headPass is one pass over a tree of heads.
type headPass struct {
	disk        *disk
	before, now destinations
	casesBefore map[string][]string
	whole       bool
}

// descend follows the children of a node, which the disk spells as at, and which leads to a canonical folder.
func (p *headPass) descend(ctx context.Context, n *headNode, at, folder string) {
	listed := p.list(ctx, folder, n)
	for _, child := range n.children {
		// A regular file is left out, but for the depth at which its being there places a row.
		alike := slices.DeleteFunc(slices.Clone(listed[tables.Fold(child.name())]), func(entry fs.DirEntry) bool {
			return entry.Type().IsRegular() && child.depth > rootedDepth
		})
		// An automounter's folder answers for names that it does not list, so only a long search goes by the listing.
		if listed == nil || len(n.children) < manyNames || len(alike) > 0 {
			p.visit(ctx, child, path.Join(at, child.name()), folder)
		}
		for _, name := range p.otherCases(child, at, alike, listed == nil) {
			p.visit(ctx, child, path.Join(at, name), folder)
		}
	}
}

// otherCases returns a node's other names in its folder. Without a listing, they are those of the last pass.
func (p *headPass) otherCases(n *headNode, at string, alike []fs.DirEntry, unlisted bool) []string {
	var names []string
	for _, entry := range alike {
		names = append(names, entry.Name())
	}
	if unlisted {
		for _, before := range p.casesBefore[n.path] {
			if path.Dir(before) == at {
				names = append(names, path.Base(before))
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !n.anyCase || name == n.name() })
	slices.Sort(names)
	return names[:min(len(names), maxCases)]
}

func (p *headPass) visit(ctx context.Context, n *headNode, at, folder string) {
	dest := p.disk.follow(ctx, folder, path.Base(at), headPatience, nil)
	dest.head = n.path
	if dest.ending == stuck {
		p.whole = false
		if earlier, known := p.before[at]; known && dest.stoppedOnWayTo(earlier) {
			p.keep(n, at)
			return
		}
	}
	if len(dest.links) > 0 || dest.ending == atFolder || dest.ending != absent && n.depth <= rootedDepth {
		p.now[at] = dest
	}
	if dest.ending == atFolder {
		p.descend(ctx, n, at, dest.path)
	}
}

// keep carries over what an earlier pass learned at and below a node, so that a failure uncovers nothing.
func (p *headPass) keep(n *headNode, at string) {
	if dest, known := p.before[at]; known {
		p.now[at] = dest
		for _, child := range n.children {
			for _, name := range append(p.otherCases(child, at, nil, true), child.name()) {
				p.keep(child, path.Join(at, name))
			}
		}
	}
}

// list returns a folder's entries by their folded names, or nil if that fails or would serve none of a node's children.
func (p *headPass) list(ctx context.Context, folder string, n *headNode) map[string][]fs.DirEntry {
	if len(n.children) < manyNames && !slices.ContainsFunc(n.children, func(child *headNode) bool { return child.anyCase }) {
		return nil
	}
	limit := max(minListed, len(n.children)*entriesPerName)
	entries, err := p.disk.listings.do(ctx, folder, headPatience, func() ([]fs.DirEntry, error) {
		entries, err := p.disk.List(folder, limit)
		if len(entries) >= limit {
			return nil, errCutShort
		}
		return entries, err
	})
	if err != nil {
		return nil
	}
	byName := make(map[string][]fs.DirEntry, len(entries))
	for _, entry := range entries {
		name := tables.Fold(entry.Name())
		byName[name] = append(byName[name], entry)
	}
	return byName
}

var errCutShort = errors.New("the listing was cut short")
