package homeview

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// Canonical returns an absolute path with no link in it. Names that do not exist yet are kept as they are.
// The empty path stays empty.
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
