package gitview

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The agent can make any number of repositories. Past either limit, all are forgotten and read again when needed.
const (
	maxRepos      = 2048
	maxIndexBytes = 2 * gitfiles.MaxIndexSize
)

// A registry has the git repositories that operations have led to.
type registry struct {
	mu       sync.Mutex
	byTop    map[string]*Repo
	byGitDir map[string]*Repo
	bytes    int64
	// shifting has those whose times are adjusted. Every lookup reads it.
	shifting atomic.Pointer[[]*Repo]
}

// A Repo is a work tree and its git folder.
type Repo struct {
	top, gitDir string
	// pointer describes the .git file or link that named gitDir. It is nil for a .git folder.
	pointer *tables.Stat

	reading sync.Mutex
	latest  atomic.Pointer[reading]
	// announced says that no times are cached from before the shifting began.
	announced atomic.Bool
	// aged is the last index that ageIndex has dealt with.
	aged atomic.Pointer[tables.Stat]
	// owned is the last index that was made for a sole owner. asStored sets it aside until git next reads the index.
	owning   sync.Mutex
	owned    *ownedIndex
	asStored atomic.Bool
	// swept says that its folders have been given out to be listed.
	swept atomic.Bool
	// size is its share of registry.bytes.
	size int64
}

func (all *registry) at(top string) *Repo {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byTop[top]
}

// topOf returns the work tree of a git folder, or "" if it is not known to be one.
func (all *registry) topOf(gitDir string) string {
	if top, name := host.Split(gitDir); name == ".git" {
		return top
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.byGitDir[gitDir]; r != nil {
		return r.top
	}
	return ""
}

func (all *registry) add(r *Repo) *Repo {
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
func (all *registry) weigh(r *Repo, index *gitfiles.Index) {
	const perEntry = 100
	var size int64
	for entry := range index.All() {
		size += perEntry + int64(len(entry.Path))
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

func (all *registry) forget() {
	for _, r := range all.nowShifting() {
		r.announced.Store(false)
	}
	all.byTop, all.byGitDir, all.bytes = map[string]*Repo{}, map[string]*Repo{}, 0
	all.shifting.Store(nil)
}

func (all *registry) nowShifting() []*Repo {
	if list := all.shifting.Load(); list != nil {
		return *list
	}
	return nil
}

// shifts reports whether a path is in a repository whose times are adjusted.
func (all *registry) shifts(path string) bool {
	return slices.ContainsFunc(all.nowShifting(), func(r *Repo) bool { return host.Holds(r.top, path) || host.Holds(r.gitDir, path) })
}

func (all *registry) setShifting(r *Repo, shifting bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.setShiftingLocked(r, shifting)
}

func (all *registry) setShiftingLocked(r *Repo, shifting bool) {
	list := slices.DeleteFunc(slices.Clone(all.nowShifting()), func(other *Repo) bool { return other == r })
	if shifting {
		list = append(list, r)
	} else {
		r.announced.Store(false)
	}
	all.shifting.Store(&list)
}
