package fs

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/replay"
)

// The relay tells file watchers in the view of the host's changes. Package replay says how.
//
//	relay.go          takes the source's events from the watcher, and queues them
//	relay_echo.go     tells the view's own changes from the host's
//	relay_survey.go   finds the changes that no event told of
//	relay_play.go     judges each event, and has the replayer repeat it
//	relay_ops.go      answers the replayer's requests
//	warm.go           has the replayer list folders ahead of need

const (
	arrivals      = unix.IN_CREATE | unix.IN_MOVED_TO
	contentEvents = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	// maxBacklog bounds the queue. What does not fit is found by a survey.
	maxBacklog = 200_000
	// floodBacklog is a queue whose memory is worth giving back.
	floodBacklog = 10_000
)

// slot is a name in a folder.
type slot struct {
	dir  *node
	name string
}

// occupant is the node that has the name. The node table is locked.
func (s slot) occupant() *node { return s.dir.folder.children[s.name] }

// event is a change that the host made at a name.
type event struct {
	slot
	mask, cookie uint32
	// old is the node that had the name before, which may have watchers of its own.
	old *node
	// to is the other half of a move.
	to    *event
	heard time.Time
}

// relay is nil where watchers cannot be told. The methods that other files call then do nothing.
type relay struct {
	fs    *filesystem
	start func(context.Context) (*replay.Replayer, error)
	proof replay.Proof
	life  context.Context
	end   func()
	// played is closed when the replayer has made its last call.
	played          chan struct{}
	queued, noticed chan struct{}

	// thread is the replayer's id, and current is what it is doing.
	thread  atomic.Uint32
	current atomic.Pointer[scene]
	ghosts  atomic.Uint64
	// These belong to the goroutine that plays.
	replayer *replay.Replayer
	threads  replay.Threads
	retryAt  time.Time
	warming

	// The rest belongs to the node table's lock.

	// staged has the events whose review is not over: a watcher that hears of a change must be able to see it.
	staged, queue []*event
	// unpaired is the latest move, until its other half comes or it is played.
	unpaired *event
	// edits has the waiting event about each file's content, which later ones join.
	edits map[slot]*event
	// drained is when the source's events were last read, and lost says that some have been dropped since.
	drained time.Time
	lost    bool
	flooded bool
	echoes
	surveys
}

func newRelay(f *filesystem, start func(context.Context) (*replay.Replayer, error)) *relay {
	return &relay{
		fs: f, start: start, proof: replay.Proof{Name: "." + rand.Text(), Inode: mathrand.Uint64() | firstGhost},
		played: make(chan struct{}), queued: make(chan struct{}, 1), noticed: make(chan struct{}, 1),
		warming: warming{errands: make(chan errand)},
		edits:   map[slot]*event{}, drained: time.Now(),
		echoes:  echoes{expected: map[echo]expectation{}, overtaken: map[slot]time.Time{}},
		surveys: surveys{fresh: map[slot]time.Time{}},
	}
}

// begin is called once the watcher is there. The replayer starts only when there is something to tell.
func (r *relay) begin() {
	if r == nil {
		return
	}
	r.life, r.end = context.WithCancel(r.fs.life)
	r.fs.watcher.running.Go(r.playAll)
	r.fs.watcher.running.Go(r.surveyAll)
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	r.met(r.fs.nodes.root)
}

