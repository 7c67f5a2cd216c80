package privatehome

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
)

const asFolder = unix.O_PATH | unix.O_DIRECTORY

// Has reports whether the store has its own version of a path.
func (s *Store) Has(path string) bool {
	st, _ := host.Machine.Find(s.Mirror(path))
	return st != nil
}

// Names lists the store's part of a folder, as far as that can be read.
func (s *Store) Names(folder string) []string {
	names, _ := list(s.Mirror(folder))
	return names
}

func list(path string) (names []string, err error) {
	entries, err := host.Machine.List(path, -1)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// MakeFolder gives one of the host's folders a mirror, so that names can be made in that.
func (s *Store) MakeFolder(folder string) error {
	if st, _ := host.Machine.Find(s.Mirror(folder)); st.IsDir() {
		return nil
	}
	return s.locked(func() error {
		dir, err := s.openFolder(folder)
		if err == nil {
			unix.Close(dir)
		}
		return err
	})
}

// openFolder makes a folder's mirror if need be, and sets aside a file or link that is in its way.
func (s *Store) openFolder(folder string) (int, error) {
	fd, err := host.Machine.Open(s.Mirror(folder), asFolder)
	if _, rest := s.split(folder); err == nil || rest == "" {
		return fd, err
	}
	above, name := host.Split(folder)
	parent, err := s.openFolder(above)
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	var there host.Info
	if there.Read(parent, name, 0) == nil && !there.IsDir() {
		if err := s.setAside(parent, folder, "it is a folder on the host"); err != nil {
			return -1, err
		}
	}
	hosts, _ := host.Machine.Find(folder)
	mode := uint32(0o700)
	if hosts.IsDir() {
		mode |= hosts.Mode & 0o777
	}
	if err := unix.Mkdirat(parent, name, mode); err != nil && !errors.Is(err, unix.EEXIST) {
		return -1, err
	}
	if hosts.IsDir() {
		if err := s.putClaim(folder, merged); err != nil {
			return -1, err
		}
	}
	return host.Beneath(parent, name, asFolder, 0)
}

// setAside moves the store's version of a path out of its folder dir, and tells the person where to.
func (s *Store) setAside(dir int, path, why string) error {
	if err := os.MkdirAll(s.own(asideFolder), 0o700); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(s.own(asideFolder), time.Now().Format("2006-01-02-"))
	if err != nil {
		return err
	}
	name := filepath.Base(path)
	if err := unix.Renameat(dir, name, unix.AT_FDCWD, filepath.Join(folder, name)); err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	s.tell(fmt.Sprintf("The host's `%s` counts again, since %s. The sandbox's version is kept as `%s`.",
		escape.Text(path), escape.Text(why), escape.Text(filepath.Join(folder, name))))
	return nil
}

// whole has fill make a file or link at a temporary path, and then gives it a name in dir. The store is locked.
func (s *Store) whole(dir int, name string, fill func(temp string) error) error {
	temp := s.own(tempFolder, rand.Text())
	err := fill(temp)
	if err == nil {
		err = unix.Renameat(unix.AT_FDCWD, temp, dir, name)
	}
	if err != nil {
		_ = os.Remove(temp) // It may never have been made.
	}
	return err
}

// writeFile makes a new file, and returns once that is on the disk.
func writeFile(path string, content io.Reader, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}
