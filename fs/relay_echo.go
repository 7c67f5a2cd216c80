package fs

import (
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// The kernel tells watchers of the view's own changes by itself, so their echoes on the source must not be relayed.
// The echo of a change to a name is expected before the change is made. That of a change to a file is known by its time.

const (
	// echoLimit is how long an echo is expected. inotify merges equal events, so one may never come.
	echoLimit = 2 * time.Second
	// closeLag is how far apart the source's event for a close and the kernel's release of that handle may come.
	closeLag = 40 * time.Millisecond
	underWay = math.MaxInt64
)

// echo is an event about a name.
type echo struct {
	slot
	arrival bool
}

type expectation struct {
	count int
	since time.Time
}

// echoes belongs to the node table's lock.
type echoes struct {
	expected map[echo]expectation
	// overtaken has when the view last changed each name, for as long as events of the host's wait or are playing.
	overtaken map[slot]time.Time
	playing   bool
}

// ownChanges is when the view last changed a node's file, and last closed it after writing, in Unix nanoseconds.
type ownChanges struct{ changed, closed int64 }

// ownChange is what the relay has noted of an operation that the gate has admitted.
type ownChange struct {
	echoes [4]echo
	count  int
	// nodes have the files and folders that the operation is about.
	nodes     [4]*node
	succeeded bool
}

// expect is called before the operation p changes anything.
func (r *relay) expect(p *pass) {
	if r == nil {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	own := &p.own
	note := func(at *place, arrival bool) {
		if at.node.watch == 0 || at.madeUp || at.store != "" || !r.covers(at.node) {
			return
		}
		e := echo{slot{at.node, at.name}, arrival}
		r.expected[e] = expectation{r.expected[e].count + 1, time.Now()}
		own.echoes[own.count] = e
		own.count++
	}
	switch p.op.Op {
	case tables.OpCreate, tables.OpMkdir, tables.OpMknod, tables.OpSymlink:
		note(&p.at, true)
	case tables.OpLink:
		note(&p.to, true)
	case tables.OpUnlink, tables.OpRmdir:
		note(&p.at, false)
	case tables.OpRename:
		note(&p.at, false)
		note(&p.to, true)
		if p.op.Flags&unix.RENAME_EXCHANGE != 0 {
			note(&p.to, false)
			note(&p.at, true)
		}
	}
	own.nodes = [...]*node{p.at.node, p.at.entryNode(), p.to.node, p.to.entryNode()}
	own.mark(underWay)
}

// entryNode is the node that has the place's name, if any. The node table is locked.
func (at *place) entryNode() *node {
	if at.name == "" {
		return nil
	}
	return slot{at.node, at.name}.occupant()
}

func (c *ownChange) mark(when int64) {
	for _, n := range c.nodes {
		if n != nil {
			n.own.changed = when
		}
	}
}

// conclude is called when an operation is over.
func (r *relay) conclude(p *pass) {
	own := &p.own
	if own.nodes[0] == nil {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	now := time.Now().UnixNano()
	own.mark(now)
	if !own.succeeded {
		for _, e := range own.echoes[:own.count] {
			r.settleEcho(e)
		}
		return
	}
	for _, made := range [...]*node{p.at.entryNode(), p.to.entryNode()} {
		if made == nil {
			continue
		}
		if made.own.changed = now; p.op.Op == tables.OpMkdir && made.folder != nil {
			made.folder.relayed.listed = true
		}
	}
}

// wroteTo is called as a handle that could write is released. The node table is locked.
func (n *node) wroteTo() {
	now := time.Now().UnixNano()
	n.own = ownChanges{changed: max(n.own.changed, now), closed: now}
}

// settleEcho reports whether e was expected, and expects it once less.
func (r *echoes) settleEcho(e echo) bool {
	left, expected := r.expected[e]
	if left.count--; left.count > 0 {
		r.expected[e] = left
	} else {
		delete(r.expected, e)
	}
	return expected
}

// takeEcho reports whether an event about a name is the view's own.
func (r *relay) takeEcho(at slot, mask uint32) bool {
	if !r.settleEcho(echo{at, mask&arrivals != 0}) {
		return false
	}
	if r.playing || len(r.queue)+len(r.staged) > 0 {
		r.overtaken[at] = time.Now()
	}
	return true
}

func (r *echoes) forgetEchoes(before time.Time) {
	maps.DeleteFunc(r.expected, func(_ echo, e expectation) bool { return e.since.Before(before) })
}

// isOvertaken reports whether the view has changed e's name since. Watchers have heard of that, and it is the last word.
func (r *echoes) isOvertaken(e *event) bool {
	return r.overtaken[e.slot].After(e.heard) || r.expected[echo{e.slot, true}].count+r.expected[echo{e.slot, false}].count > 0
}

// beingWritten reports whether the view has n open for writing. The node table is locked.
func (n *node) beingWritten() bool { return slices.ContainsFunc(n.handles, (*handle).writable) }

// isOwnEdit reports whether the view made the latest change to a file, whose node is n or nil. The node table is locked.
func isOwnEdit(n *node, file *info, e *event) bool {
	switch {
	case n == nil || n.key != file.key():
		return false
	case n.beingWritten():
		// Writes that the kernel passes through are not seen here, so the host's are known only by its close.
		return e.mask&unix.IN_CLOSE_WRITE == 0 || n.own.closed > e.heard.Add(-2*closeLag).UnixNano()
	default:
		return n.own.changed >= file.Ctime.UnixNano()
	}
}
