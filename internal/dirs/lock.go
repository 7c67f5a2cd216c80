package dirs

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Lock takes a folder for this process alone, until it is closed. It gives up at the deadline, since the holder may have been stopped.
func Lock(path string, deadline time.Time) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return folder, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline) {
			return nil, errors.Join(err, folder.Close())
		}
		time.Sleep(time.Millisecond)
	}
}
