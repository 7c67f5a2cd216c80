package dirs

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/internal/host"
)

// Flock opens a folder and locks it as flock(2) does, until it is closed.
func Flock(path string, how int) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := host.Uninterrupted(func() error { return syscall.Flock(int(folder.Fd()), how) }); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), folder.Close())
	}
	return folder, nil
}

// Lock takes a folder for this process alone, until it is closed. It gives up at the deadline, since the holder may have been stopped.
func Lock(path string, deadline time.Time) (*os.File, error) {
	for ; ; time.Sleep(time.Millisecond) {
		folder, err := Flock(path, syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline) {
			return folder, err
		}
	}
}

// Locked does work under [Lock], in a folder that it makes if need be.
func Locked(path string, deadline time.Time, work func() error) error {
	if err := os.MkdirAll(path, private); err != nil {
		return err
	}
	lock, err := Lock(path, deadline)
	if err != nil {
		return fmt.Errorf("%w (is another denyfs stopped?)", err)
	}
	defer lock.Close()
	return work()
}
