package judge

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

const adviceOnMounts = "Try again once /proc can be read."

// A filesystem is known by its device number in the mount table. That is not
// always the number that stat gives: btrfs has one for each subvolume.
type filesystem struct{ major, minor int }

// A mountTable is what the judge knows of the host's mounts. It is immutable.
type mountTable struct {
	filesystems map[string]filesystem // by mount point
	// origins has, for each bind mount in the source, the other paths to what is mounted there.
	origins map[string][]string
	err     error
}

// readMounts brings the mount table up to date, and forgets what stood on the old one.
func (j *Judge) readMounts() *mountTable {
	j.readingMounts.Lock()
	defer j.readingMounts.Unlock()
	mounts, err := mountinfo.GetMounts(nil)
	table := newMountTable(j.options.Source, mounts)
	if err != nil {
		table.err = fmt.Errorf("the mount table cannot be read, so bind mounts cannot be checked (%w)", err)
		// Operations that have begun must not find the bind mounts gone.
		if old := j.mounts.Load(); old != nil {
			table.filesystems, table.origins = old.filesystems, old.origins
		}
	}
	if old := j.mounts.Swap(table); old != nil && !maps.EqualFunc(old.origins, table.origins, slices.Equal) {
		j.epoch.Store(nil)
		j.listeners.tellSoon()
	}
	return table
}

func newMountTable(source string, mounts []*mountinfo.Info) *mountTable {
	t := &mountTable{filesystems: map[string]filesystem{}, origins: map[string][]string{}}
	uppermost := map[string]*mountinfo.Info{}
	shared := map[filesystem][]*mountinfo.Info{}
	for _, m := range mounts {
		id := filesystem{m.Major, m.Minor}
		t.filesystems[m.Mountpoint], uppermost[m.Mountpoint] = id, m
		shared[id] = append(shared[id], m)
	}
	for point, m := range uppermost {
		if point == "/" || !host.Holds(source, point) {
			continue
		}
		for _, other := range shared[t.filesystems[point]] {
			if origin, ok := pathTo(m, other); ok && origin != point && !slices.Contains(t.origins[point], origin) {
				t.origins[point] = append(t.origins[point], origin)
			}
		}
	}
	return t
}

// pathTo finds the root of m inside another mount of the same filesystem.
func pathTo(m, other *mountinfo.Info) (string, bool) {
	if m.Root == "" || m.Root[0] != '/' { // A namespace file has a label for a root.
		return "", false
	}
	rest, ok := below(other.Root, m.Root)
	if rest == "" {
		return other.Mountpoint, ok
	}
	return join(other.Mountpoint, rest), ok
}

// holding returns the filesystem that a path is on.
func (t *mountTable) holding(path string) filesystem {
	for {
		if id, ok := t.filesystems[path]; ok || path == "/" {
			return id
		}
		path, _ = split(path)
	}
}

// bindsBelow reports whether a bind mount lies anywhere in a folder.
func (t *mountTable) bindsBelow(folder string) bool {
	for point := range t.origins {
		if host.Holds(folder, point) {
			return true
		}
	}
	return false
}

// mayBeMountPoint asks the kernel without waking the filesystem at path.
func mayBeMountPoint(path string) bool {
	var x unix.Statx_t
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_STATX_DONT_SYNC
	err := unix.Statx(unix.AT_FDCWD, path, flags, 0, &x)
	return err != nil && !absent(err) || x.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// watchMounts calls changed after each mount or unmount, until stop is called.
func watchMounts(changed func()) (stop func(), _ error) {
	// A plain descriptor: Go's own poller would use up the events of an os.File.
	table, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("the mount table cannot be watched; mount /proc: %w", err)
	}
	stopped, stopper, err := os.Pipe()
	if err != nil {
		unix.Close(table)
		return nil, err
	}
	go func() {
		defer stopped.Close()
		defer unix.Close(table)
		fds := []unix.PollFd{{Fd: int32(table), Events: unix.POLLPRI}, {Fd: int32(descriptor(stopped))}}
		for {
			if _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR) {
				continue
			}
			if fds[1].Revents != 0 {
				return
			}
			changed()
		}
	}()
	return func() { stopper.Close() }, nil
}
