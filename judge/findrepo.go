package judge

import (
	"context"
	"errors"
	"iter"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

var errForeignGitDir = errors.New("its git folder is outside the view and does not point back")

// indexes yields the index of each repository around a path, innermost first, with the path as it is spelled there.
// A repository that cannot be read has only an error.
func (t *trial) indexes(path string) iter.Seq2[string, *reading] {
	e, ctx := t.epoch, t.ctx
	return func(yield func(string, *reading) bool) {
		for top := path; top != "/"; {
			top, _ = split(top)
			rel, _ := below(top, path)
			r, err := e.repoAt(ctx, top)
			if err != nil && !yield(rel, &reading{err: err}) || r != nil && !yield(rel, e.judge.read(ctx, r)) {
				return
			}
		}
	}
}

// repoOf returns the repository whose index or .git file is at path, or nil.
// Only the .git file tells which work tree a git folder has, and git reads that first.
func (t *trial) repoOf(path string) *repo {
	top, name := split(path)
	if name == "index" {
		top = t.judge.repos.topOf(top)
	}
	if top == "" || name != "index" && name != ".git" {
		return nil
	}
	r, _ := t.epoch.repoAt(t.ctx, top) // The error is for the lookups of denied names to report.
	return r
}

// repoAt returns the repository whose work tree starts at a folder, or nil.
// One that the view hides counts as none, or its index would speak for it.
func (e *epoch) repoAt(ctx context.Context, top string) (*repo, error) {
	j, dotGit := e.judge, join(top, ".git")
	st, err := lstat(dotGit)
	if absent(err) || e.hides(stop{path: dotGit, stat: st}) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r := j.repos.known(top)
	switch {
	case r != nil && (r.pointer == nil && st.IsDir() || sameVersion(r.pointer, st)):
	case st.IsDir():
		r = j.repos.add(&repo{top: top, gitDir: dotGit})
	default:
		gitDir, err := j.gitDirOf(ctx, dotGit, st)
		if gitDir == "" {
			return nil, err
		}
		r = j.repos.add(&repo{top: top, gitDir: gitDir, pointer: st})
	}
	if e.hides(stop{path: join(r.gitDir, "index")}) {
		return nil, nil
	}
	return r, nil
}

// gitDirOf follows a .git file or link. It returns no path if git would not take it for one.
func (j *Judge) gitDirOf(ctx context.Context, dotGit string, st *tables.Stat) (string, error) {
	top, target := split(dotGit)
	if !st.IsSymlink() {
		text, err := content(hostFile{dotGit, st}, st, gitfiles.MaxPointerSize)
		if err != nil {
			return "", err
		}
		if target, _ = gitfiles.ParseGitFile(text); target == "" {
			return "", nil
		}
	}
	// The host's git wrote a relative path from the source, not from the mount point.
	r, err := j.follow(ctx, stop{path: top}, target)
	if err != nil {
		return "", err
	}
	// The agent must not be able to have just any index on the host read to it.
	if gitDir := r.at.path; j.serves(gitDir) || st.Ctime.Before(j.started) || j.pointsBack(ctx, gitDir, dotGit) {
		return gitDir, nil
	}
	return "", errForeignGitDir
}

func (j *Judge) serves(path string) bool {
	return host.Holds(j.options.Source, path) && j.scope(path).Shown
}

// pointsBack reports whether a worktree's git folder names this .git file as its own.
func (j *Judge) pointsBack(ctx context.Context, gitDir, dotGit string) bool {
	target, err := bounded(ctx, j.looks, func() (string, error) { return namedDotGit(gitDir) })
	if err != nil {
		return false
	}
	r, err := j.follow(ctx, stop{path: gitDir}, target)
	return err == nil && r.at.path == dotGit
}

// namedDotGit returns the .git file that a worktree's git folder names, as it spells it.
func namedDotGit(gitDir string) (string, error) {
	text, err := readFile(join(gitDir, "gitdir"), gitfiles.MaxPointerSize)
	if err != nil {
		return "", err
	}
	return gitfiles.ParseCommonDir(text)
}
