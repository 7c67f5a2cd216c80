package locks

import (
	"strings"

	"golang.org/x/sys/unix"
)

// LMDB keeps its writers' mutex and its table of readers in a mapping of its lock file. Without passthrough each side
// would have a mutex of its own, and overwrite the other's commits. So one side at a time has it open, and the other waits.

// lmdbBytes is what each process locks in that file for as long as it has the database open.
var lmdbBytes = byteRange{start: 0, length: 1}

// IsLMDBLockFile reports whether LMDB gives its lock files such a name.
func IsLMDBLockFile(name string) bool {
	return name == "lock.mdb" || strings.HasSuffix(name, "-lock")
}

func opensLMDB(lock *unix.Flock_t) bool { return lock.Type != unix.F_UNLCK && lmdbBytes.holds(lock) }
