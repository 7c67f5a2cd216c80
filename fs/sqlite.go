package fs

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"
)

// SQLite's connections to a database in WAL mode share memory by mapping its -shm file. Without passthrough
// the mount's mapping and the host's are separate copies, and commits would vanish. So one side at a time
// gets the database, and the other is told that it is busy.

// SQLite locks these bytes of a database: pending, reserved, then the shared range.
// In WAL mode a connection holds the shared range for as long as it is open.
const (
	sqlitePending  = 0x40000000
	sqliteLockSize = 512
)

// walClaim holds all of SQLite's bytes on the source, for the whole mount.
// The connections in the mount settle those bytes among themselves, on a file of no other use.
type walClaim struct {
	source int
	arena  int
	owners map[uint64]int
}

func inSQLiteRange(lock *unix.Flock_t) bool {
	return lock.Start >= sqlitePending && lock.Len > 0 && lock.Start+lock.Len <= sqlitePending+sqliteLockSize
}

// beginsWALRead reports whether lock is the first that SQLite takes on a database, and the database is in WAL mode.
// Nobody can change the mode while that lock is held.
func beginsWALRead(lock *unix.Flock_t, fd int) bool {
	const magic, versionAt, walVersion = "SQLite format 3\x00", 19, 2
	if lock.Type != unix.F_RDLCK || lock.Start != sqlitePending || lock.Len != 1 {
		return false
	}
	var header [versionAt + 1]byte
	n, _ := unix.Pread(fd, header[:], 0)
	return n == len(header) && bytes.HasPrefix(header[:], []byte(magic)) && header[versionAt] == walVersion
}

// claimFor trades the lock that owner has just taken on the source for a claim.
// It fails with EAGAIN while the host has the database open.
func (file *lockedFile) claimFor(owner uint64, lock unix.Flock_t) error {
	o := file.owners[owner]
	_ = o.set(unix.Flock_t{Type: unix.F_UNLCK, Start: lock.Start, Len: lock.Len})
	// Even a reader writes to the -shm file. This descriptor is for the lock alone.
	source, err := reopen(o.fd, unix.O_RDWR)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
		return o.set(lock) // nothing in the mount can write this database
	}
	if err != nil {
		return err
	}
	if err := setLock(source, unix.Flock_t{Type: unix.F_WRLCK, Start: sqlitePending, Len: sqliteLockSize}); err != nil {
		closeFD(source)
		return err
	}
	arena, err := unix.MemfdCreate("sqlite-locks", unix.MFD_CLOEXEC)
	if err != nil {
		unlockAndClose(source)
		return err
	}
	file.claim = &walClaim{source: source, arena: arena, owners: map[uint64]int{}}
	defer file.dropIdleClaim()
	return file.claim.set(owner, lock)
}

// dropIdleClaim lets the host in once no connection in the mount holds a lock.
func (file *lockedFile) dropIdleClaim() {
	c, held := file.claim, unix.Flock_t{Type: unix.F_WRLCK, Start: sqlitePending, Len: sqliteLockSize}
	if err := testLock(c.arena, &held); err != nil || held.Type != unix.F_UNLCK {
		return
	}
	for owner := range c.owners {
		c.dismiss(owner)
	}
	closeFD(c.arena)
	unlockAndClose(c.source)
	file.claim = nil
}

func (c *walClaim) set(owner uint64, lock unix.Flock_t) error {
	fd, known := c.owners[owner]
	if !known {
		var err error
		if fd, err = reopen(c.arena, unix.O_RDWR); err != nil {
			return err
		}
		c.owners[owner] = fd
	}
	return setLock(fd, lock)
}

func (c *walClaim) test(owner uint64, lock *unix.Flock_t) error {
	fd, known := c.owners[owner]
	if !known {
		fd = c.arena
	}
	return testLock(fd, lock)
}

func (c *walClaim) dismiss(owner uint64) {
	if fd, known := c.owners[owner]; known {
		unlockAndClose(fd)
		delete(c.owners, owner)
	}
}
