package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/internal/host"
)

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

type link struct{ path, target string }

// lead is where a path leads on the host.
type lead struct {
	// path has its links followed, and whatever does not exist appended.
	path string
	// found is the longest beginning of path that exists, and mode is its type.
	found string
	mode  fs.FileMode
	links []link
}

func (l lead) exists() bool { return l.found == l.path }
func (l lead) isDir() bool  { return l.exists() && l.mode.IsDir() }

// resolver follows paths, and looks each name up once.
type resolver map[string]entry

type entry struct {
	exists bool
	mode   fs.FileMode
	target string
	// changed is the ctime in nanoseconds, which no command can set.
	changed int64
}

func (r resolver) look(path string) entry {
	e, known := r[path]
	if known {
		return e
	}
	if info, err := os.Lstat(path); err == nil {
		e = entry{exists: true, mode: info.Mode().Type(), changed: info.Sys().(*syscall.Stat_t).Ctim.Nano()}
		if e.mode == fs.ModeSymlink {
			e.target, err = os.Readlink(path)
			e.exists = err == nil
		}
	}
	r[path] = e
	return e
}

// follow resolves an absolute path. It fails on a loop, and where the path cannot come to exist.
func (r resolver) follow(path string) (l lead, ok bool) {
	l.found, l.mode = "/", fs.ModeDir
	rest := strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(l.found, rest[0])
		e := r.look(next)
		switch {
		case !l.mode.IsDir(), len(l.links) > maxLinks:
			return lead{}, false
		case !e.exists:
			l.path = filepath.Join(next, filepath.Join(rest[1:]...))
			return l, !slices.Contains(rest, "..")
		case e.mode == fs.ModeSymlink:
			l.links = append(l.links, link{next, e.target})
			if filepath.IsAbs(e.target) {
				l.found = "/"
			}
			rest = append(strings.Split(e.target, "/"), rest[1:]...)
		default:
			l.found, l.mode, rest = next, e.mode, rest[1:]
		}
	}
	l.path = l.found
	return l, true
}

// anyHolds reports whether a clean path is at or below one of the folders.
func anyHolds(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return host.Holds(folder, path) })
}

// holdsAny reports whether one of the clean paths is at or below a folder.
func holdsAny(folder string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return host.Holds(folder, path) })
}
