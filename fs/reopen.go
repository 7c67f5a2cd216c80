package fs

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// reopens recognises an open that the kernel is trying for the second and last time, after ESTALE.
// Only such an open may be given a file that has lost its name: either the file still had it
// when this open(2) looked it up again, or the caller came by /proc/self/fd and wants that very file.
type reopens struct {
	mu      sync.Mutex
	pending map[opener]firstTry
	count   atomic.Int32
}

type opener struct {
	pid    uint32
	folder uint64
	name   string
}

type firstTry struct {
	node uint64
	when time.Time
}

const (
	retryWindow = time.Second
	maxPending  = 4096
)

func openerOf(t *nodeTable, in *fuse.InHeader) opener {
	t.Lock()
	defer t.Unlock()
	if n := t.byID[in.NodeId]; n != nil && n.parent != nil {
		return opener{in.Pid, n.parent.id, n.name}
	}
	return opener{}
}

func (r *reopens) expect(t *nodeTable, in *fuse.InHeader) {
	who := openerOf(t, in)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil || len(r.pending) >= maxPending {
		r.pending = map[opener]firstTry{}
	}
	r.pending[who] = firstTry{in.NodeId, time.Now()}
	r.count.Store(int32(len(r.pending)))
}

func (r *reopens) isRetry(t *nodeTable, in *fuse.InHeader) bool {
	if r.count.Load() == 0 {
		return false
	}
	first, found := r.take(openerOf(t, in))
	// Callers in other PID namespaces all look alike, so the same node again may be another's first try.
	return found && time.Since(first.when) < retryWindow && (in.Pid != 0 || first.node != in.NodeId)
}

// lookedUp ends the wait for a second try if its lookup has found no file to open.
func (r *reopens) lookedUp(who opener, answer *fuse.EntryOut) {
	if r.count.Load() > 0 && (answer.NodeId == 0 || !answer.IsRegular()) {
		r.take(who)
	}
}

func (r *reopens) take(who opener) (firstTry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	first, found := r.pending[who]
	delete(r.pending, who)
	r.count.Store(int32(len(r.pending)))
	return first, found
}
