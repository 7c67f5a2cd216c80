package denyfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/fs/mounting"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/views"
)

// places are the canonical ends of a mount.
type places struct {
	source, mountpoint string
	// given is the source as it was spelled, made absolute.
	given string
	// missing are the folders of mountpoint that do not exist yet, innermost first.
	missing []string
}

// findPlaces checks SRC and MNT. All that it changes is to clear a dead mount from MNT.
func (c *Config) findPlaces() (p places, err error) {
	if c.Project == "" || c.Mountpoint == "" {
		return p, errors.New("a mount needs both its ends: set Config.Project and Config.Mountpoint")
	}
	src, mnt := host.From(c.Dir, c.Project), host.From(c.Dir, c.Mountpoint)
	if p.source, err = findSource(src); err != nil {
		return p, err
	}
	// Abs takes ".." by its spelling, which after a symlink names another folder.
	if p.given, err = filepath.Abs(src); err != nil || strings.Contains(c.Project, "..") {
		p.given = p.source
	}
	if p.mountpoint, err = findMountpoint(mnt); err != nil {
		return p, err
	}
	existing := p.mountpoint
	for ; isMissing(existing); existing = filepath.Dir(existing) {
		p.missing = append(p.missing, existing)
	}
	if info, err := os.Stat(existing); err != nil {
		return p, fmt.Errorf("MNT cannot be used: %w", err)
	} else if !info.IsDir() {
		return p, fmt.Errorf("%s is not a folder: MNT must be one, or a name that is free", existing)
	}
	const fix = "the view would hold itself; choose a mount point beside the source"
	if holds(p.source, p.mountpoint) {
		return p, fmt.Errorf("MNT %s is inside SRC %s: %s", p.mountpoint, p.source, fix)
	}
	if holds(p.mountpoint, p.source) {
		return p, fmt.Errorf("SRC %s is inside MNT %s: %s", p.source, p.mountpoint, fix)
	}
	return p, nil
}

func findSource(src string) (string, error) {
	source, err := views.Table{}.Locate(src)
	if err != nil {
		return "", fmt.Errorf("SRC cannot be used: %w", err)
	}
	if _, err := os.Stat(source.Path + "/"); err != nil {
		return "", fmt.Errorf("SRC %s: %w; give the folder that the view should show", src, errors.Unwrap(err))
	}
	return source.Path, nil
}

func findMountpoint(mnt string) (string, error) {
	at, err := views.Locate(mnt)
	if err != nil {
		return "", fmt.Errorf("MNT cannot be used: %w", err)
	}
	if !at.IsMountpoint() {
		return at.Path, nil
	}
	if err := mounting.ClearDead(at.Path); err != nil {
		return "", err
	}
	return at.Path, checkVacant(at.Path)
}

func checkVacant(mountpoint string) error {
	mounted, err := views.Mounted()
	if view := mounted[mountpoint]; view != nil {
		return fmt.Errorf("%s already shows %s: run `denyfs unmount %s` first", mountpoint, view.Source, escape.Shell(mountpoint))
	}
	return err
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// holds reports whether path is folder or lies below it. It compares identities, to see through bind mounts.
func holds(folder, path string) bool {
	outer, err := os.Stat(folder)
	for ; err == nil; path = filepath.Dir(path) {
		if inner, err := os.Stat(path); err == nil && os.SameFile(outer, inner) {
			return true
		}
		if path == "/" {
			break
		}
	}
	return false
}

// keepOutside fails if one of paths would be covered by the mount. The daemon
// would then wait on itself for what it needs in order to answer.
func (p places) keepOutside(paths ...string) error {
	for _, path := range paths {
		at, err := views.Table{}.Locate(path)
		if path != "" && err == nil && host.Holds(p.mountpoint, at.Path) {
			return fmt.Errorf("denyfs needs %s, which the mount on %s would cover: move one of the two", path, p.mountpoint)
		}
	}
	return nil
}

// mount creates the mount point if it is missing, and leaves it only if the mount succeeds.
func (p places) mount(options fs.Options, runtimeDir string) (server *fs.Server, err error) {
	// A user's mounts take turns, or two could both find one point vacant. One that takes too long may be stopped, and is passed.
	if turn, err := dirs.Lock(runtimeDir, time.Now().Add(host.Patience)); err == nil {
		defer turn.Close()
	}
	if err := checkVacant(p.mountpoint); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(p.mountpoint, 0o755); err != nil {
		err = fmt.Errorf("MNT cannot be created: %w", err)
	} else {
		server, err = fs.Mount(p.mountpoint, options)
	}
	if err != nil {
		for _, folder := range p.missing {
			_ = syscall.Rmdir(folder)
		}
	}
	return server, err
}
