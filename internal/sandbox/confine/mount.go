package confine

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// MountKind says what is put at a path of the new root.
type MountKind int

// The kinds of mount.
const (
	MountNothing  MountKind = iota
	MountFiltered           // the same path of the FUSE connection
	MountNative             // the same path of the host, read-only
	MountDevice             // the host's device From
	MountSocket             // the host's socket From
	MountPrivate            // an empty tmpfs
	MountKept               // the folder From, which outlives the sandbox
	MountCache              // the same, in place of the connection's path
	MountProc               // the sandbox's own processes
	MountPts                // the sandbox's own terminals
	MountSealed             // what is there already, if anything, made read-only
	MountLink               // no mount, but a symlink to From
	MountText               // a read-only file that holds the text From
	MountFolder             // no mount, but an empty folder
)

// Mount is one step in building the new root.
type Mount struct {
	Kind MountKind
	Path string
	From string
}

// Attributes of mounts. A device or a socket works on a read-only mount, but its mode cannot be changed.
const (
	plainAttrs    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyAttrs = plainAttrs | unix.MOUNT_ATTR_RDONLY
	deviceAttrs   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC
)

// atimeAttrs returns the attributes that handle access times as the mount at path does.
func atimeAttrs(path string) (attrs int) {
	var volume unix.Statfs_t
	if unix.Statfs(path, &volume) != nil {
		return unix.MOUNT_ATTR_RELATIME
	}
	if volume.Flags&unix.ST_NODIRATIME != 0 {
		attrs = unix.MOUNT_ATTR_NODIRATIME
	}
	switch {
	case volume.Flags&unix.ST_NOATIME != 0:
		return attrs | unix.MOUNT_ATTR_NOATIME
	case volume.Flags&unix.ST_RELATIME != 0:
		return attrs | unix.MOUNT_ATTR_RELATIME
	}
	return attrs | unix.MOUNT_ATTR_STRICTATIME
}

// detachedTree is a descriptor of mounts that are attached nowhere yet.
type detachedTree int

// cloneTree copies the mounts at and below path, and sets attrs on every one.
// Plans hold canonical paths, so a symlink in path was put there since, and is refused.
func cloneTree(path string, attrs uint64) (detachedTree, error) {
	at, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return 0, err
	}
	defer unix.Close(at)
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	fd, err := unix.OpenTree(at, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|whole)
	if err != nil {
		return 0, err
	}
	if err := unix.MountSetattr(fd, "", whole, &unix.MountAttr{Attr_set: attrs}); err != nil {
		unix.Close(fd)
		return 0, err
	}
	return detachedTree(fd), nil
}

// newTree makes a fresh filesystem.
func newTree(fsType string, attrs int, options map[string]string) (detachedTree, error) {
	config, err := unix.Fsopen(fsType, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(config)
	for key, value := range options {
		if err := unix.FsconfigSetString(config, key, value); err != nil {
			return 0, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return 0, err
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, attrs)
	return detachedTree(fd), err
}

// attach mounts t at path, making the mount point if it is missing, and closes t.
func (t detachedTree) attach(path string) error {
	defer unix.Close(int(t))
	var stat unix.Stat_t
	if err := unix.Fstat(int(t), &stat); err != nil {
		return err
	}
	if err := makeMountPoint(path, stat.Mode&unix.S_IFMT == unix.S_IFDIR); err != nil {
		return err
	}
	return unix.MoveMount(int(t), "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func makeMountPoint(path string, isDir bool) error {
	if isDir {
		return os.MkdirAll(path, 0o755)
	}
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return unix.Mknod(path, unix.S_IFREG|0o644, 0)
}
