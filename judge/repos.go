package judge

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// The agent can make any number of repositories. Past either limit, all are forgotten and read again when needed.
const (
	maxRepos      = 2048
	maxIndexBytes = 2 * gitfiles.MaxIndexSize
)

var errForeignGitDir = errors.New("its git folder is outside the view and does not point back")

// repos has the git repositories that operations have led to.
type repos struct {
	mu       sync.Mutex
	byTop    map[string]*repo
	byGitDir map[string]*repo
	bytes    int64
	// shifting has those whose times are adjusted. Every lookup reads it.
	shifting atomic.Pointer[[]*repo]
}

// A repo is a work tree and its git folder.
type repo struct {
	top, gitDir string
	// pointer describes the .git file or link that named gitDir. It is nil for a .git folder.
	pointer *tables.Stat

	reading sync.Mutex
	latest  atomic.Pointer[reading]
	// announced says that no times are cached from before the shifting began.
	announced atomic.Bool
	// size is its share of repos.bytes.
	size int64
}

// A reading is the outcome of one look at an index. It is immutable.
type reading struct {
	at   time.Time
	stat *tables.Stat
	// index is nil if there is none, or err says that it cannot be read.
	index *gitfiles.Index
	err   error
	// newestDenied is the latest mtime among the entries that cannot be opened in epoch, or zero if all can.
	newestDenied time.Time
	epoch        *epoch
}

func sameVersion(a, b *tables.Stat) bool {
	return a != nil && b != nil && a.Identity == b.Identity && a.Size == b.Size && a.Ctime.Equal(b.Ctime) && a.Mtime.Equal(b.Mtime)
}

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
	r, err := j.follow(ctx, stop{path: top}, target, nil)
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
	return within(j.options.Source, path) && j.scope(path).Shown
}

// pointsBack reports whether a worktree's git folder names this .git file as its own.
func (j *Judge) pointsBack(ctx context.Context, gitDir, dotGit string) bool {
	text, err := bounded(ctx, j.looks, func() ([]byte, error) { return readFile(join(gitDir, "gitdir"), gitfiles.MaxPointerSize) })
	if err != nil {
		return false
	}
	target, err := gitfiles.ParseCommonDir(text)
	if err != nil {
		return false
	}
	r, err := j.follow(ctx, stop{path: gitDir}, target, nil)
	return err == nil && r.at.path == dotGit
}

// read returns a repository's index as it now is.
func (j *Judge) read(ctx context.Context, r *repo) *reading {
	if within(j.options.Project, r.gitDir) {
		return j.reread(r)
	}
	latest, err := bounded(ctx, j.looks, func() (*reading, error) { return j.reread(r), nil })
	if err != nil {
		return &reading{err: err}
	}
	return latest
}

// reread parses the index only if it has changed.
func (j *Judge) reread(r *repo) *reading {
	r.reading.Lock()
	defer r.reading.Unlock()
	path, next := join(r.gitDir, "index"), reading{at: j.options.Now()}
	st, err := lstat(path)
	switch last := r.latest.Load(); {
	case absent(err):
	case err != nil:
		next.err = err
	case last != nil && sameVersion(last.stat, st):
		next.stat, next.index, next.err = st, last.index, last.err
		next.newestDenied, next.epoch = last.newestDenied, last.epoch
	default:
		next.parse(path, st)
		j.repos.weigh(r, next.index)
	}
	r.latest.Store(&next)
	return &next
}

// parse sets stat only if the outcome will hold for as long as the file is unchanged.
func (r *reading) parse(path string, st *tables.Stat) {
	data, err := content(hostFile{path, st}, st, gitfiles.MaxIndexSize)
	if err != nil {
		r.err = err
		return
	}
	gitDir, _ := split(path)
	r.stat = st
	r.index, r.err = gitfiles.ParseIndex(data, func(name string) ([]byte, error) {
		shared, err := readFile(join(gitDir, name), gitfiles.MaxIndexSize)
		if err != nil {
			r.stat = nil
		}
		return shared, err
	})
}

func (all *repos) known(top string) *repo {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byTop[top]
}

// topOf returns the work tree of a git folder, or "" if it is not known to be one.
func (all *repos) topOf(gitDir string) string {
	if top, name := split(gitDir); name == ".git" {
		return top
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.byGitDir[gitDir]; r != nil {
		return r.top
	}
	return ""
}

func (all *repos) add(r *repo) *repo {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byTop == nil || len(all.byTop) >= maxRepos {
		all.forget()
	}
	if old := all.byTop[r.top]; old != nil {
		all.bytes -= old.size
		delete(all.byGitDir, old.gitDir)
		all.setShiftingLocked(old, false)
	}
	all.byTop[r.top], all.byGitDir[r.gitDir] = r, r
	return r
}

// weigh accounts for the memory of an index, going by its paths because the file may compress them.
func (all *repos) weigh(r *repo, index *gitfiles.Index) {
	const perEntry = 100
	var size int64
	if index != nil {
		for entry := range index.All() {
			size += perEntry + int64(len(entry.Path))
		}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.bytes += size - r.size
	r.size = size
	if all.bytes > maxIndexBytes {
		all.forget()
		all.byTop[r.top], all.byGitDir[r.gitDir], all.bytes = r, r, size
	}
}

func (all *repos) forget() {
	for _, r := range all.nowShifting() {
		r.announced.Store(false)
	}
	all.byTop, all.byGitDir, all.bytes = map[string]*repo{}, map[string]*repo{}, 0
	all.shifting.Store(nil)
}

func (all *repos) nowShifting() []*repo {
	if list := all.shifting.Load(); list != nil {
		return *list
	}
	return nil
}

// shifts reports whether a path is in a repository whose times are adjusted.
func (all *repos) shifts(path string) bool {
	return slices.ContainsFunc(all.nowShifting(), func(r *repo) bool { return within(r.top, path) || within(r.gitDir, path) })
}

func (all *repos) setShifting(r *repo, shifting bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.setShiftingLocked(r, shifting)
}

func (all *repos) setShiftingLocked(r *repo, shifting bool) {
	list := slices.DeleteFunc(slices.Clone(all.nowShifting()), func(other *repo) bool { return other == r })
	if shifting {
		list = append(list, r)
	} else {
		r.announced.Store(false)
	}
	all.shifting.Store(&list)
}
