package fs

import (
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// reserve is how many descriptors no program in the mount can tie up. Without them one that keeps
	// files open would stop new rules from being read, and the mount from being asked or unmounted.
	reserve = 256

	// handful is as many as any limit has room for.
	handful = 16

	outOfDescriptors = "denyfs has run out of file descriptors: close files in the mount, or raise its limit (ulimit -Hn)"
)

// allowance counts the descriptors that stay open for as long as a program in the mount pleases.
type allowance struct {
	held atomic.Int64
	warn func(message string)
}

// Take reports whether n more may be held. The limit is read afresh, since prlimit can raise it in a running mount.
func (a *allowance) Take(n int64) bool {
	held := a.held.Add(n)
	if held <= handful {
		return true
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(held) <= limit.Cur-min(reserve, limit.Cur/2) {
		return true
	}
	a.Give(n)
	a.warn(outOfDescriptors)
	return false
}

// Give returns what Take allowed.
func (a *allowance) Give(n int64) { a.held.Add(-n) }

// forHandle runs an open if there is room for its handle. That is settled first, because an open can create or empty a file.
func (a *allowance) forHandle(open func() fuse.Status) fuse.Status {
	if !a.Take(1) {
		return fuse.Status(unix.EMFILE)
	}
	status := fuse.EIO // as the caller is told if open panics
	defer func() {
		if !status.Ok() {
			a.Give(1)
		}
	}()
	status = open()
	return status
}
