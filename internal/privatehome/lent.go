package privatehome

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A lent name is the store's while its claim fits the host's file: the store's version is shown, and if it has none the name is hidden.
// A copy is made before its claim and removed after it, so a run that is killed between the two hides nothing.

// Overrides reports whether a lent name is the store's, given what the host has there, which may be nil.
// If the host has changed it since a run did, the store's version is set aside. A folder that both have is merged, and is the host's.
func (s *Store) Overrides(path string, hosts *tables.Stat) (overrides bool, err error) {
	c, err := s.claimOn(path)
	if err != nil || c.stamp == stampOf(hosts) {
		return err == nil, err
	}
	if c == merged && hosts.IsDir() || c == (claim{}) && !s.Has(path) {
		return false, nil
	}
	err = s.locked(func() (err error) {
		overrides, err = s.reconcile(path)
		return err
	})
	return overrides, err
}

// reconcile is Overrides under the lock, which looks afresh.
func (s *Store) reconcile(path string) (overrides bool, err error) {
	hosts, hostErr := host.Machine.Find(path)
	own, ownErr := host.Machine.Find(s.Mirror(path))
	c, err := s.claimOn(path)
	if err = errors.Join(err, hostErr, ownErr); err != nil || c.stamp == stampOf(hosts) {
		return err == nil, err
	}
	if own.IsDir() && hosts.IsDir() {
		return false, s.putClaim(path, merged)
	}
	sum := sumOf(path)
	if sum != "" && sum == c.sum {
		return true, s.putClaim(path, claim{stampOf(hosts), sum})
	}
	if err := s.putClaim(path, claim{}); err != nil {
		return false, err
	}
	switch {
	case own == nil:
	case own.IsDir() && len(s.Names(path)) == 0:
		err = s.atEntry(path, removeFolder)
	case sum != "" && sum == sumOf(s.Mirror(path)):
		err = s.atEntry(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
	default:
		err = s.atEntry(path, func(dir int, _ string) error { return s.setAside(dir, path, "it has changed there") })
	}
	return hosts == nil && err == nil, err
}

// atEntry runs a change on the store's entry for a path. The store is locked.
func (s *Store) atEntry(path string, change func(dir int, name string) error) error {
	folder, name := host.Split(path)
	dir, err := s.openFolder(folder)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return change(dir, name)
}

// Take makes a lent file or link the store's, by a copy, so that it can be changed.
func (s *Store) Take(hosts *tables.Subject) error {
	return s.locked(func() error {
		if taken, err := s.reconcile(hosts.Path); taken || err != nil {
			return err
		}
		c := claim{stampOf(hosts.Stat), sumOf(hosts.Path)}
		err := s.atEntry(hosts.Path, func(dir int, name string) error {
			return s.whole(dir, name, func(temp string) error { return copyTo(temp, hosts) })
		})
		if err != nil {
			return err
		}
		return s.putClaim(hosts.Path, c)
	})
}

func copyTo(path string, from *tables.Subject) error {
	if from.Stat.IsSymlink() {
		text, err := host.Machine.Readlink(from.Path)
		if err != nil {
			return err
		}
		return os.Symlink(text, path)
	}
	if !from.Stat.IsRegular() {
		return unix.EPERM
	}
	content, err := from.File.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := writeFile(path, content, os.FileMode(from.Stat.Mode).Perm()); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, from.Stat.Mtime)
}

// Detach makes a lent folder the store's, once all that it holds has been taken.
func (s *Store) Detach(hosts *tables.Subject) error {
	return s.locked(func() error { return s.putClaim(hosts.Path, claim{stamp: stampOf(hosts.Stat)}) })
}

// Hide deletes a lent name that is still the host's, for this project alone. A folder must look empty.
func (s *Store) Hide(hosts *tables.Subject) error {
	return s.locked(func() error {
		if taken, err := s.reconcile(hosts.Path); err != nil {
			return err
		} else if taken {
			return unix.ESTALE // Another run has just taken it. The kernel tries again.
		}
		if hosts.Stat.IsDir() {
			if err := s.removeEmpty(hosts.Path); err != nil {
				return err
			}
		}
		return s.putClaim(hosts.Path, claim{stampOf(hosts.Stat), sumOf(hosts.Path)})
	})
}

func (s *Store) removeEmpty(folder string) error {
	names, err := list(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if taken, err := s.reconcile(host.Join(folder, name)); err != nil {
			return err
		} else if !taken {
			return unix.ENOTEMPTY
		}
	}
	if !s.Has(folder) {
		return nil
	}
	return s.atEntry(folder, removeFolder)
}

func removeFolder(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) }

// GiveBack has the host's version of a lent file count again. why ends the sentence that tells the person.
func (s *Store) GiveBack(path, why string) error {
	return s.locked(func() error {
		if err := s.putClaim(path, claim{}); err != nil || !s.Has(path) {
			return err
		}
		return s.atEntry(path, func(dir int, _ string) error { return s.setAside(dir, path, why) })
	})
}

// HostsVersion reads the host's file of a lent name, through the person's links. It returns nil if there is none.
func (s *Store) HostsVersion(path string, limit int64) ([]byte, error) {
	target, err := filepath.EvalSymlinks(path)
	if host.Absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return host.Machine.ReadFile(target, limit)
}
