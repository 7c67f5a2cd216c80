package gitview

import (
	"context"
	"iter"

	"github.com/denyfs/denyfs/internal/host"
)

// indexes yields the index of each repository around a path, innermost first, with the path as it is spelled there.
// A repository that cannot be read has only an error.
func (v *View) indexes(ctx context.Context, path string) iter.Seq2[string, *reading] {
	return func(yield func(string, *reading) bool) {
		for top := path; top != "/"; {
			top, _ = host.Split(top)
			rel, _ := host.Below(top, path)
			r, err := v.repoAt(ctx, top)
			if r == nil && err == nil {
				continue
			}
			found := &reading{err: err}
			if r != nil {
				found = v.read(ctx, r)
			}
			if !yield(rel, found) {
				return
			}
		}
	}
}

// innermost returns the first of those, or a reading with no index.
func (v *View) innermost(ctx context.Context, path string) (rel string, _ *reading) {
	for rel, r := range v.indexes(ctx, path) {
		return rel, r
	}
	return "", &reading{}
}

// RepoOf returns the repository whose index or .git file is at path, or nil.
// Only the .git file tells which work tree a git folder has, and git reads that first.
func (v *View) RepoOf(ctx context.Context, path string) *Repo {
	top, name := host.Split(path)
	if name == "index" {
		top = v.known.topOf(top)
	}
	if top == "" || name != "index" && name != ".git" {
		return nil
	}
	r, _ := v.repoAt(ctx, top) // The error is for the lookups of denied names to report.
	return r
}

// repoAt returns the repository whose work tree starts at a folder, or nil.
// One that the view hides counts as none, or its index would speak for it.
func (v *View) repoAt(ctx context.Context, top string) (*Repo, error) {
	dotGit := host.Join(top, ".git")
	st, err := v.source.Find(dotGit) // The source may have a symlink where git's folder is held.
	if st == nil && err == nil || v.places.Hides(host.Stop{Path: dotGit, Stat: st}) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r := v.known.at(top)
	switch {
	case r != nil && (r.pointer == nil && st.IsDir() || sameVersion(r.pointer, st)):
	case st.IsDir():
		r = v.known.add(&Repo{top: top, gitDir: dotGit})
	default:
		gitDir, err := v.config.Finder.GitDir(ctx, dotGit, st)
		if gitDir == "" {
			return nil, err
		}
		r = v.known.add(&Repo{top: top, gitDir: gitDir, pointer: st})
	}
	if v.places.Hides(host.Stop{Path: host.Join(r.gitDir, "index")}) {
		return nil, nil
	}
	return r, nil
}
