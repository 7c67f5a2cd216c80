package fs

import (
	"maps"
	"slices"
	"sync"
)

// expiryStride is how many things are expired at once, so that requests get the table's lock in between.
const expiryStride = 512

// cached is something that the kernel has: a node's attributes, its listing or link text, or the absence of a name in it.
type cached struct {
	node   *node
	pages  bool
	absent string
	// name says that the node's name is no surer than its attributes.
	name bool
	// passage says that the node is a folder that may have been hidden. A path leads through one whatever its attributes.
	passage bool
}

// expireEverything expires all that the kernel has cached for long.
func (f *filesystem) expireEverything() { f.expireEach((*node).cachedWhole) }

// expireEach expires what pick appends for each node, with the table locked.
func (f *filesystem) expireEach(pick func(*node, []cached) []cached) {
	f.nodes.Lock()
	nodes := slices.AppendSeq(make([]*node, 0, len(f.nodes.byID)), maps.Values(f.nodes.byID))
	f.nodes.Unlock()
	shareOut(nodes, expiryStride, func(some []*node) {
		picked, _ := pickings.Get().(*[]cached)
		defer pickings.Put(picked)
		*picked = (*picked)[:0]
		f.nodes.Lock()
		for _, n := range some {
			*picked = pick(n, *picked)
		}
		f.nodes.Unlock()
		f.expire(*picked)
	})
}

// pickings spare a large tree a collection, which would take as long as the rest of its expiry.
var pickings = sync.Pool{New: func() any { return new([]cached) }}

func (n *node) cachedWhole(all []cached) []cached {
	all = append(all, cached{node: n})
	if n.folder == nil {
		return all
	}
	for name := range n.folder.absent {
		all = append(all, cached{node: n, absent: name})
	}
	return append(all, cached{node: n, pages: true})
}

// cachedEntries appends what the kernel has of some names in n, and the listing that has them.
func (n *node) cachedEntries(wanted func(name string) bool, all []cached) []cached {
	if n.folder == nil {
		return all
	}
	before := len(all)
	for name, child := range n.folder.children {
		if wanted(name) {
			all = append(all, cached{node: child, passage: child.folder != nil})
		}
	}
	if len(all) == before {
		return all
	}
	return append(all, cached{node: n, pages: true})
}

// expire has the kernel ask again about things that may have changed, with no look at the disk for most of them:
// a request for a node's attributes also finds out whether it still has its name.
func (f *filesystem) expire(things []cached) {
	doubtful := map[*node]*change{}
	for some := range slices.Chunk(things, expiryStride) {
		f.reviewing.RLock()
		f.notifier.send(f.nodes.noticesFor(some, doubtful))
		f.reviewing.RUnlock()
	}
	for dir, c := range doubtful {
		f.review(dir, c)
	}
}

// noticesFor also adds to doubtful the names whose nodes would go on answering if they lost them.
func (t *nodeTable) noticesFor(things []cached, doubtful map[*node]*change) []notice {
	notices := make([]notice, 0, len(things))
	t.Lock()
	defer t.Unlock()
	for _, what := range things {
		n := what.node
		switch {
		case !n.known():
		case what.absent != "":
			t.dropAbsent(n, what.absent)
			notices = append(notices, notice{id: n.id, name: what.absent})
		case what.pages:
			if n.folder != nil {
				n.folder.listing = nil
			}
			notices = append(notices, notice{id: n.id, pages: true})
		default:
			if !n.expired {
				n.expired = true
				notices = append(notices, n.rewritten())
			}
			outlivesName := len(n.handles) > 0 || what.passage || n.parent != nil && n.watch != 0 && n.parent.watch == 0
			if outlivesName && n.parent != nil && n.attached() {
				changeOf(doubtful, n.parent).add(n.name, 0) // An event here would be relayed to watchers as the host's.
			}
		}
	}
	return notices
}
