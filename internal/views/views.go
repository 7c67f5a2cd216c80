// Package views finds the denyfs mounts that paths lead into, and the daemons that serve them.
package views

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"

	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
)

// Table has the denyfs mounts of the mount table, live or dead, by mount point.
type Table map[string]*mountinfo.Info

// Mounted reads the mount table.
func Mounted() (Table, error) {
	mounts, err := host.ReadMounts()
	found := Table{}
	for _, mount := range mounts {
		if mount.FSType == "fuse.denyfs" {
			found[mount.Mountpoint] = mount
		} else {
			delete(found, mount.Mountpoint) // A later mount covers an earlier one.
		}
	}
	return found, err
}

// IsOwn reports whether this user mounted a view.
func IsOwn(view *mountinfo.Info) bool {
	return slices.Contains(strings.Split(view.VFSOptions, ","), fmt.Sprintf("user_id=%d", os.Getuid()))
}

// Location is where a path leads.
type Location struct {
	Path string          // absolute, and free of symlinks as far as View
	View *mountinfo.Info // the mount that Path is in, if any
	Rest string          // Path below that mount's root, as it was spelled
}

// IsMountpoint reports whether the path ends at a view's root.
func (l Location) IsMountpoint() bool { return l.View != nil && l.Path == l.View.Mountpoint }

// Locate follows path until it enters one of the views. It never looks inside a view, which
// may be dead or hung, and would audit the look. Names that do not exist are kept as they are.
func (t Table) Locate(path string) (Location, error) {
	absolute, err := Absolute(path)
	if err != nil {
		return Location{}, err
	}
	way, err := host.Walk("/", absolute, func(w host.Way) (target string, _ error) {
		if t[w.At] == nil {
			target, _ = os.Readlink(w.At)
		} else if filepath.IsLocal("./" + strings.Join(w.Rest, "/")) {
			return "", fs.SkipAll
		}
		return target, nil
	})
	if err != nil {
		return Location{}, &os.PathError{Op: "follow", Path: path, Err: err}
	}
	return Location{way.End(), t[way.At], strings.Join(way.Rest, "/")}, nil
}

// Locate is [Table.Locate] among the views that are mounted now.
func Locate(path string) (Location, error) {
	table, err := Mounted()
	if err != nil {
		return Location{}, err
	}
	return table.Locate(path)
}

// Absolute leaves ".." in a path. Unlike filepath.Abs it stats nothing, so it works in a dead mount.
func Absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	cwd, err := syscall.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the working directory: %w; cd to it again", err)
	}
	return host.Join(cwd, path), nil
}

// Daemons returns this user's running mounts and, if some did not answer, why.
// One that systemd or fstab started had no runtime folder, and listens in the state folder.
func Daemons(env host.Env) (mounts []control.Mount, silent error) {
	runtime, _ := dirs.RuntimePath(env)
	state, _ := dirs.StatePath(env)
	if runtime == state { // This shell has none, though the mount's may have had the usual one.
		runtime = fmt.Sprintf("/run/user/%d/denyfs", os.Geteuid())
	}
	for _, folder := range []string{runtime, state} {
		found, err := control.Mounts(folder)
		mounts = append(mounts, found...)
		if !errors.Is(err, os.ErrNotExist) {
			silent = errors.Join(silent, err)
		}
	}
	return mounts, silent
}

// DaemonOf returns the one of mounts that serves view.
func DaemonOf(view *mountinfo.Info, mounts []control.Mount) (control.Mount, error) {
	for _, mount := range mounts {
		if mount.Device == fmt.Sprintf("%d:%d", view.Major, view.Minor) {
			return mount, nil
		}
	}
	return control.Mount{}, fmt.Errorf("no daemon of yours answers for the mount on %s: it is dead, another user's, "+
		"or outside this sandbox, where .denyfs-refusals at its root explains each refusal", view.Mountpoint)
}
