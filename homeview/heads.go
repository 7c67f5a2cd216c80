package homeview

import (
	"context"
	"errors"
	"io/fs"
	"strings"
)

// headNode is a segment of some heads. Heads share their beginnings, so each path is looked up once.
type headNode struct {
	path     string // as spelled, and "/" at the top
	depth    int
	parent   *headNode
	children []*headNode
}

func (n *headNode) name() string { return n.path[strings.LastIndexByte(n.path, '/')+1:] }

type headTree struct {
	top    *headNode
	byPath map[string]*headNode
}

func newHeadTree() *headTree {
	top := &headNode{path: "/"}
	return &headTree{top, map[string]*headNode{"/": top, "": top}}
}

// add returns the node for a clean absolute path.
func (t *headTree) add(head string) *headNode {
	if n := t.byPath[head]; n != nil {
		return n
	}
	parent := t.add(head[:strings.LastIndexByte(head, '/')])
	n := &headNode{path: head, depth: parent.depth + 1, parent: parent}
	parent.children = append(parent.children, n)
	t.byPath[head] = n
	return n
}

// leads says where segments of heads lead, by their paths as spelled.
// It leaves out what is absent, and most plain files, so that their coming and going moves nothing.
type leads map[string]lead

const (
	// manyNames is the number of names in one folder from which a listing is cheaper than lookups.
	manyNames = 16
	// entriesPerName stops a listing that would cost more than the lookups it saves.
	entriesPerName = 16
	// rootedDepth is how many segments of /home/me/x must exist at the filesystem root for it to be placed there.
	rootedDepth = 2
)

// survey is one pass over a tree of heads.
type survey struct {
	disk        *disk
	before, now leads
	whole       bool
}

// descend follows the children of a node that leads to a canonical folder.
func (s *survey) descend(ctx context.Context, n *headNode, folder string) {
	listed := s.list(ctx, folder, len(n.children))
	for _, child := range n.children {
		if listed != nil {
			kind, there := listed[strings.ToLower(child.name())]
			if !there || kind.IsRegular() && child.depth > rootedDepth {
				continue
			}
		}
		s.visit(ctx, child, folder)
	}
}

func (s *survey) visit(ctx context.Context, n *headNode, folder string) {
	l := s.disk.follow(ctx, folder, n.name(), headPatience, nil)
	if l.ending == stuck {
		s.whole = false
		if l.stoppedOnWayTo(s.before[n.path]) && s.keep(n) {
			return
		}
	}
	if len(l.links) > 0 || l.ending == atFolder || l.ending != absent && n.depth <= rootedDepth {
		s.now[n.path] = l
	}
	if l.ending == atFolder {
		s.descend(ctx, n, l.path)
	}
}

// keep carries over what an earlier pass learned at and below a node, so that a failure uncovers nothing.
func (s *survey) keep(n *headNode) bool {
	l, known := s.before[n.path]
	if known {
		s.now[n.path] = l
		for _, child := range n.children {
			s.keep(child)
		}
	}
	return known
}

// list returns the kinds of a folder's entries, or nil if its names are better looked up one by one.
// Names are in lower case, since the filesystem may not mind case.
func (s *survey) list(ctx context.Context, folder string, names int) map[string]fs.FileMode {
	if names < manyNames {
		return nil
	}
	limit := names * entriesPerName
	entries, err := s.disk.listings.do(ctx, folder, headPatience, func() ([]fs.DirEntry, error) {
		entries, err := s.disk.List(folder, limit)
		if len(entries) >= limit {
			return nil, errCutShort
		}
		return entries, err
	})
	if err != nil {
		return nil
	}
	kinds := make(map[string]fs.FileMode, len(entries))
	for _, entry := range entries {
		kinds[strings.ToLower(entry.Name())] |= entry.Type()
	}
	return kinds
}

var errCutShort = errors.New("the listing was cut short")
