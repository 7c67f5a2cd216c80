package fs

import (
	"maps"
	"os"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// mountTable follows the mounts under the source.
type mountTable struct {
	fd     int
	prefix string
	mounts map[mountEntry]bool
}

type mountEntry struct {
	id, major, minor int
	root, point      string
}

func openMountTable(source string) (*mountTable, error) {
	const path = "/proc/self/mountinfo"
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	m := &mountTable{fd: fd, prefix: strings.TrimSuffix(source, "/") + "/"}
	m.changed(nil)
	return m, nil
}

// pollFD is ready after any mount or unmount.
func (m *mountTable) pollFD() unix.PollFd { return unix.PollFd{Fd: int32(m.fd), Events: unix.POLLPRI} }

// changed reports whether the mounts under the source may differ from last time, and calls gone for those that have left.
func (m *mountTable) changed(gone func(id uint64)) bool {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return true
	}
	before := m.mounts
	m.mounts = map[mountEntry]bool{}
	for _, mount := range table {
		if strings.HasPrefix(mount.Mountpoint, m.prefix) {
			m.mounts[mountEntry{mount.ID, mount.Major, mount.Minor, mount.Root, mount.Mountpoint}] = true
		}
	}
	for mount := range before {
		if !m.mounts[mount] {
			gone(uint64(mount.id))
		}
	}
	return !maps.Equal(before, m.mounts)
}

func (m *mountTable) close() { closeFD(m.fd) }
