package fs

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/internal/locks"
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
	fill     bool // the whole file goes into its cache
	resize   bool
	catchUp  bool // git is beginning its work
	// retimed says that the judge may have moved times for this git, which raises no event that we watch for.
	retimed bool
	size    int64
	ahead   []string // folders to list first
}

// grant registers h, and decides how the kernel will read and write through it. The node table is locked.
func (p *pass) grant(h *handle, out *fuse.OpenOut) (openPlan, error) {
	f, n, now := p.fs, h.node, &p.at.info
	h.volume, h.sharedMemory = now.volume, strings.HasSuffix(n.name, "-shm") || locks.IsLMDBLockFile(n.name)
	if h.screened = p.ruling.Screen; h.screened && n.backing != 0 {
		h.letGo()
		return openPlan{}, unix.EBUSY // the kernel would pass this open through too, unseen
	}
	h.interception = interceptionOf(&p.ruling)
	plan := openPlan{outdated: n.told != now.stamp(), size: now.Size, catchUp: beginsGit(n.name) && !h.writable()}
	plan.ahead = p.ruling.Ahead
	plan.retimed = p.waited && n.name == ".git"
	alone, writeOnly := len(n.handles) == 0, !h.reads()
	oneSize := n.untouched && now.volume.local.Load()
	sizeUnsure := n.told.size != now.Size || time.Since(now.Ctime) < unrest && !oneSize
	n.untouched = false

	switch {
	case f.beginPassthrough(h, now, sizeUnsure):
		out.OpenFlags, out.BackingID = fuse.FOPEN_PASSTHROUGH, n.backing
	case f.bypassesCache(h, sizeUnsure):
		out.OpenFlags, h.direct = fuse.FOPEN_DIRECT_IO, true
		n.hasPages = n.hasPages || !writeOnly // it can still be mapped
	case !n.hasPages:
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
		plan.fill = alone && !plan.outdated && !h.writable() && now.Size <= fillLimit
		n.hasPages, n.pages = true, now.settledStamp()
	case n.pages == now.stamp():
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	default:
		h.pages = now.settledStamp()
	}
	// A mapping and sendfile end at the cached size, and the kernel does not ask first.
	// Raising it could undo a store to the last byte through another handle's mapping.
	mayBeDirty := slices.ContainsFunc(n.handles, func(other *handle) bool { return other.writable() && other.reads() })
	plan.resize = sizeUnsure && n.backing == 0 && !writeOnly && !mayBeDirty
	// Nothing but record locks depends on the close of these handles.
	quietClose := alone && (!h.writable() || writeOnly && h.created && h.volume.local.Load())
	if f.sweeps.count(p.op.PID, time.Now()) && quietClose {
		out.OpenFlags |= fuse.FOPEN_NOFLUSH
	}
	out.Fh = f.nodes.register(h)
	return plan, nil
}

// bypassesCache reports whether each read and write through h is to reach us as the program made it.
func (f *filesystem) bypassesCache(h *handle, sizeUnsure bool) bool {
	switch {
	case h.screened, !h.reads():
		return true
	case h.writable() && h.flags&unix.O_APPEND != 0:
		// Through its cache the kernel splits a write at page boundaries, and the host's appends could fall between.
		return true
	}
	return sizeUnsure && f.device.MapsDirect() && h.flags&openedToRun == 0 && !h.sharedMemory
}

var fillBuffers = sync.Pool{New: func() any { return new([fillLimit]byte) }}

// fill copies a stretch of h's file into the kernel's cache. It waits for any read of those pages.
func (f *filesystem) fill(h *handle, from, to int64) {
	if size := int(to - from); size > 0 {
		buf, _ := fillBuffers.Get().(*[fillLimit]byte)
		if n, _ := unix.Pread(h.fd, buf[:size], from); n == size {
			f.device.Store(h.node.id, uint64(from), buf[:size])
		}
		fillBuffers.Put(buf)
	}
}

// raiseSize tells the kernel that h's file is at least size bytes long. The only way is to store its last byte.
func (f *filesystem) raiseSize(h *handle, size int64) {
	spareAtime(h.fd)
	f.fill(h, max(0, size-1), size)
	_, _ = unix.FcntlInt(uintptr(h.fd), unix.F_SETFL, 0)
}

// prepare carries out a plan.
func (f *filesystem) prepare(h *handle, plan openPlan) {
	if plan.fill {
		f.fill(h, 0, plan.size)
	} else if plan.resize {
		f.raiseSize(h, plan.size)
	}
	if plan.outdated {
		f.device.ExpireAttrs(h.node.id)
	}
	if h.flags&unix.O_TRUNC != 0 {
		f.expireTwins(h.file, h.node)
	}
}
