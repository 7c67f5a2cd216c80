package fs

import (
	"cmp"
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// source is the folder being shown. Nothing in this package reaches it but from its root.
type source struct {
	root     int
	rootInfo info
	path     string
	// stores is the volume that a store is expected on: a local one, whichever it turns out to be.
	stores *volume
	// stacked is set on overlayfs, which uses up one of the kernel's levels of stacking.
	stacked bool
	// device is the one whose inode numbers are shown as they are.
	device uint64

	mu      sync.Mutex
	volumes map[uint64]*volume
	devices map[uint64]uint64
}

func openSource(path, project string) (*source, error) {
	root, err := host.Machine.Open(path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	s := &source{root: root, path: path, stores: new(volume), devices: map[uint64]uint64{}}
	s.stores.local.Store(true)
	var (
		kind  unix.Statfs_t
		shown unix.Stat_t
	)
	if err := errors.Join(s.rootInfo.Read(root, "", 0), unix.Fstatfs(root, &kind), unix.Stat(project, &shown)); err != nil {
		s.close()
		return nil, err
	}
	s.device, s.stacked = shown.Dev, kind.Type == unix.OVERLAYFS_SUPER_MAGIC
	s.rootInfo.volume = s.volume(s.rootInfo.MountID)
	s.rootInfo.volume.classify(&kind)
	return s, nil
}

func (s *source) close() { closeFD(s.root) }

// open opens an absolute path, under the source or in a store, and fills in i.
func (s *source) open(i *info, expected *volume, path string, flags int) (int, error) {
	if rest, inside := host.Below(s.path, path); inside {
		return s.reach(i, expected, s.root, cmp.Or(rest, "."), flags)
	}
	top, err := host.Machine.Open("/", unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer closeFD(top)
	return s.reach(i, expected, top, path[1:], flags)
}

// closeFD closes a descriptor whose close can lose nothing.
func closeFD(fd int) { _ = unix.Close(fd) }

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

func (s *source) shownInode(i *info) uint64 {
	if i.madeUp() {
		return i.Ino
	}
	return s.inodeNumber(i.Identity)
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
		if err := i.Read(dir, name, unix.AT_STATX_DONT_SYNC); err != nil {
			return err
		}
		if i.volume = home; i.MountID != home.id {
			i.volume = s.volume(i.MountID)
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
	own, err := host.Dup(dir)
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
	fd, err := host.Beneath(dir, path, flags, 0)
	if err != nil {
		return -1, err
	}
	if err = i.Read(fd, "", 0); err == nil {
		if i.volume = expected; i.MountID != expected.id {
			i.volume = s.volume(i.MountID)
		}
		err = i.volume.identify(fd)
	}
	if err != nil {
		closeFD(fd)
		return -1, err
	}
	return fd, nil
}
