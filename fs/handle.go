package fs

import (
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/internal/locks"
	"github.com/denyfs/denyfs/tables"
)

// handle is one open of a file, with a descriptor of its own on the source.
type handle struct {
	id    uint64
	fd    int
	node  *node
	file  tables.Identity
	flags uint32
	// content, of that size, takes the place of fd if the file is made up.
	content tables.Content
	size    int64
	created bool
	volume  *volume
	// sharedMemory is set on SQLite's -shm file and LMDB's lock file.
	sharedMemory bool
	// screened is set if the judge rules on each change and each read.
	screened bool
	// interception is set if the judge may take its first write.
	interception *interception
	// rewrite is set if it is screened, and the file had content to lose.
	rewrite *rewrite
	// pages is what the kernel's cached data belongs to once this open has dropped the older data.
	pages   stamp
	locked  atomic.Bool // it has been used for a lock
	flushed atomic.Bool // a descriptor of it has been closed
	// wroteAt is when it last changed the file through the kernel's cache, in Unix nanoseconds.
	wroteAt atomic.Int64
	direct  bool // it bypasses the kernel's cache
	// borrowers counts the operations, not the handle's own, that are using fd. It falls to -1 when all are done.
	borrowers atomic.Int32
}

func (h *handle) writable() bool { return h.flags&unix.O_ACCMODE != unix.O_RDONLY }

func (h *handle) reads() bool { return h.flags&unix.O_ACCMODE != unix.O_WRONLY }

func (h *handle) forLocks() locks.Handle {
	return locks.Handle{ID: h.id, FD: h.fd, File: h.file, Writable: h.writable(), SharedMemory: h.sharedMemory}
}

// letGo ends one use of h. The last closes it.
func (h *handle) letGo() {
	switch {
	case h.borrowers.Add(-1) >= 0:
	case h.content != nil:
		_ = h.content.Close() // It was only read.
	default:
		closeFD(h.fd)
	}
}

// register gives h its id. The table is locked.
func (t *nodeTable) register(h *handle) uint64 {
	t.lastID++
	h.id, h.file = t.lastID, h.node.key.Identity
	t.handles[h.id] = h
	h.node.handles = append(h.node.handles, h)
	return h.id
}

// handle finds an open handle. The kernel does not release one while a request on it is under way.
func (t *nodeTable) handle(id uint64) *handle {
	t.Lock()
	defer t.Unlock()
	return t.handles[id]
}

// anyHandle borrows a handle that is open on n, a writable one for choice. The caller lets it go.
func (t *nodeTable) anyHandle(n *node) *handle {
	t.Lock()
	defer t.Unlock()
	if len(n.handles) == 0 {
		return nil
	}
	h := n.handles[max(0, slices.IndexFunc(n.handles, (*handle).writable))]
	h.borrowers.Add(1)
	return h
}

// hasHandle reports whether a file is open, under any of its names, through a handle that matches.
func (t *nodeTable) hasHandle(id tables.Identity, matches func(*handle) bool) bool {
	t.Lock()
	defer t.Unlock()
	for n := range t.twins(id) {
		if slices.ContainsFunc(n.handles, matches) {
			return true
		}
	}
	return false
}

func (t *nodeTable) openHandles() []*handle {
	t.Lock()
	defer t.Unlock()
	return slices.Collect(maps.Values(t.handles))
}

func (f *filesystem) release(h *handle) {
	if h.locked.Load() {
		_ = unix.Flock(h.fd, unix.LOCK_UN) // passthrough may keep the description open
	}
	f.locks.Release(h.forLocks())
	t, n := f.nodes, h.node
	t.Lock()
	delete(t.handles, h.id)
	if n.handles = slices.DeleteFunc(n.handles, func(other *handle) bool { return other == h }); len(n.handles) == 0 {
		n.handles = nil
		f.endPassthrough(n)
	}
	if h.writable() {
		n.wroteTo()
	}
	if h.pages != (stamp{}) {
		n.pages = h.pages
	}
	t.Unlock()
	h.letGo()
	f.allowance.Give(1)
}
