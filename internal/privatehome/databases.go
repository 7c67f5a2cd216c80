package privatehome

import (
	"crypto/rand"
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// SQLite's connections share memory through a file, which two FUSE mounts cannot do. It keeps that file beside
// the one that a link leads to, so a database is a link into a folder that every run has natively.

// DatabasesMount is where the sandbox has the folder [Store.Databases]. The stored links depend on it.
const DatabasesMount = "/dev/databases"

// Databases returns the folder to mount natively.
func (s *Store) Databases() string { return s.own(databasesFolder) }

// LinkDatabase gives a free name its link, which leads nowhere until a program makes the database.
// Each link has a file of its own, so one that is renamed takes its database along.
func (s *Store) LinkDatabase(path string) error {
	if s.Has(path) {
		return nil
	}
	return s.locked(func() error {
		err := s.atEntry(path, func(dir int, name string) error {
			return unix.Symlinkat(DatabasesMount+"/"+rand.Text()[:8]+"-"+name, dir, name)
		})
		if errors.Is(err, unix.EEXIST) {
			return nil
		}
		return err
	})
}

// DatabaseRemover returns what removes the database of a stored link, for when that link has been removed.
func (s *Store) DatabaseRemover(stored string) func() {
	text, _ := host.Machine.Readlink(stored)
	name, linked := strings.CutPrefix(text, DatabasesMount+"/")
	return func() {
		if !linked || strings.Contains(name, "/") {
			return
		}
		for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
			_ = unix.Unlink(s.Databases() + "/" + name + suffix) // Most are not there.
		}
	}
}
