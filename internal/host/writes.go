package host

import (
	"time"

	"golang.org/x/sys/unix"
)

// This file has every change that denyfs makes to the source without a program's asking for it through the gate.

// Touch marks a file as just read, which moves its ctime, and sets its mtime unless that is zero.
// It is for a file whose edit git would otherwise miss, and for an index that git would otherwise distrust.
func (t *Tree) Touch(path string, mtime time.Time) error {
	fd, err := t.Open(path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_OMIT}}
	if !mtime.IsZero() {
		times[1] = unix.NsecToTimespec(mtime.UnixNano())
	}
	return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
}
