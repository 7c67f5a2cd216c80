package homeview

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/moby/sys/mountinfo"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Entry is what an identity lookup finds at a path.
type Entry struct {
	// Folder is the identity of a folder, and zero for anything else.
	Folder tables.Identity
	// Target is the text of a symlink, and empty for anything else.
	Target string
}

// System is all that placing asks of the machine. Its calls may fail or hang.
// A nil field means the real thing.
type System struct {
	// Look is the identity lookup. It does not follow a final symlink.
	Look func(path string) (Entry, error)
	// List returns a folder's entries, but no more than limit.
	List func(path string, limit int) ([]fs.DirEntry, error)
	// Mounts returns a text that changes when the mounts at or above a path do. It must not hang.
	Mounts func(path string) string
	// Account returns the home of this process's account, or "" if there is no such account.
	Account func() (string, error)
}

func (s System) withDefaults() System {
	if s.Look == nil {
		s.Look = look
	}
	if s.List == nil {
		s.List = list
	}
	if s.Mounts == nil {
		s.Mounts = mountsAbove
	}
	if s.Account == nil {
		s.Account = accountHome
	}
	return s
}

// withLink returns a System in which the path at is a symlink to target.
func (s System) withLink(at, target string) System {
	look := s.Look
	s.Look = func(path string) (Entry, error) {
		if path == at {
			return Entry{Target: target}, nil
		}
		return look(path)
	}
	return s
}

func look(path string) (Entry, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return Entry{}, err
	case info.IsDir():
		stat := info.Sys().(*syscall.Stat_t)
		return Entry{Folder: tables.Identity{Dev: stat.Dev, Ino: stat.Ino}}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return Entry{Target: target}, err
	}
	return Entry{}, nil
}

func list(path string, limit int) ([]fs.DirEntry, error) {
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	entries, err := folder.ReadDir(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, errors.Join(err, folder.Close())
}

func mountsAbove(path string) string {
	// Without a mount table no change is seen, and a hung lookup is simply waited for.
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !host.Holds(m.Mountpoint, path), false })
	ids := make([]int, len(mounts))
	for i, m := range mounts {
		ids[i] = m.ID
	}
	return fmt.Sprint(ids)
}

func accountHome() (string, error) {
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err == nil {
		return account.HomeDir, nil
	}
	if errors.As(err, new(user.UnknownUserIdError)) || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return "", err
}

// isAbsent reports whether a failed lookup is an answer: nothing is there.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}
