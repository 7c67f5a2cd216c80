package fs

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// identityLimit is how long a lookup may take before its path counts as unread.
const identityLimit = 5 * time.Second

// localKinds are the filesystems that change only through this kernel, so inotify sees every change,
// and that have no server to hang. Every other kind is treated as a network filesystem.
var localKinds = map[uint32]bool{
	unix.EXT4_SUPER_MAGIC:      true,
	unix.XFS_SUPER_MAGIC:       true,
	unix.BTRFS_SUPER_MAGIC:     true,
	unix.F2FS_SUPER_MAGIC:      true,
	unix.BCACHEFS_SUPER_MAGIC:  true,
	unix.TMPFS_MAGIC:           true,
	unix.RAMFS_MAGIC:           true,
	unix.OVERLAYFS_SUPER_MAGIC: true,
	unix.SQUASHFS_MAGIC:        true,
	unix.EROFS_SUPER_MAGIC_V1:  true,
	0x2fc12fc1:                 true, // ZFS
}

// volume is one mount at or under the source. It is not local until it has been seen to be.
type volume struct {
	id    uint64
	known atomic.Bool
	local atomic.Bool
	// keepsBirths is set if a file's birth time never changes. On overlayfs it does, when the file is copied up.
	keepsBirths atomic.Bool
	// overdue counts the lookups that are past their time and still running.
	overdue atomic.Int32
}

func (v *volume) identify(fd int) error {
	if v.known.Load() {
		return nil
	}
	var kind unix.Statfs_t
	if err := uninterrupted(func() error { return unix.Fstatfs(fd, &kind) }); err != nil {
		return err
	}
	v.classify(&kind)
	return nil
}

func (v *volume) classify(kind *unix.Statfs_t) {
	local := localKinds[uint32(kind.Type)]
	v.keepsBirths.Store(local && kind.Type != unix.OVERLAYFS_SUPER_MAGIC)
	v.local.Store(local)
	v.known.Store(true)
}

// bounded runs open, then after, and fails with ETIMEDOUT if that takes too long.
// While one call is overdue the next fail at once, so that a hung volume piles up no threads.
func (v *volume) bounded(open func() (int, error), after func()) (int, error) {
	if v.overdue.Load() > 0 {
		after()
		return -1, unix.ETIMEDOUT
	}
	type result struct {
		fd  int
		err error
	}
	done := make(chan result, 1)
	go func() {
		fd, err := open()
		after()
		done <- result{fd, err}
	}()
	select {
	case r := <-done:
		return r.fd, r.err
	case <-time.After(identityLimit):
	}
	v.overdue.Add(1)
	go func() {
		if r := <-done; r.err == nil {
			closeFD(r.fd)
		}
		v.overdue.Add(-1)
	}()
	return -1, unix.ETIMEDOUT
}
