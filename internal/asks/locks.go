package asks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
)

// exclusively runs change while no other goroutine or process changes the park.
func (p *Park) exclusively(change func() error) error {
	deadline := time.Now().Add(host.Patience)
	p.mu.Lock()
	defer p.mu.Unlock()
	return dirs.Locked(p.root, deadline, change)
}

// occupy marks a folder as in use until the file is closed or the process ends.
// Any number may occupy it at once.
func occupy(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	f, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}); err != nil {
		f.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", folder, err)
	}
	return f, nil
}

// occupied takes no lock itself, so that one probe cannot fool another.
func occupied(folder string) (bool, error) {
	f, err := os.Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe)
	return err == nil && probe.Type != unix.F_UNLCK, err
}
