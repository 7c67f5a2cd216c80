package fs

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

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
	if err := host.Uninterrupted(func() error { return unix.Fstatfs(fd, &kind) }); err != nil {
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
	call := host.Start(func() (int, error) {
		defer after()
		return open()
	})
	fd, err := call.Wait(context.Background(), host.Patience)
	if !errors.Is(err, host.ErrSlow) {
		return fd, err
	}
	v.overdue.Add(1)
	go func() {
		if fd, err := call.Result(); err == nil {
			closeFD(fd)
		}
		v.overdue.Add(-1)
	}()
	return -1, unix.ETIMEDOUT
}
