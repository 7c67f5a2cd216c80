package locks

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// maxReplay bounds the calls that are remembered for an owner that has only ever locked for reading.
const maxReplay = 4096

// lockOwner holds one owner's record locks on one file of the source.
type lockOwner struct {
	fd       int
	writable bool
	pid      uint32
	// via is the handle that it last locked through. Its release ends the locks, if no close has.
	via uint64
	// replay has the calls that led to the locks on a read-only fd.
	replay []unix.Flock_t
}

// use prepares for a lock through h. The file is opened for writing only if h was, and the
// owner's read locks then move to the new description, since a write lock needs one.
func (o *lockOwner) use(h Handle) error {
	if o.fd < 0 || h.Writable && !o.writable {
		if len(o.replay) > maxReplay {
			return unix.ENOLCK
		}
		fd, err := lockDescription(h)
		if err != nil {
			return err
		}
		for _, lock := range o.replay {
			// Only a range that has been unlocked since can be refused.
			_ = setLock(fd, lock)
		}
		if o.fd >= 0 {
			unlockAndClose(o.fd)
		}
		o.fd, o.writable, o.replay = fd, h.Writable, nil
	}
	o.via = h.ID
	return nil
}

func (o *lockOwner) set(lock unix.Flock_t) error {
	err := setLock(o.fd, lock)
	switch {
	case err != nil, o.writable:
	case lock == unix.Flock_t{Type: unix.F_UNLCK}:
		o.replay = nil
	case len(o.replay) <= maxReplay:
		o.replay = append(o.replay, lock)
	}
	return err
}

func lockDescription(h Handle) (int, error) {
	mode := unix.O_RDONLY
	if h.Writable {
		mode = unix.O_RDWR
	}
	if fd, err := host.Reopen(h.FD, mode); err == nil {
		return fd, nil
	}
	// The file's mode no longer allows what the handle does.
	return host.Dup(h.FD)
}

func setLock(fd int, lock unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &lock)
}

func testLock(fd int, lock *unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, lock)
}

// unlockAndClose does not leave the unlocking to the close: a child that is being started holds a copy of every descriptor.
func unlockAndClose(fd int) {
	_ = setLock(fd, unix.Flock_t{Type: unix.F_UNLCK})
	unix.Close(fd)
}
