package dirs

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Lock takes a folder for this process alone, until it is closed. It gives up at the deadline, since the holder may have been stopped.
func Lock(folder *os.File, deadline time.Time) error {
	for {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}
