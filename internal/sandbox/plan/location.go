package plan

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// location is where a path leads on the host.
type location struct {
	// path has its links followed, and whatever does not exist appended.
	path string
	// found is the longest beginning of path that exists.
	found string
	stat  *tables.Stat // nil if nothing is at path
	links []host.Link
}

func (l location) exists() bool { return l.stat != nil }

// lookups remembers what was at each path, so that it is looked up once.
type lookups map[string]lookup

type lookup struct {
	stat   *tables.Stat // nil if the lookup failed
	target string
}

func (known lookups) look(path string) lookup {
	if _, done := known[path]; !done {
		known[path] = lookup{}
		if stat, target, err := host.Look(path); err == nil {
			known[path] = lookup{stat, target}
		}
	}
	return known[path]
}

func (known lookups) exists(path string) bool { return known.look(path).stat != nil }

// locate resolves an absolute path. It fails on a loop, and where the path cannot come to exist.
func (known lookups) locate(path string) (location, bool) {
	way, err := host.Walk("/", path, func(w host.Way) (string, error) {
		found := known.look(w.At)
		switch {
		case found.stat == nil:
			return "", fs.ErrNotExist
		case found.target == "" && !found.stat.IsDir() && (len(w.Rest) > 0 || w.WantsFolder):
			return "", syscall.ENOTDIR
		}
		return found.target, nil
	})
	switch {
	case err == nil:
		return location{path: way.At, found: way.At, stat: known.look(way.At).stat, links: way.Links}, true
	case errors.Is(err, fs.ErrNotExist):
		return location{path: way.End(), found: filepath.Dir(way.At), links: way.Links}, !slices.Contains(way.Rest, "..")
	}
	return location{}, false
}
