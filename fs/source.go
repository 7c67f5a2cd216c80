package fs

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// source is the folder being shown. Nothing in this package reaches the disk but through its root.
type source struct {
	root     int
	rootInfo info
	prefix   int // the length of the source's own path in the paths under it
	// stacked is set on overlayfs, which uses up one of the kernel's levels of stacking.
	stacked bool
	// device is the one whose inode numbers are shown as they are.
	device uint64

	mu      sync.Mutex
	volumes map[uint64]*volume
	devices map[uint64]uint64
}

func openSource(path, project string) (*source, error) {
	root, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	s := &source{root: root, prefix: len(strings.TrimSuffix(path, "/")) + 1, devices: map[uint64]uint64{}}
	var (
		kind  unix.Statfs_t
		shown unix.Stat_t
	)
	if err := errors.Join(s.rootInfo.stat(root, "", 0), unix.Fstatfs(root, &kind), unix.Stat(project, &shown)); err != nil {
		s.close()
		return nil, err
	}
	s.device, s.stacked = shown.Dev, kind.Type == unix.OVERLAYFS_SUPER_MAGIC
	s.rootInfo.volume = s.volume(s.rootInfo.mountID)
	s.rootInfo.volume.classify(&kind)
	return s, nil
}

func (s *source) close() { closeFD(s.root) }

// open opens an absolute path at or under the source, and fills in i.
func (s *source) open(i *info, expected *volume, path string, flags int) (int, error) {
	if len(path) <= s.prefix {
		return s.reach(i, expected, s.root, ".", flags)
	}
	return s.reach(i, expected, s.root, path[s.prefix:], flags)
}

// beneath opens path under the folder dir, and fails if any part of the way is a symlink.
// With O_PATH, a symlink at the end is itself opened.
func beneath(dir int, path string, flags int) (int, error) {
	if path == "." && flags == unix.O_PATH { // A lookup would need the right to search dir, which chmod does not.
		return unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	}
	if len(path) >= unix.PathMax {
		cut := strings.LastIndexByte(path[:unix.PathMax], '/')
		if cut < 0 {
			return -1, unix.ENAMETOOLONG
		}
		step, err := beneath(dir, path[:cut], unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return -1, err
		}
		defer closeFD(step)
		return beneath(step, path[cut+1:], flags)
	}
	return openBeneath(dir, path, flags, 0)
}

func openBeneath(dir int, path string, flags int, mode uint32) (fd int, err error) {
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	err = uninterrupted(func() error {
		fd, err = unix.Openat2(dir, path, &how)
		return err
	})
	return fd, err
}

// reopen opens the very file that fd holds, whatever has become of its name.
func reopen(fd, flags int) (fresh int, err error) {
	err = uninterrupted(func() error {
		fresh, err = unix.Open(procPath(fd), flags|unix.O_CLOEXEC, 0)
		return err
	})
	return fresh, err
}

// procPath names a descriptor's file for the calls that take no descriptor.
func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// closeFD closes a descriptor whose close can lose nothing.
func closeFD(fd int) { _ = unix.Close(fd) }

// uninterrupted repeats a call that one of the Go runtime's own signals cut short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// inodeNumber keeps apart the files of the several devices that one mount may show, or diff and cp would take
// two files for one. It leaves the low 32 bits, which git compares, and stays under 2^53 for JavaScript.
func (s *source) inodeNumber(id tables.Identity) uint64 {
	if id.Dev == s.device {
		return id.Ino
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.devices[id.Dev] == 0 {
		s.devices[id.Dev] = uint64(len(s.devices) + 1)
	}
	return id.Ino ^ s.devices[id.Dev]<<42
}

func (s *source) volume(mountID uint64) *volume {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.volumes[mountID] == nil {
		if s.volumes == nil {
			s.volumes = map[uint64]*volume{}
		}
		s.volumes[mountID] = &volume{id: mountID}
	}
	return s.volumes[mountID]
}

// forgetVolume is called when a mount goes, because the kernel reuses its id.
func (s *source) forgetVolume(mountID uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.volumes, mountID)
}

// statEntry finds what is at name in the folder dir, which lies on the volume home.
// It is bounded in time even if name is the mount point of something that hangs.
func (s *source) statEntry(i *info, home *volume, dir int, name string) error {
	if home.local.Load() {
		// A mount point answers this from the kernel's memory, and a local disk has nothing to sync.
		if err := i.stat(dir, name, unix.AT_STATX_DONT_SYNC); err != nil {
			return err
		}
		if i.volume = home; i.mountID != home.id {
			i.volume = s.volume(i.mountID)
		}
		if i.volume.local.Load() {
			return nil
		}
		home = i.volume
	}
	fd, err := s.reach(i, home, dir, name, unix.O_PATH)
	if err == nil {
		closeFD(fd)
	}
	return err
}

// reach opens path under dir and fills in i, within the time limit of the volume that it is expected on.
func (s *source) reach(i *info, expected *volume, dir int, path string, flags int) (int, error) {
	if expected.local.Load() {
		return s.openAndStat(i, expected, dir, path, flags)
	}
	// The lookup may outlive this call, so it gets a descriptor of its own.
	own, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	found := new(info)
	fd, err := expected.bounded(func() (int, error) { return s.openAndStat(found, expected, own, path, flags) }, func() { closeFD(own) })
	if err == nil {
		*i = *found
	}
	return fd, err
}

func (s *source) openAndStat(i *info, expected *volume, dir int, path string, flags int) (int, error) {
	fd, err := beneath(dir, path, flags)
	if err != nil {
		return -1, err
	}
	if err = i.stat(fd, "", 0); err == nil {
		if i.volume = expected; i.mountID != expected.id {
			i.volume = s.volume(i.mountID)
		}
		err = i.volume.identify(fd)
	}
	if err != nil {
		closeFD(fd)
		return -1, err
	}
	return fd, nil
}
