package fs

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// retries follows the threads whose system call the kernel is trying again after ESTALE. It does that only once,
// and looks up each name afresh. So if a folder goes during the second try, the caller gets ENOENT, as on the disk.
type retries struct {
	mu       sync.Mutex
	byThread map[uint32]retry
	count    atomic.Int32
}

type retry struct {
	since time.Time
	// node is the last that the thread has looked up since, if any, and folder holds it.
	folder, node uint64
	// ended is set if node is a file, so that a lookup in another folder belongs to another call.
	ended bool
}

// stale notes that a thread's request has met a stale node. It reports whether that was in its second try.
func (r *retries) stale(in *fuse.InHeader) (second bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The kernel asks twice for a name that it had cached, so a second try stays noted.
	if last := r.byThread[in.Pid]; (last.node == in.NodeId || last.folder == in.NodeId) && time.Since(last.since) < retryWindow {
		return true
	}
	if r.byThread == nil || len(r.byThread) >= maxPending {
		r.byThread = map[uint32]retry{}
	}
	r.byThread[in.Pid] = retry{since: time.Now()}
	r.count.Store(int32(len(r.byThread)))
	return false
}

// lookedUp follows a thread down its path. The kernel may not keep such an answer,
// or a later call could start from that node and pass for this one.
func (r *retries) lookedUp(in *fuse.InHeader, out *fuse.EntryOut) {
	if r.count.Load() == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byThread, func(_ uint32, try retry) bool { return time.Since(try.since) > retryWindow })
	last, found := r.byThread[in.Pid]
	switch {
	case !found, out.NodeId == 0:
	case last.ended && last.folder != in.NodeId:
		delete(r.byThread, in.Pid)
	default:
		r.byThread[in.Pid] = retry{since: last.since, folder: in.NodeId, node: out.NodeId, ended: out.IsRegular()}
		out.SetEntryTimeout(0)
	}
	r.count.Store(int32(len(r.byThread)))
}

// staleOrGone is the answer to a request that found its node stale or, if missing is set, nothing at its path.
func (f *filesystem) staleOrGone(in *fuse.InHeader, missing bool) fuse.Status {
	if f.retries.stale(in) && (missing || f.folderGone(in.NodeId)) {
		return fuse.ENOENT
	}
	return stale
}

// folderGone reports whether a node that is a folder, or else the folder that holds it, has left its path.
func (f *filesystem) folderGone(id uint64) bool {
	f.nodes.Lock()
	if n := f.nodes.byID[id]; n != nil && n.folder == nil {
		id = n.parent.id
	}
	f.nodes.Unlock()
	p, status := f.admit(f.life.Done(), new(fuse.InHeader), quietLookup, ref{id: id}, ref{})
	if status.Ok() {
		p.close()
	}
	return status == stale || status == fuse.ENOENT
}
