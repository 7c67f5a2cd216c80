package host

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// MountTable is this process's, with a later mount after one that it covers.
type MountTable []*mountinfo.Info

// ReadMounts reads the mount table as it is now.
func ReadMounts() (MountTable, error) {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("the mount table cannot be read: %w", err)
	}
	return table, nil
}

// Holding returns the uppermost of the innermost mounts that hold a canonical path, or nil.
func (t MountTable) Holding(path string) (holder *mountinfo.Info) {
	for _, m := range t {
		if Holds(m.Mountpoint, path) && (holder == nil || len(m.Mountpoint) >= len(holder.Mountpoint)) {
			holder = m
		}
	}
	return holder
}

// Below returns the mounts inside a folder.
func (t MountTable) Below(folder string) MountTable {
	return slices.DeleteFunc(slices.Clone(t), func(m *mountinfo.Info) bool { return m.Mountpoint == folder || !Holds(folder, m.Mountpoint) })
}

// Aliases returns the other paths that bind mounts give to a canonical path, and those that they give to parts of it.
func (t MountTable) Aliases(of string) (whole, parts []string) {
	holder := t.Holding(of)
	if holder == nil || !path.IsAbs(holder.Root) { // A namespace file has a label for a root.
		return nil, nil
	}
	rest, _ := Below(holder.Mountpoint, of)
	inner := path.Join(holder.Root, rest)
	for _, m := range t {
		if m == holder || m.Major != holder.Major || m.Minor != holder.Minor {
			continue
		}
		if rest, ok := Below(m.Root, inner); ok {
			whole = append(whole, path.Join(m.Mountpoint, rest))
		} else if Holds(inner, m.Root) {
			parts = append(parts, m.Mountpoint)
		}
	}
	return whole, parts
}

// MayBeMountPoint asks the kernel without waking the filesystem at path.
func MayBeMountPoint(path string) bool {
	var x unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, 0, &x)
	return err != nil && !Absent(err) || x.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// mountWatch is one for the process, however many mounts it serves, and lasts as long.
var mountWatch struct {
	sync.Mutex
	listeners map[*func(MountTable, error)]bool
}

// WatchMounts calls changed with the table after each mount or unmount, until stop is called.
// Call it before the first reading, so that no mount falls between the two.
func WatchMounts(changed func(MountTable, error)) (stop func(), _ error) {
	mountWatch.Lock()
	defer mountWatch.Unlock()
	if mountWatch.listeners == nil {
		// A plain descriptor: Go's own poller would use up the events of an os.File.
		fd, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("the mount table cannot be watched; mount /proc: %w", err)
		}
		mountWatch.listeners = map[*func(MountTable, error)]bool{}
		go followMounts(fd)
	}
	mountWatch.listeners[&changed] = true
	return func() {
		mountWatch.Lock()
		defer mountWatch.Unlock()
		delete(mountWatch.listeners, &changed)
	}, nil
}

func followMounts(fd int) {
	for {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}, -1); ready < 1 {
			continue
		}
		table, err := ReadMounts()
		mountWatch.Lock()
		listeners := slices.Collect(maps.Keys(mountWatch.listeners))
		mountWatch.Unlock()
		for _, changed := range listeners {
			(*changed)(table, err)
		}
	}
}
