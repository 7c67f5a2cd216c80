package homeview

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"strconv"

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
		s.List = host.Machine.List
	}
	if s.Mounts == nil {
		s.Mounts = mountsAbove
	}
	if s.Account == nil {
		s.Account = accountHome
	}
	return s
}

func look(path string) (Entry, error) {
	st, target, err := host.Look(path)
	if st.IsDir() {
		return Entry{Folder: st.Identity}, nil
	}
	return Entry{Target: target}, err
}

func mountsAbove(path string) (ids string) {
	table, _ := host.ReadMounts() // Without one no change is seen, and a hung lookup is simply waited for.
	for _, m := range table {
		if host.Holds(m.Mountpoint, path) {
			ids += strconv.Itoa(m.ID) + " "
		}
	}
	return ids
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
