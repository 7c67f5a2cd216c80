package fs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// Mounted is one denyfs mount, live or dead.
type Mounted struct{ Source, Point string }

// Mounts lists the denyfs mounts in this process's mount table.
func Mounts() ([]Mounted, error) {
	table, err := readMounts(func(m *mountinfo.Info) bool { return m.FSType == fsType })
	if err != nil {
		return nil, err
	}
	mounts := make([]Mounted, len(table))
	for i, m := range table {
		mounts[i] = Mounted{Source: m.Source, Point: m.Mountpoint}
	}
	return mounts, nil
}

// Unmount detaches the denyfs mount at point, live or dead, busy or not.
func Unmount(point string) error {
	point, top, err := findOurs(point)
	if err != nil {
		return err
	}
	if top == nil {
		return fmt.Errorf("there is no denyfs mount at %q; `denyfs status` lists the live ones", point)
	}
	return detach(top)
}

// ClearDead detaches the denyfs mount at point if its server has died, and otherwise does nothing.
func ClearDead(point string) error {
	point, top, err := findOurs(point)
	if err != nil || top == nil {
		return err
	}
	// stat may still be answered from the kernel's cache. statfs never is.
	answer := make(chan error, 1)
	go func() { answer <- unix.Statfs(point, new(unix.Statfs_t)) }()
	select {
	case err := <-answer:
		if errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED) {
			return detach(top)
		}
	case <-time.After(host.Patience):
	}
	return nil
}

// findOurs returns point's canonical spelling, and the topmost mount there if that is a denyfs mount.
func findOurs(point string) (string, *mountinfo.Info, error) {
	point, err := canonicalPoint(point)
	if err != nil {
		return "", nil, err
	}
	top, err := topmost(point)
	return point, top, err
}

// topmost returns the topmost mount at a canonical point, or nil if that is not a denyfs mount.
func topmost(point string) (top *mountinfo.Info, _ error) {
	stack, err := readMounts(func(m *mountinfo.Info) bool { return m.Mountpoint == point })
	if len(stack) > 0 && stack[len(stack)-1].FSType == fsType {
		top = stack[len(stack)-1]
	}
	return top, err
}

func readMounts(keep func(*mountinfo.Info) bool) ([]*mountinfo.Info, error) {
	kept, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !keep(m), false })
	if err != nil {
		return nil, fmt.Errorf("cannot read the mount table: %w", err)
	}
	return kept, nil
}

// canonicalPoint resolves the links in point without a stat of point itself, which a dead or hung mount would not answer.
func canonicalPoint(point string) (string, error) {
	fd, err := unix.Open(point, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return filepath.Abs(point)
	}
	defer closeFD(fd)
	return os.Readlink(host.ProcPath(fd))
}

// detachIfStill detaches ours, wherever it has been moved to, unless somebody else has.
// A busy mount lives on after that, and another may have its place.
func detachIfStill(ours *mountinfo.Info) error {
	if ours == nil {
		return nil
	}
	found, err := readMounts(func(m *mountinfo.Info) bool { return m.ID == ours.ID && m.Major == ours.Major && m.Minor == ours.Minor })
	if err != nil || len(found) == 0 {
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
	return detachIfStill(ours) // That was a bind of ours on itself.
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
