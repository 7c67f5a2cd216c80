// Package repos finds git's repositories: it follows their pointers, and reads their configuration. It changes nothing.
package repos

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

var (
	// ErrNoPointer is wrapped by the error for a file that git would not take for a pointer.
	ErrNoPointer = errors.New("it names no git folder")

	errForeignGitDir = errors.New("its git folder is outside the view and does not point back")
)

// Target returns the path that a .git, commondir or gitdir file names.
// It is absolute, but not clean: its links are still to be followed.
func Target(file string, read func(path string, limit int64) ([]byte, error)) (string, error) {
	text, err := read(file, gitfiles.MaxPointerSize)
	if err != nil {
		return "", err
	}
	folder, name := host.Split(file)
	parse := gitfiles.ParseCommonDir
	if name == ".git" {
		parse = gitfiles.ParseGitFile
	}
	target, err := parse(text)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoPointer, err)
	}
	if path.IsAbs(target) {
		return target, nil
	}
	return host.Join(folder, target), nil
}

// A Finder follows the pointers of a view's repositories, which the agent may have written.
type Finder struct {
	Source *host.Source
	// Serves reports whether the view shows a path.
	Serves func(path string) bool
	// Started is when the view came to be. An older pointer is not the agent's.
	Started time.Time
}

// GitDir follows a .git file or link. It returns no path if git would not take it for one.
func (f *Finder) GitDir(ctx context.Context, dotGit string, st *tables.Stat) (string, error) {
	target := dotGit
	if !st.IsSymlink() {
		var err error
		target, err = Target(dotGit, func(path string, limit int64) ([]byte, error) { return host.Content(f.Source.Subject(path, st), limit) })
		if errors.Is(err, ErrNoPointer) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
	}
	end, err := f.follow(ctx, target)
	if err != nil {
		return "", err
	}
	// The agent must not be able to have just any index on the host read to it.
	if f.Serves(end.Path) || st.Ctime.Before(f.Started) || f.PointsBack(ctx, end.Path, dotGit) {
		return end.Path, nil
	}
	return "", errForeignGitDir
}

// PointsBack reports whether a worktree's git folder names this .git file as its own.
func (f *Finder) PointsBack(ctx context.Context, gitDir, dotGit string) bool {
	target, err := host.Bounded(ctx, f.Source.Slots, func() (string, error) { return f.NamedDotGit(gitDir) })
	if err != nil {
		return false
	}
	end, err := f.follow(ctx, target)
	return err == nil && end.Path == dotGit
}

// NamedDotGit returns the .git file that a worktree's git folder names.
func (f *Finder) NamedDotGit(gitDir string) (string, error) {
	return Target(host.Join(gitDir, "gitdir"), f.Source.ReadFile)
}

// MayLive reports whether the .git file that a worktree's git folder names points back at it, or is on a disk that hangs.
// The agent can write that name, and must not learn by it what else the host has.
func (f *Finder) MayLive(ctx context.Context, gitDir, dotGit string) bool {
	end, err := f.follow(ctx, dotGit)
	if err != nil || !end.Stat.IsRegular() {
		return errors.Is(err, host.ErrSlow)
	}
	back, err := host.Bounded(ctx, f.Source.Slots, func() (string, error) { return f.GitDir(ctx, end.Path, end.Stat) })
	return back == gitDir || errors.Is(err, host.ErrSlow)
}

// follow goes by the source and not by the mount point, as the host's git did when it wrote a relative path.
func (f *Finder) follow(ctx context.Context, target string) (host.Stop, error) {
	r, err := f.Source.Follow(ctx, host.Route{}, target)
	return r.At, err
}

// NearestTop returns the nearest folder with a .git, at or above a canonical one, or "". Running git would run what the repository's
// config names, and if a broken repository did not count, a confined program could widen its next root by breaking one.
func NearestTop(folder string) string {
	for ; ; folder = path.Dir(folder) {
		if dotGit, _, _ := host.Look(host.Join(folder, ".git")); dotGit != nil {
			return folder
		}
		if folder == "/" {
			return ""
		}
	}
}
