package audit

import (
	"errors"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const rotatedSuffix = ".1"

// File appends whole lines to a private file that other processes may append
// to, rotate or move as well. It has one writer at a time.
type File struct {
	path     string
	rotateAt int64
	file     atomic.Pointer[os.File]
	created  bool
}

// OpenFile opens the file at path, creating it if need be. If rotateAt is not
// zero, a file that has reached that size is renamed to path.1.
func OpenFile(path string, rotateAt int64) (*File, error) {
	_, missing := os.Lstat(path)
	file, err := openToAppend(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, rotateAt: rotateAt, created: missing != nil}
	f.file.Store(file)
	return f, nil
}

func openToAppend(path string) (*os.File, error) {
	// Without O_NONBLOCK, opening a pipe that has no reader would wait for one.
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NONBLOCK|unix.O_NOCTTY, 0o600)
}

// Write appends all of lines or, to a regular file, none of them.
func (f *File) Write(lines []byte) (int, error) {
	size, err := f.lock()
	defer f.flock(unix.LOCK_UN) //nolint:errcheck // Fails only if there is no lock to release.
	if err != nil {
		return 0, err
	}
	n, err := f.file.Load().Write(lines)
	if err != nil && n > 0 {
		// Half a line would spoil the next one too.
		return 0, errors.Join(err, f.file.Load().Truncate(size))
	}
	return n, err
}

// lock locks the file that is at f.path now and has room, and returns its size.
func (f *File) lock() (size int64, err error) {
	for {
		if err := f.flock(unix.LOCK_EX); err != nil {
			return 0, err
		}
		held, err := f.file.Load().Stat()
		if err != nil {
			return 0, err
		}
		if named, err := os.Stat(f.path); err == nil && os.SameFile(held, named) {
			if f.rotateAt == 0 || held.Size() < f.rotateAt {
				return held.Size(), nil
			}
			if err := os.Rename(f.path, f.path+rotatedSuffix); err != nil {
				return 0, err
			}
		}
		next, err := openToAppend(f.path)
		if err != nil {
			return 0, err
		}
		_ = f.file.Swap(next).Close()
	}
}

func (f *File) flock(how int) error {
	conn, err := f.file.Load().SyscallConn()
	if err != nil {
		return err
	}
	var lockErr error
	err = conn.Control(func(fd uintptr) { lockErr = unix.Flock(int(fd), how) })
	return errors.Join(err, os.NewSyscallError("flock", lockErr))
}

// Discard removes the file if OpenFile created it and nothing has been written to it.
func (f *File) Discard() {
	if info, err := os.Lstat(f.path); err == nil && f.created && info.Size() == 0 {
		_ = os.Remove(f.path)
	}
}

// Close does not wait for a write that hangs on a lock or a disk.
func (f *File) Close() { go f.file.Load().Close() }
