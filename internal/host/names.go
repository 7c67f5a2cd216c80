package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// The functions here say where a name leads on the machine. They go by the name and not by a [Tree].

// Look describes what is at an absolute path, and returns its text if it is a symlink.
func Look(path string) (st *tables.Stat, target string, err error) {
	st, err = statAt(unix.AT_FDCWD, path)
	if st.IsSymlink() {
		target, err = os.Readlink(path)
	}
	return st, target, err
}

// Canonical returns an absolute path with no link in it. Names that do not exist yet are kept as they are.
// The empty path stays empty. A relative one starts at the working directory, so it is for where a configuration comes in.
func Canonical(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if !filepath.IsAbs(path) {
		here, err := filepath.Abs(".")
		if err != nil {
			return "", err
		}
		path = here + "/" + path // Join would take ".." by its spelling.
	}
	resolved, err := filepath.EvalSymlinks(path)
	if clean := filepath.Clean(path); errors.Is(err, fs.ErrNotExist) && clean != "/" {
		resolved, err = Canonical(filepath.Dir(clean))
		resolved = filepath.Join(resolved, filepath.Base(clean))
	}
	return resolved, err
}

// ReadByName reads a whole regular file of at most limit bytes, through any links.
func ReadByName(path string, limit int64) ([]byte, error) {
	canonical, err := Canonical(path)
	if err != nil {
		return nil, err
	}
	return Machine.ReadFile(canonical, limit)
}

// Machine is the tree that reaches every file by its name.
var Machine *Tree
