package repos

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
)

// maxStores bounds the stores that one repository is taken to borrow from.
const maxStores = 32

// CommonDir returns the git folder that holds the objects of a git folder, which may be a linked worktree's.
func (f *Finder) CommonDir(ctx context.Context, gitDir string) (string, error) {
	target, err := Target(host.Join(gitDir, "commondir"), f.Source.ReadFile)
	if host.Absent(err) {
		return gitDir, nil
	}
	if err != nil {
		return "", err
	}
	end, err := f.follow(ctx, target)
	return end.Path, err
}

// Alternates returns the stores that a folder of objects borrows from, as its list spells them.
func (f *Finder) Alternates(store string) ([]string, error) {
	text, err := f.Source.ReadFile(store+"/info/alternates", gitfiles.MaxPointerSize)
	if host.Absent(err) {
		return nil, nil
	}
	var paths []string
	for line := range strings.SplitSeq(string(text), "\n") {
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' {
			line = unquoted
		}
		if line != "" && line[0] != '#' {
			paths = append(paths, line)
		}
	}
	return paths, err
}

// Stores returns a folder of objects and those that it borrows from, at any remove, by their canonical paths.
func (f *Finder) Stores(ctx context.Context, store string) ([]string, error) {
	var stores []string
	for queue := []string{store}; len(queue) > 0 && len(stores) < maxStores; queue = queue[1:] {
		end, err := f.follow(ctx, queue[0])
		if err != nil {
			return stores, err
		}
		if !end.Stat.IsDir() || slices.Contains(stores, end.Path) {
			continue
		}
		stores = append(stores, end.Path)
		borrowed, err := f.Alternates(end.Path)
		if err != nil {
			return stores, err
		}
		for _, path := range borrowed {
			queue = append(queue, host.From(end.Path, path))
		}
	}
	return stores, nil
}

// Blob returns the bytes that an id names in a git folder's repository. The agent can choose what that borrows from,
// so the id must be one whose bytes it may have.
func (f *Finder) Blob(ctx context.Context, gitDir string, id gitfiles.ObjectID) ([]byte, error) {
	common, err := f.CommonDir(ctx, gitDir)
	if err != nil {
		return nil, err
	}
	stores, err := f.Stores(ctx, host.Join(common, "objects"))
	if err != nil {
		return nil, err
	}
	return host.Bounded(ctx, f.Source.Slots, func() ([]byte, error) { return objects.ReadBlob(f.Source.Tree, stores, id) })
}
