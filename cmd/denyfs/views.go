package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"

	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
)

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

// views are the denyfs mounts in the mount table, live or dead, by mount point.
type views map[string]*mountinfo.Info

func mountedViews() (views, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("reading the mount table: %w", err)
	}
	found := views{}
	for _, mount := range mounts {
		if mount.FSType == "fuse.denyfs" {
			found[mount.Mountpoint] = mount
		} else {
			delete(found, mount.Mountpoint) // A later mount covers an earlier one.
		}
	}
	return found, nil
}

// location is where a path leads.
type location struct {
	path string          // absolute, and free of symlinks as far as view
	view *mountinfo.Info // the mount that path is in, if any
	rest string          // path below that mount's root, as it was spelled
}

func (l location) isMountpoint() bool { return l.view != nil && l.path == l.view.Mountpoint }

// locate follows path until it enters one of the views. It never looks inside
// a view, which may be dead or hung, and would audit the look. Names that do not
// exist are kept as they are.
func locate(path string, among views) (location, error) {
	ahead, err := segments(path)
	if err != nil {
		return location{}, err
	}
	here, links := "/", 0
	for {
		rest := strings.Join(ahead, "/")
		if view := among[here]; view != nil && (rest == "" || filepath.IsLocal(rest)) {
			return location{filepath.Join(here, rest), view, rest}, nil
		}
		if len(ahead) == 0 {
			return location{path: here}, nil
		}
		parent := here
		here, ahead = filepath.Join(here, ahead[0]), ahead[1:]
		if among[here] != nil {
			continue
		}
		target, err := os.Readlink(here)
		if err != nil {
			continue
		}
		if links++; links > maxLinks {
			return location{}, &os.PathError{Op: "follow", Path: path, Err: syscall.ELOOP}
		}
		if here = parent; filepath.IsAbs(target) {
			here = "/"
		}
		ahead = append(splitNames(target), ahead...)
	}
}

func locateInViews(path string) (location, error) {
	views, err := mountedViews()
	if err != nil {
		return location{}, err
	}
	return locate(path, views)
}

// segments returns the names from the filesystem root down to path, ".." included.
func segments(path string) ([]string, error) {
	if filepath.IsAbs(path) {
		return splitNames(path), nil
	}
	// Unlike os.Getwd this stats nothing, so it works in a dead mount.
	cwd, err := syscall.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the working directory: %w; cd to it again", err)
	}
	return splitNames(cwd + "/" + path), nil
}

func splitNames(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

func deviceOf(view *mountinfo.Info) string { return fmt.Sprintf("%d:%d", view.Major, view.Minor) }

// liveMounts returns this user's running mounts and, if some did not answer, why.
// One that systemd or fstab started had no runtime folder, and listens in the state folder.
func liveMounts() (mounts []control.Mount, silent error) {
	runtime, _ := dirs.RuntimePath()
	state, _ := dirs.StatePath()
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

// daemonOf returns the one of mounts that serves view.
func daemonOf(view *mountinfo.Info, mounts []control.Mount) (control.Mount, error) {
	for _, mount := range mounts {
		if mount.Device == deviceOf(view) {
			return mount, nil
		}
	}
	return control.Mount{}, fmt.Errorf("no daemon of yours answers for the mount on %s: it is dead, another user's, "+
		"or outside this sandbox, where .denyfs-refusals at its root explains each refusal", view.Mountpoint)
}
