package locks

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// SQLite's connections to a database in WAL mode share memory by mapping its -shm file. Without passthrough
// the mount's mapping and the host's are separate copies, and commits would vanish. So one side at a time
// gets the database, and the other is told that it is busy.

// SQLite locks these bytes of a database: pending, reserved, then the shared range.
// In WAL mode a connection holds the shared range for as long as it is open.
var sqliteBytes = byteRange{start: 0x40000000, length: 512}

// beginsWALRead reports whether lock is the first that SQLite takes on a database, and the database is in WAL mode.
// Nobody can change the mode while that lock is held.
func beginsWALRead(lock *unix.Flock_t, fd int) bool {
	const magic, versionAt, walVersion = "SQLite format 3\x00", 19, 2
	if lock.Type != unix.F_RDLCK || lock.Start != sqliteBytes.start || lock.Len != 1 {
		return false
	}
	var header [versionAt + 1]byte
	n, _ := unix.Pread(fd, header[:], 0)
	return n == len(header) && bytes.HasPrefix(header[:], []byte(magic)) && header[versionAt] == walVersion
}

// sqliteAttached is the byte of the -shm file that each connection locks while it trusts that memory.
const sqliteAttached = 128

// SharesWithHost reports whether a lock in a read-only mount would have SQLite rely on a copy of the host's memory.
// Such a mount can make no claim, which takes a descriptor for writing, and needs none: a reader that
// finds nobody attached reads the -wal file by itself, under locks that hold off the host's checkpoints.
func (t *Table) SharesWithHost(h Handle, lock unix.Flock_t, canPassThrough func(fd int) bool) bool {
	if h.SharedMemory {
		return lock.Type == unix.F_RDLCK && lock.Start == sqliteAttached && lock.Len == 1 && !canPassThrough(h.FD)
	}
	// SQLite retries that lock for ten seconds, but gives up at once on this one.
	if !beginsWALRead(&lock, h.FD) || canPassThrough(h.FD) || len(t.Lockers(h.File)) > 0 {
		return false
	}
	held := sqliteBytes.exclusive()
	return testLock(h.FD, &held) != nil || held.Type != unix.F_UNLCK
}
