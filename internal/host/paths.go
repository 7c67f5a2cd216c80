package host

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The functions here take paths that are absolute and clean.

// Below returns the part of path under folder, which is empty for folder itself.
func Below(folder, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, folder)
	if !ok {
		return "", false
	}
	if rest == "" || folder == "/" {
		return rest, true
	}
	return strings.CutPrefix(rest, "/")
}

// Holds reports whether path is folder or lies below it.
func Holds(folder, path string) bool {
	_, ok := Below(folder, path)
	return ok
}

// AnyHolds reports whether path is at or below one of the folders.
func AnyHolds(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Holds(folder, path) })
}

// HoldsAny reports whether one of the paths is at or below folder.
func HoldsAny(folder string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Holds(folder, path) })
}

// Split is path.Dir and path.Base, without their cleaning.
func Split(path string) (folder, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 1)], path[slash+1:]
}

// Join is path.Join, without its cleaning.
func Join(folder, name string) string {
	if folder == "/" {
		return folder + name
	}
	return folder + "/" + name
}

// Absent reports whether a failed lookup is an answer: nothing is there.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENAMETOOLONG)
}

// From returns any path as it is meant in the folder dir, uncleaned. If either is empty, it returns path.
func From(dir, path string) string {
	if dir == "" || path == "" || path[0] == '/' {
		return path
	}
	return Join(dir, path)
}
