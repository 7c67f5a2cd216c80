// Package scratch keeps what a project's runs leave in /tmp.
//
// A project's folder has the slot "tmp", and a slot "tmp-N" for each run that found it taken. A run locks its slot.
// The command sees only the slot's "files", so it can reach neither the lock nor the list of mount points.
// The files are touched only under the lock and while no command runs, so no link can appear between a check and its use.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/internal/dirs"
)

const (
	usualSlot   = "tmp"
	sparePrefix = "tmp-"
)

// Folder is a /tmp that this process has to itself.
type Folder struct {
	// Path is where its files lie on the host.
	Path string

	slot *os.File
}

// Take returns the /tmp in a project's canonical folder, or a new one if another run has that.
func Take(projectDir string) (*Folder, error) {
	slot := filepath.Join(projectDir, usualSlot)
	if err := os.MkdirAll(slot, 0o700); err != nil {
		return nil, err
	}
	f, err := open(slot)
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return f, err
	}
	if slot, err = os.MkdirTemp(projectDir, sparePrefix); err != nil {
		return nil, err
	}
	return open(slot)
}

// open locks a slot, and undoes what its last run did to the folder itself, which may have been killed.
func open(slot string) (*Folder, error) {
	lock, err := dirs.Lock(slot, time.Time{})
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: filepath.Join(slot, "files"), slot: lock}
	err = os.MkdirAll(f.Path, 0o700)
	if err == nil {
		err = f.reset()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return f, nil
}

func (f *Folder) reset() error {
	if err := os.Chmod(f.Path, os.ModeSticky|0o777); err != nil {
		return err
	}
	return f.removePoints()
}

// Release tidies up once the command has ended. It reports whether files are left where no later run will show them.
func (f *Folder) Release(now time.Time) (stranded bool) {
	limit := now.Add(-keptFor)
	_ = f.reset() // The next run tries again, and reports it.
	stranded = f.close(limit)
	sweepSpares(filepath.Dir(f.slot.Name()), limit)
	return stranded
}

// close removes what has not changed since limit, and a spare slot that is then empty. It reports whether a spare one stays.
func (f *Folder) close(limit time.Time) bool {
	defer f.slot.Close()
	sweep(f.Path, limit)
	if filepath.Base(f.slot.Name()) == usualSlot {
		return false
	}
	if err := os.Remove(f.Path); err != nil {
		return true
	}
	_ = os.Remove(f.slot.Name()) // A later sweep tries again.
	return false
}
