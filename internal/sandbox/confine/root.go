package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/mounting"
)

// The connection and the new root are first mounted over a folder that every
// machine has. Leaving the old root then lets go of the whole connection too.
const (
	stage     = "/dev"
	stageView = stage + "/view"
	stageNew  = stage + "/root"
)

// root is the sandbox's root, as init builds it.
type root struct {
	device int
	mounts []Mount
	trees  []detachedTree // what goes at each of mounts
	// covers has the filtered view of each native folder, in case it is needed later.
	covers map[string]detachedTree
}

// stageRoot does what can be done before the connection is served.
func stageRoot(mounts []Mount) (*root, error) {
	r := &root{mounts: mounts, trees: make([]detachedTree, len(mounts)), covers: map[string]detachedTree{}}
	var err error
	for i, m := range mounts {
		if r.trees[i], err = hostTree(m); err != nil {
			return nil, fmt.Errorf("cannot mount %s in the sandbox: %w", m.Path, err)
		}
	}
	// The kernel takes a device only from the user namespace that opened it.
	if r.device, err = unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0); err != nil {
		return nil, fmt.Errorf("cannot open /dev/fuse: %w\n%s", err, fuseAdvice)
	}
	for _, path := range []string{stage, stageNew} {
		empty, err := newTree("tmpfs", plainAttrs, map[string]string{"mode": "0755"})
		if err == nil {
			err = empty.attach(path)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot mount a new root: %w", err)
		}
	}
	for i, m := range mounts {
		if m.Kind != MountText {
			continue
		}
		if r.trees[i], err = textTree(fmt.Sprintf("%s/text-%d", stage, i), m.From); err != nil {
			return nil, fmt.Errorf("cannot make %s for the sandbox: %w", m.Path, err)
		}
	}
	if err := mountConnection(r.device); err != nil {
		return nil, fmt.Errorf("cannot mount FUSE in a user namespace: %w", err)
	}
	return r, nil
}

// hostTree makes m's tree, if it has one that is not part of the connection.
func hostTree(m Mount) (detachedTree, error) {
	switch m.Kind {
	case MountNative:
		return cloneTree(m.Path, readOnlyAttrs)
	case MountDevice:
		return cloneTree(m.From, deviceAttrs|unix.MOUNT_ATTR_RDONLY)
	case MountSocket:
		return cloneTree(m.From, readOnlyAttrs)
	case MountKept, MountCache:
		return cloneTree(m.From, plainAttrs)
	case MountPrivate:
		return newTree("tmpfs", plainAttrs, map[string]string{"mode": "1777"})
	case MountPts:
		return newTree("devpts", deviceAttrs, map[string]string{"mode": "0620", "ptmxmode": "0666"})
	case MountProc:
		// The kernel gives a new /proc only while the host's is in sight, and only with the same handling of access times.
		proc, err := newTree("proc", plainAttrs|unix.MOUNT_ATTR_NOEXEC|atimeAttrs("/proc"), nil)
		if errors.Is(err, unix.EPERM) {
			err = fmt.Errorf("%w\n%s", err, procAdvice)
		}
		return proc, err
	default:
		return 0, nil
	}
}

// textTree makes a file at a path of the stage, and returns a mount of it.
func textTree(path, text string) (detachedTree, error) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		return 0, err
	}
	return cloneTree(path, readOnlyAttrs)
}

func mountConnection(device int) error {
	if err := unix.Mkdir(stageView, 0o700); err != nil {
		return err
	}
	data := mounting.Data(device, os.Geteuid(), os.Getegid())
	return unix.Mount("denyfs", stageView, "fuse.denyfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, data)
}

// enter leaves the host's root for the new one, and fills it. In that order, no
// symlink on the way to a mount point can lead to the host.
func (r *root) enter() error {
	if err := r.cloneViews(); err != nil {
		return err
	}
	if err := pivot(); err != nil {
		return fmt.Errorf("cannot leave the host's root: %w", err)
	}
	for i, m := range r.mounts {
		if err := put(m, r.trees[i]); err != nil {
			return fmt.Errorf("cannot put %s in the sandbox: %w", m.Path, err)
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("cannot make the sandbox's root read-only: %w", err)
	}
	return nil
}

// cloneViews takes from the connection the subtrees that the sandbox needs.
// None is mounted read-only: the judge refuses writes, and so can explain them.
func (r *root) cloneViews() error {
	for i, m := range r.mounts {
		if m.Kind != MountFiltered && m.Kind != MountNative && m.Kind != MountCache {
			continue
		}
		view, err := cloneTree(stageView+m.Path, plainAttrs)
		if m.Kind == MountFiltered && errors.Is(err, unix.ENOENT) {
			r.mounts[i].Kind = MountNothing // A row denies all of it.
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot show %s: %w", m.Path, err)
		}
		if m.Kind == MountFiltered {
			r.trees[i] = view
		} else {
			r.covers[m.Path] = view
		}
	}
	return nil
}

func pivot() error {
	if err := unix.Chdir(stageNew); err != nil {
		return err
	}
	// This stacks the old root on the new one, so it needs no folder to be put in.
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Chdir("/")
}

func put(m Mount, t detachedTree) error {
	switch m.Kind {
	case MountNothing:
		return nil
	case MountFolder:
		return os.MkdirAll(m.Path, 0o700)
	case MountLink:
		if err := os.MkdirAll(filepath.Dir(m.Path), 0o755); err != nil {
			return err
		}
		return os.Symlink(m.From, m.Path)
	case MountSealed:
		sealed, err := cloneTree(m.Path, readOnlyAttrs)
		if errors.Is(err, unix.ENOENT) {
			return nil
		} else if err != nil {
			return err
		}
		return sealed.attach(m.Path)
	default:
		return t.attach(m.Path)
	}
}

// filter covers a native folder with its filtered view.
func (r *root) filter(folder string) error {
	cover, native := r.covers[folder]
	if !native {
		return nil
	}
	delete(r.covers, folder)
	if err := cover.attach(folder); err != nil {
		return fmt.Errorf("the command was ended, because %s must now be filtered and cannot be: %w", folder, err)
	}
	return nil
}
