package fs

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/denyfs/denyfs/fs/internal/device"
)

const (
	// lap is the least time, and half the most, that a notice for later is kept.
	lap = 250 * time.Millisecond
	// maxSenders bounds the threads that wait in the kernel for the locks of busy folders and pages.
	maxSenders = 64
	// senderStall is how long a node waits in line before another sender is called.
	senderStall = time.Millisecond
)

// notice tells the kernel that something it has cached is out of date:
// a name in the folder id, or else that node's attributes and perhaps its pages.
type notice struct {
	id    uint64
	name  string
	child uint64 // the node that had the name, if any
	gone  bool   // nothing has the name any more
	pages bool
}

// notifier sends notices on threads of its own, since some wait for the kernel's locks. None of its calls waits.
// Only send takes the node table's lock.
type notifier struct {
	device *device.Device
	nodes  *nodeTable
	// replaying keeps notices about names from the replayer's calls. If this process were killed while a notice waited
	// for a folder that a call had locked, neither could ever end.
	replaying sync.RWMutex

	mu sync.Mutex
	// queues has the notices of each node that is in line or being served. One sender serves a node, so a busy folder delays no other.
	queues  map[uint64][]queued
	line    []uint64
	senders int
	relief  *time.Timer // set while there may be a line
	stopped bool

	young, old map[notice]struct{}
	timer      *time.Timer
}

// queued is a notice, or a mark behind notices.
type queued struct {
	notice
	reached func()
}

func newNotifier(dev *device.Device, nodes *nodeTable) *notifier {
	return &notifier{device: dev, nodes: nodes}
}

// now sends notices, and again later, since the kernel may be about to cache an answer that we gave just before.
func (n *notifier) now(notices []notice) {
	n.later(notices...)
	n.send(notices)
}

// send uses up its argument.
func (n *notifier) send(notices []notice) {
	if len(notices) == 0 {
		return
	}
	slow, attrs := notices[:0], make([]uint64, 0, len(notices))
	for _, what := range notices {
		if what.name != "" || what.pages {
			slow = append(slow, what)
		} else {
			attrs = append(attrs, what.id)
		}
	}
	n.enqueue(slow...)
	// The answer that brings a node may still be on its way. A notice for its name waits for that.
	for _, id := range n.device.ExpireAttrs(attrs...) {
		if name, has := n.nodes.nameOf(id); has {
			n.enqueue(name)
		}
	}
}

// flush returns a channel that is closed when the kernel has taken the notices that are queued now.
func (n *notifier) flush() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	done, left := make(chan struct{}), len(n.queues)
	reached := func() {
		if left--; left == 0 {
			close(done)
		}
	}
	for id, queue := range n.queues {
		n.queues[id] = append(queue, queued{reached: reached})
	}
	if left == 0 {
		close(done)
	}
	return done
}

func (n *notifier) enqueue(notices ...notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, what := range notices {
		if n.queues == nil {
			n.queues = map[uint64][]queued{}
		}
		queue, known := n.queues[what.id]
		n.queues[what.id] = append(queue, queued{notice: what})
		if !known {
			n.line = append(n.line, what.id)
		}
	}
	if n.senders == 0 {
		n.addSender()
	}
	n.watchLine()
}

// addSender starts one, if there is a line. The notifier is locked.
func (n *notifier) addSender() {
	if len(n.line) > 0 && n.senders < maxSenders {
		n.senders++
		go n.work()
	}
}

// watchLine adds senders for as long as the line stands still, since those at work may be waiting. The notifier is locked.
func (n *notifier) watchLine() {
	if len(n.line) == 0 || n.relief != nil || n.senders == maxSenders {
		return
	}
	first := n.line[0]
	n.relief = time.AfterFunc(senderStall, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.line) > 0 && n.line[0] == first {
			n.addSender()
		}
		n.relief = nil
		n.watchLine()
	})
}

func (n *notifier) work() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for len(n.line) > 0 {
		id := n.line[0]
		n.line = n.line[1:]
		for len(n.queues[id]) > 0 && !n.stopped {
			what := n.queues[id][0]
			n.queues[id] = n.queues[id][1:]
			if what.reached != nil {
				what.reached()
				continue
			}
			n.mu.Unlock()
			n.deliver(what.notice)
			n.mu.Lock()
		}
		delete(n.queues, id)
	}
	if n.senders--; n.senders == 0 {
		n.queues, n.line = nil, nil
	}
}

func (n *notifier) deliver(what notice) {
	if what.name == "" {
		n.device.DropPages(what.id)
		return
	}
	done := takeTurn(n.replaying.RLocker())
	defer done()
	if !n.nodes.superseded(what) {
		n.device.ExpireName(what.id, what.name, what.gone)
	}
}

// later sends notices within half a second.
func (n *notifier) later(notices ...notice) {
	if len(notices) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.young == nil {
		n.young = map[notice]struct{}{}
	}
	for _, what := range notices {
		what.gone = false // it may be back by then
		n.young[what] = struct{}{}
	}
	if n.timer == nil {
		n.timer = time.AfterFunc(lap, n.turn)
	}
}

func (n *notifier) turn() {
	n.mu.Lock()
	due := n.old
	n.old, n.young, n.timer = n.young, nil, nil
	if len(n.old) > 0 {
		n.timer = time.AfterFunc(lap, n.turn)
	}
	n.mu.Unlock()
	n.send(slices.AppendSeq(make([]notice, 0, len(due)), maps.Keys(due)))
}

// stop gives the notices that are inside the kernel a moment to return. A thread that waits there cannot be killed.
func (n *notifier) stop() {
	busy := func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.stopped = true
		return n.senders > 0
	}
	for deadline := time.Now().Add(time.Second); busy() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
