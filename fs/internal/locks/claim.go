package locks

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// A claim gives the mount a database to itself, by holding on the source all the bytes that its connections lock.
// The connections in the mount settle those bytes among themselves, on a file of no other use.
type claim struct {
	bytes  byteRange
	source int
	arena  int
	owners map[uint64]int
}

type byteRange struct{ start, length int64 }

func (r byteRange) holds(lock *unix.Flock_t) bool {
	return lock.Start >= r.start && lock.Len > 0 && lock.Start+lock.Len <= r.start+r.length
}

func (r byteRange) exclusive() unix.Flock_t {
	return unix.Flock_t{Type: unix.F_WRLCK, Start: r.start, Len: r.length}
}

// bytesToClaim reports whether lock is the first of a connection that will share memory with others, and which bytes those lock.
func bytesToClaim(h Handle, lock *unix.Flock_t, fd int) (byteRange, bool) {
	if h.SharedMemory && opensLMDB(lock) {
		return lmdbBytes, true
	}
	return sqliteBytes, beginsWALRead(lock, fd)
}

// claimFor trades the lock that owner has just taken on the source for a claim.
// It fails with EAGAIN while the host has the database open.
func (file *lockedFile) claimFor(owner uint64, lock unix.Flock_t, bytes byteRange) error {
	o := file.owners[owner]
	_ = o.set(unix.Flock_t{Type: unix.F_UNLCK, Start: lock.Start, Len: lock.Len})
	// Even a reader writes to the shared memory. This descriptor is for the lock alone.
	source, err := host.Reopen(o.fd, unix.O_RDWR)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
		return o.set(lock) // nothing in the mount can write this database
	}
	if err != nil {
		return err
	}
	if err := setLock(source, bytes.exclusive()); err != nil {
		unix.Close(source)
		return err
	}
	arena, err := unix.MemfdCreate("claimed-locks", unix.MFD_CLOEXEC)
	if err != nil {
		unlockAndClose(source)
		return err
	}
	file.claim = &claim{bytes: bytes, source: source, arena: arena, owners: map[uint64]int{}}
	defer file.dropIdleClaim()
	return file.claim.set(owner, lock)
}

// dropIdleClaim lets the host in once no connection in the mount holds a lock.
func (file *lockedFile) dropIdleClaim() {
	c, held := file.claim, file.claim.bytes.exclusive()
	if err := testLock(c.arena, &held); err != nil || held.Type != unix.F_UNLCK {
		return
	}
	for owner := range c.owners {
		c.dismiss(owner)
	}
	unix.Close(c.arena)
	unlockAndClose(c.source)
	file.claim = nil
}

func (c *claim) set(owner uint64, lock unix.Flock_t) error {
	fd, known := c.owners[owner]
	if !known {
		var err error
		if fd, err = host.Reopen(c.arena, unix.O_RDWR); err != nil {
			return err
		}
		c.owners[owner] = fd
	}
	return setLock(fd, lock)
}

func (c *claim) test(owner uint64, lock *unix.Flock_t) error {
	fd, known := c.owners[owner]
	if !known {
		fd = c.arena
	}
	return testLock(fd, lock)
}

func (c *claim) dismiss(owner uint64) {
	if fd, known := c.owners[owner]; known {
		unlockAndClose(fd)
		delete(c.owners, owner)
	}
}
