package fs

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