// stop gives the replayer a moment to finish its call, while that can still be answered.
func (r *relay) stop() {
	if r == nil {
		return
	}
	r.end()
	select {
	case <-r.played:
	case <-time.After(time.Second):
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// covers reports whether changes in the node dir are relayed. A store is not the host's. The node table is locked.
func (r *relay) covers(dir *node) bool {
	return r != nil && dir.folder != nil && r.fs.nodes.route(dir).stored == ""
}

// heard takes an event of the source, if it is about a name. The node table is locked.
func (r *relay) heard(dir *node, name string, mask, cookie uint32) {
	if mask&nameEvents == 0 || !r.covers(dir) {
		return
	}
	at := slot{dir, name}
	if r.takeEcho(at, mask) {
		return
	}
	delete(r.edits, at)
	e := &event{slot: at, mask: mask, cookie: cookie, old: at.occupant(), heard: time.Now()}
	switch {
	case mask&unix.IN_MOVED_FROM != 0:
		r.unpaired = e
	case mask&unix.IN_MOVED_TO != 0 && r.unpaired != nil && r.unpaired.cookie == cookie:
		r.unpaired.to, r.unpaired = e, nil
		return
	}
	r.stage(e)
}

// reviewed takes the events about a file's content, with what the review found there. The node table is locked.
func (r *relay) reviewed(dir *node, name string, mask uint32, found *place) {
	if mask &= contentEvents; mask == 0 || !found.exists || !r.covers(dir) {
		return
	}
	e := event{slot: slot{dir, name}, mask: mask, heard: time.Now()}
	switch n := e.occupant(); {
	case isOwnEdit(n, &found.info, &e):
	case n != nil && n.beingWritten():
		// The close may yet turn out to be the view's. Any writes before it were taken for the view's.
		doubtful := e
		doubtful.mask |= unix.IN_MODIFY
		time.AfterFunc(closeLag, func() { r.enqueue(&doubtful) })
	case r.edits[e.slot] != nil:
		r.edits[e.slot].mask |= mask
	default:
		first := e
		r.stage(&first)
	}
}

func (r *relay) stage(e *event) {
	if len(r.queue)+len(r.staged) >= maxBacklog {
		r.lost = true
		return
	}
	if r.staged = append(r.staged, e); e.mask&contentEvents != 0 {
		r.edits[e.slot] = e
	}
}

// publish queues what was staged since the source's events began to be read.
func (r *relay) publish(began time.Time) {
	if r == nil {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	if r.lost {
		r.surveyEverything()
	}
	r.forgetEchoes(began.Add(-echoLimit))
	if r.drained, r.lost = began, false; len(r.staged) > 0 {
		r.queue, r.staged = append(r.queue, r.staged...), nil
		signal(r.queued)
	}
}

// overflowed says that the kernel has dropped events, echoes among them. It comes before any node is taken from its name.
func (r *relay) overflowed() {
	if r == nil {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	r.forgetEchoes(time.Now())
	r.surveyEverything()
}

func (r *relay) enqueue(events ...*event) {
	if len(events) == 0 {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	r.queue = append(r.queue, events...)
	signal(r.queued)
}

// next takes the oldest event from the queue, if there is one.
func (r *relay) next() *event {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	r.flooded = r.flooded || len(r.queue) > floodBacklog
	for len(r.queue) > 0 && r.isUnheard(r.queue[0]) {
		r.queue = r.queue[1:]
	}
	if len(r.queue) == 0 {
		if r.flooded {
			r.flooded = false
			r.fs.nodes.shrinkSoon()
		}
		if r.queue = nil; len(r.staged) == 0 {
			r.edits, r.overtaken, r.playing = map[slot]*event{}, map[slot]time.Time{}, false
		}
		return nil
	}
	e := r.queue[0]
	r.queue, r.playing = r.queue[1:], true
	if r.edits[e.slot] == e {
		delete(r.edits, e.slot)
	}
	return e
}

// isUnheard reports whether e is a removal that nobody can be watching for: a watch keeps its node in the kernel. The node table is locked.
func (r *relay) isUnheard(e *event) bool {
	return e.mask&unix.IN_DELETE != 0 && !e.dir.known() && !e.predecessor(key{}).known()
}

// awaitPair gives the other half of the move e a moment to come. The kernel queues the two one by one.
func (r *relay) awaitPair(e *event) {
	const moment = 20 * time.Millisecond
	t := r.fs.nodes
	t.Lock()
	alone := r.unpaired == e
	t.Unlock()
	if !alone {
		return
	}
	time.Sleep(time.Until(e.heard.Add(moment)))
	r.fs.watcher.drain()
	t.Lock()
	defer t.Unlock()
	if r.unpaired == e {
		r.unpaired = nil
	}
}

// orphan takes the node at a name, if any, out of its folder because the host has taken its file away.
// The event that says so may be yet to come, and the node's own watchers must hear it. The table is locked.
func (t *nodeTable) orphan(dir *node, name string) {
	n := t.detach(dir, name)
	if n == nil {
		return
	}
	if dir.folder.relayed.orphans == nil {
		dir.folder.relayed.orphans = map[string]*node{}
	}
	dir.folder.relayed.orphans[name] = n
}

// dropOrphan is called when n is forgotten, or its watchers have been told. The table is locked.
func (n *node) dropOrphan() {
	if orphans := n.parent.folder.relayed.orphans; orphans[n.name] == n {
		delete(orphans, n.name)
	}
}

// predecessor returns the node that had e's name before the file now, if any. The node table is locked.
func (e *event) predecessor(now key) *node {
	if e.old != nil && e.old.key != now {
		return e.old
	}
	if n := e.dir.folder.relayed.orphans[e.name]; n != nil && n.key != now {
		return n
	}
	return nil
}

// known reports whether the kernel still has n. The table is locked.
func (n *node) known() bool { return n != nil && !n.forgotten }

// turnLimit is the longest that a replayer's call and a notice about a name keep one another waiting.
const turnLimit = 250 * time.Millisecond

// takeTurn holds a lock until done is called, or for turnLimit: either side may wait long for a folder that a program has locked.
func takeTurn(lock sync.Locker) (done func()) {
	lock.Lock()
	unlock := sync.OnceFunc(lock.Unlock)
	limit := time.AfterFunc(turnLimit, unlock)
	return func() {
		limit.Stop()
		unlock()
	}
}
