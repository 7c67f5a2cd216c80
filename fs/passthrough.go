package fs

import (
	"errors"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// passthrough has the kernel read and write the source's file itself. It needs root and Linux 6.9.
type passthrough struct{ off atomic.Bool }

// beginPassthrough reports whether h is passed through. The kernel fails an open
// that differs in this from those already open on the node. The node table is locked.
func (f *filesystem) beginPassthrough(h *handle, now *info, sizeUnsure bool) bool {
	n := h.node
	if len(n.handles) > 0 {
		return n.backing != 0
	}
	// A small file is read faster from the cache: a read that is passed through also expires its attributes.
	worthIt := h.writable() || now.Size > fillLimit || h.sharedMemory || sizeUnsure
	// A write that is passed through has root's right to leave the setuid bit on.
	if worthIt && !h.screened && h.interception == nil && now.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 {
		n.backing = f.openBacking(h.fd)
	}
	return n.backing != 0
}

// endPassthrough is called when n's last handle has gone. The node table is locked.
func (f *filesystem) endPassthrough(n *node) {
	if n.backing != 0 {
		f.device.CloseBacking(n.backing)
		n.backing = 0
	}
}

// canPassThrough reports whether files on fd's filesystem are passed through.
func (f *filesystem) canPassThrough(fd int) bool {
	id := f.openBacking(fd)
	if id != 0 {
		f.device.CloseBacking(id)
	}
	return id != 0
}

// openCopy opens a file that has a substitute's bytes, to be passed through. It returns -1 if there is none.
func (f *filesystem) openCopy(path string) int {
	if path == "" || f.passthrough.off.Load() {
		return -1
	}
	fd, _ := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return fd
}

// openBacking returns the kernel's id for fd's file, or 0 if it will not pass that file through.
func (f *filesystem) openBacking(fd int) int32 {
	if f.passthrough.off.Load() {
		return 0
	}
	id, err := f.device.OpenBacking(fd)
	if err == nil {
		return id
	}
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOTTY) || errors.Is(err, unix.EOPNOTSUPP) {
		f.passthrough.off.Store(true)
	}
	return 0
}
