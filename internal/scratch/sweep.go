package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// keptFor goes by ctime, since mv and tar give a new file an old mtime.
const keptFor = 10 * 24 * time.Hour

// sweep removes each entry of a folder in which nothing has changed since limit. What cannot be checked or removed stays.
func sweep(folder string, limit time.Time) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); allOlder(path, limit) {
			_ = RemoveTree(path)
		}
	}
}

// sweepSpares passes over a young slot, whose maker may be about to lock it.
func sweepSpares(projectDir string, limit time.Time) {
	entries, _ := os.ReadDir(projectDir)
	for _, entry := range entries {
		slot := filepath.Join(projectDir, entry.Name())
		if !strings.HasPrefix(entry.Name(), sparePrefix) || !older(slot, limit) {
			continue
		}
		if spare, err := open(slot); err == nil {
			spare.close(limit)
		}
	}
}

func older(path string, limit time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && time.Unix(stat.Ctim.Unix()).Before(limit)
}

// allOlder opens up an old folder that it cannot look into. That changes it, so it goes a period later.
func allOlder(top string, limit time.Time) bool {
	old := true
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !older(path, limit) {
			old = false
			return fs.SkipAll
		}
		if entry.IsDir() && unix.Access(path, unix.R_OK|unix.X_OK) != nil {
			old = false
			_ = openUp(path)
		}
		return nil
	})
	return old
}

// RemoveTree follows no link, and copes with read-only folders, such as those of Go's module cache.
func RemoveTree(top string) error {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = openUp(path)
		}
		return nil
	})
	return os.RemoveAll(top)
}

// openUp gives the owner every right to a folder. It leaves anything else alone.
func openUp(path string) error {
	info, err := os.Lstat(path)
	if err != nil || !info.IsDir() || info.Mode()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(path, info.Mode()|0o700)
}
