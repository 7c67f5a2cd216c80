package fs

import (
	"slices"
	"sync"
	"time"
)

const (
	// lap is the least time, and half the most, that a notice for later is kept.
	lap = 250 * time.Millisecond
	// maxSenders bounds the threads that wait in the kernel for the locks of busy folders.
	maxSenders = 16
)

// notice tells the kernel that something it has cached is out of date:
// a name in the folder id, or else that node's attributes and perhaps its pages.
type notice struct {
	id    uint64
	name  string
	gone  bool // nothing has the name any more
	pages bool
	// provisional marks a notice that is withdrawn if its node gets a watch in time.
	provisional bool
}

// notifier sends notices from outside the handlers, which must not wait for the kernel's locks.
type notifier struct {
	device  *device
	senders chan struct{}

	mu         sync.Mutex
	young, old map[notice]struct{}
	timer      *time.Timer
	stopped    bool
}

func newNotifier(dev *device) *notifier {
	return &notifier{device: dev, senders: make(chan struct{}, maxSenders)}
}

// now sends notices about one folder and its entries.
// It sends them again later, since the kernel may be about to cache an answer that we gave just before.
func (n *notifier) now(notices []notice) {
	if len(notices) > 0 {
		n.later(notices...)
		n.send(notices)
	}
}

// send leaves the notices that can wait for a lock to another thread, so that a busy folder delays no other.
func (n *notifier) send(notices []notice) {
	notices = slices.DeleteFunc(notices, func(what notice) bool {
		lockless := what.name == "" && !what.pages
		if lockless {
			n.device.expireAttrs(what.id)
		}
		return lockless
	})
	if len(notices) == 0 {
		return
	}
	n.senders <- struct{}{}
	go func() {
		defer func() { <-n.senders }()
		for _, what := range notices {
			switch {
			case n.isStopped():
				return
			case what.name != "":
				n.device.expireName(what.id, what.name, what.gone)
			default:
				n.device.dropPages(what.id)
			}
		}
	}()
}

// later sends notices within half a second. A handler may call it.
func (n *notifier) later(notices ...notice) {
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

func (n *notifier) withdraw(what notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.young, what)
	delete(n.old, what)
}

func (n *notifier) turn() {
	n.mu.Lock()
	due := n.old
	n.old, n.young, n.timer = n.young, nil, nil
	if len(n.old) > 0 {
		n.timer = time.AfterFunc(lap, n.turn)
	}
	n.mu.Unlock()

	// Only a name's notice waits for a lock that a slow operation can hold.
	byFolder := map[uint64][]notice{}
	for what := range due {
		var folder uint64
		if what.name != "" {
			folder = what.id
		}
		byFolder[folder] = append(byFolder[folder], what)
	}
	for _, notices := range byFolder {
		n.send(notices)
	}
}

func (n *notifier) isStopped() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.stopped
}

// stop gives the notices that are inside the kernel a moment to return. A thread that waits there cannot be killed.
func (n *notifier) stop() {
	n.mu.Lock()
	n.stopped = true
	n.mu.Unlock()
	for deadline := time.Now().Add(time.Second); len(n.senders) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
