package fs

import (
	"strings"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// fillLimit is the largest file that is put in the kernel's cache at its first open, to save the read's round trip.
	fillLimit = 256 << 10
	// unrest is how long after a change the kernel may have a file's size wrong: it throws away
	// attributes that arrive while a notice does, and then reads by the old size.
	unrest = time.Second
	// openedToRun is the kernel's flag for the open in execve(2).
	openedToRun = 0x20
)

// openPlan is what the kernel must be told before an open returns.
type openPlan struct {
	outdated bool // its attributes are of an older state of the file
	// The bytes from storeFrom to size go into its cache, which also raises its idea of the size.
	storeFrom, size int64
}

// grant registers h, and decides how the kernel will read and write through it. The node table is locked.
func (p *pass) grant(h *handle, out *fuse.OpenOut) (openPlan, error) {
	f, n, now := p.fs, h.node, &p.at.info
	h.remote, h.sharedMemory = !now.volume.local.Load(), strings.HasSuffix(n.name, "-shm")
	if h.screened = p.ruling.Screen && h.writable(); h.screened && n.backing != 0 {
		h.letGo()
		return openPlan{}, unix.EBUSY // the kernel would pass this open through too, unseen
	}
	plan := openPlan{outdated: n.told != now.stamp(), storeFrom: now.Size, size: now.Size}
	alone, writeOnly := len(n.handles) == 0, h.flags&unix.O_ACCMODE == unix.O_WRONLY
	sizeUnsure := n.told.size != now.Size || time.Since(now.Ctime) < unrest

	switch {
	case f.beginPassthrough(h, now, sizeUnsure):
		out.OpenFlags, out.BackingID = fuse.FOPEN_PASSTHROUGH, n.backing
	case f.bypassesCache(h, sizeUnsure):
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
		n.hasPages = n.hasPages || !writeOnly // it can still be mapped
	case !n.hasPages:
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
		if alone && !plan.outdated && !h.writable() && now.Size <= fillLimit {
			plan.storeFrom = 0
		}
		n.hasPages, n.pages = true, now.settledStamp()
	case n.pages == now.stamp():
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	default:
		h.pages = now.settledStamp()
	}
	if alone && n.backing == 0 && !writeOnly && n.told.size < now.Size {
		plan.storeFrom = now.Size - 1 // a mapping ends at the cached size, and the kernel does not ask first
	}
	// Nothing but record locks depends on the close of these handles.
	quietClose := alone && (!h.writable() || writeOnly && h.created && !h.remote)
	if f.sweeps.count(p.op.PID, time.Now()) && quietClose {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
	out.Fh = f.nodes.register(h)
	return plan, nil
}

// bypassesCache reports whether each read and write through h is to reach us as the program made it.
func (f *filesystem) bypassesCache(h *handle, sizeUnsure bool) bool {
	switch {
	case h.screened, h.flags&unix.O_ACCMODE == unix.O_WRONLY:
		return true
	case h.writable() && h.flags&unix.O_APPEND != 0:
		// Through its cache the kernel splits a write at page boundaries, and the host's appends could fall between.
		return true
	}
	return sizeUnsure && f.device.mapsDirect.Load() && h.flags&openedToRun == 0 && !h.sharedMemory
}

var fillBuffers = sync.Pool{New: func() any { return new([fillLimit]byte) }}

// prepare carries out a plan. Storing locks pages, which is safe only because no other handle can be using them.
func (f *filesystem) prepare(h *handle, plan openPlan) {
	if size := int(plan.size - plan.storeFrom); size > 0 {
		buf, _ := fillBuffers.Get().(*[fillLimit]byte)
		if n, _ := unix.Pread(h.fd, buf[:size], plan.storeFrom); n == size {
			f.device.store(h.node.id, uint64(plan.storeFrom), buf[:size])
		}
		fillBuffers.Put(buf)
	}
	if plan.outdated {
		f.device.expireAttrs(h.node.id)
	}
	if h.flags&unix.O_TRUNC != 0 {
		f.expireTwins(h.file, h.node)
	}
}
