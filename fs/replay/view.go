package replay

import (
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

var errNotTheView = errors.New("this is not the daemon's filesystem, or the daemon does not know this thread")

// view is the root of a connection whose daemon answers this thread without touching any disk. Only enter makes one.
type view struct{ root int }

// enter takes over root, and returns it as a view if the proof is there.
func enter(root int, proof Proof) (*view, error) {
	v := &view{root}
	var found host.Info
	err := v.at(proof.Name, unix.O_PATH|unix.O_DIRECTORY, func(fd int) error { return found.Read(fd, "", unix.AT_STATX_DONT_SYNC) })
	if err != nil || found.Ino != proof.Inode {
		unix.Close(root)
		return nil, errNotTheView
	}
	return v, nil
}

// unlock moves v from a read-only mount to a writable copy that is attached nowhere. Every other mount of the
// connection keeps its own read-only flag, and the daemon goes on refusing every change.
func (v *view) unlock() error {
	settings, err := unix.Fspick(v.root, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(settings)
	if err := errors.Join(unix.FsconfigSetFlag(settings, "rw"), unix.FsconfigReconfigure(settings)); err != nil {
		return err
	}
	clone, err := unix.OpenTree(v.root, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return err
	}
	unix.Close(v.root)
	v.root = clone
	return unix.MountSetattr(clone, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// at calls use with the file at a path. No link, no mount and no ".." can lead it out of the view.
func (v *view) at(name string, flags uint64, use func(fd int) error) error {
	fd, err := unix.Openat2(v.root, name, &unix.OpenHow{
		Flags:   flags | unix.O_NOFOLLOW | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

// in calls use with a path's folder and last segment.
func (v *view) in(name string, use func(dir int, entry string) error) error {
	return v.at(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY, func(dir int) error { return use(dir, path.Base(name)) })
}

func (v *view) call(order Order) error {
	nothing := func(int) error { return nil }
	switch order.Call {
	case Look:
		return v.at(order.Path, unix.O_PATH, nothing)
	case Warm:
		return v.at(order.Path, unix.O_RDONLY|unix.O_DIRECTORY, warm)
	case Create:
		return v.in(order.Path, func(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFREG, 0) })
	case CreateFolder:
		return v.in(order.Path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0) })
	case Delete:
		return v.in(order.Path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
	case DeleteFolder:
		return v.in(order.Path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
	case Move:
		return v.in(order.Path, func(dir int, name string) error {
			return v.in(order.To, func(newDir int, newName string) error { return unix.Renameat(dir, name, newDir, newName) })
		})
	case Modify: // The kernel takes a new mtime alone for a write.
		return v.touch(order.Path, unix.UTIME_OMIT)
	case Attrib:
		return v.touch(order.Path, unix.UTIME_NOW)
	case CloseWrite:
		return v.at(order.Path, unix.O_WRONLY|unix.O_NONBLOCK, nothing)
	default:
		return unix.EINVAL
	}
}

func (v *view) touch(name string, atime int64) error {
	return v.at(name, unix.O_PATH, func(fd int) error {
		return unix.UtimesNanoAt(fd, "", []unix.Timespec{{Nsec: atime}, {Nsec: unix.UTIME_NOW}}, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	})
}

// soughtNames are what search tools look for in every folder, mostly in vain.
var soughtNames = []string{".git", ".gitignore", ".ignore", ".rgignore"}

// warm has the kernel cache a folder's names, and the absence of soughtNames.
func warm(dir int) error {
	err := list(dir)
	for _, name := range soughtNames {
		_ = new(host.Info).Read(dir, name, unix.AT_STATX_DONT_SYNC)
	}
	return err
}

func list(dir int) (err error) {
	var entries [32 << 10]byte
	for size := 1; size > 0; {
		size, err = unix.Getdents(dir, entries[:])
	}
	return err
}
