package mounting

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// Unmount detaches the denyfs mount at a canonical point, live or dead, busy or not.
func Unmount(point string) error {
	top, err := topmost(point)
	if err != nil {
		return err
	}
	if top == nil {
		return fmt.Errorf("there is no denyfs mount at %q; `denyfs status` lists the live ones", point)
	}
	return detach(top)
}

// ClearDead detaches the denyfs mount at a canonical point if its server has died, and otherwise does nothing.
func ClearDead(point string) error {
	top, err := topmost(point)
	if err != nil || top == nil {
		return err
	}
	// stat may still be answered from the kernel's cache. statfs never is.
	_, err = host.Start(func() (any, error) { return nil, unix.Statfs(point, new(unix.Statfs_t)) }).Wait(context.Background(), host.Patience)
	if errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED) {
		return detach(top)
	}
	return nil
}

// topmost returns the topmost mount at a canonical point, or nil if that is not a denyfs mount.
func topmost(point string) (*mountinfo.Info, error) {
	table, err := host.ReadMounts()
	if top := table.Holding(point); top != nil && top.Mountpoint == point && top.FSType == fsType {
		return top, nil
	}
	return nil, err
}

// CanonicalPoint resolves the links in point without a stat of point itself, which a dead or hung mount would not answer.
func CanonicalPoint(point string) (string, error) {
	fd, err := unix.Open(point, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return filepath.Abs(point)
	}
	defer unix.Close(fd)
	return os.Readlink(host.ProcPath(fd))
}

// Detach unmounts m, wherever it has been moved to, unless somebody else has.
// A busy mount lives on after that, and another may have its place.
func (m *Mount) Detach() error {
	ours := m.entry
	if ours == nil {
		return nil
	}
	found, err := host.ReadMounts()
	found = slices.DeleteFunc(found, func(e *mountinfo.Info) bool { return e.ID != ours.ID || e.Major != ours.Major || e.Minor != ours.Minor })
	if len(found) == 0 {
		return err
	}
	top, err := topmost(found[0].Mountpoint)
	if err != nil {
		return err
	}
	if top == nil || top.Minor != ours.Minor {
		return fmt.Errorf("cannot unmount %q, as another mount covers it: unmount that one, then run `denyfs unmount` there", found[0].Mountpoint)
	}
	if err := detach(top); err != nil || top.ID == ours.ID {
		return err
	}
	return m.Detach() // That was a bind of ours on itself.
}

func detach(m *mountinfo.Info) error {
	var err error
	if os.Geteuid() == 0 {
		// MNT_FORCE also ends the connection, which a busy mount or a copy in a container would keep alive.
		// Root in a user namespace may not use it.
		err = unix.Unmount(m.Mountpoint, unix.MNT_DETACH|unix.MNT_FORCE|unix.UMOUNT_NOFOLLOW)
		if errors.Is(err, unix.EPERM) {
			err = unix.Unmount(m.Mountpoint, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		}
	} else {
		// A user can do that only where fusectl is mounted. It frees a killed server's thread that was waiting for a page.
		abort, abortErr := os.OpenFile(fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", m.Minor), os.O_WRONLY, 0)
		err = runHelper(exec.Command(fusermount, "-u", "-z", "--", m.Mountpoint))
		if abortErr == nil {
			defer abort.Close()
			if err == nil {
				_, _ = abort.WriteString("1")
			}
		}
	}
	if err != nil {
		return fmt.Errorf("cannot unmount %q: %w", m.Mountpoint, err)
	}
	return nil
}
