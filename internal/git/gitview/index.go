package gitview

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A reading is the outcome of one look at an index. It is immutable.
type reading struct {
	repo *Repo
	at   time.Time
	stat *tables.Stat
	// index is nil if there is none, or err says that it cannot be read.
	index *gitfiles.Index
	err   error
	// closed is about this index, or an earlier one.
	closed closedEntries
}

func sameVersion(a, b *tables.Stat) bool {
	return a != nil && b != nil && a.Identity == b.Identity && a.Size == b.Size && a.Ctime.Equal(b.Ctime) && a.Mtime.Equal(b.Mtime)
}

// read returns a repository's index as it now is.
func (v *View) read(ctx context.Context, r *Repo) *reading {
	if host.Holds(v.places.Project, r.gitDir) {
		return v.reread(r)
	}
	latest, err := host.Bounded(ctx, v.source.Slots, func() (*reading, error) { return v.reread(r), nil })
	if err != nil {
		return &reading{repo: r, err: err}
	}
	return latest
}

// reread parses the index only if it has changed.
func (v *View) reread(r *Repo) *reading {
	r.reading.Lock()
	defer r.reading.Unlock()
	path, next := host.Join(r.gitDir, "index"), reading{repo: r, at: v.config.Now()}
	st, err := v.source.Lstat(path)
	switch last := r.latest.Load(); {
	case host.Absent(err):
	case err != nil:
		next.err = err
	case last != nil && sameVersion(last.stat, st):
		next.stat, next.index, next.err = st, last.index, last.err
		next.closed = last.closed
	default:
		host.Aside(func() { next.parse(v.source.Tree, path, st) })
		v.known.weigh(r, next.index)
		if last != nil {
			next.closed = last.closed
			v.keepConflicted(r, last.index, next.index)
		}
	}
	r.latest.Store(&next)
	return &next
}

// indexIn returns the index in a file that is to become a repository's, or nil.
func (v *View) indexIn(file *tables.Subject) *gitfiles.Index {
	var r reading
	r.parse(v.source.Tree, file.Path, file.Stat)
	return r.index
}

// parse sets stat only if the outcome will hold for as long as the file is unchanged.
func (r *reading) parse(tree *host.Tree, path string, st *tables.Stat) {
	data, err := host.Content(tree.Subject(path, st), gitfiles.MaxIndexSize)
	if err != nil {
		r.err = err
		return
	}
	gitDir, _ := host.Split(path)
	r.stat = st
	r.index, r.err = gitfiles.ParseIndex(data, func(name string) ([]byte, error) {
		shared, err := tree.ReadFile(host.Join(gitDir, name), gitfiles.MaxIndexSize)
		if err != nil {
			r.stat = nil
		}
		return shared, err
	})
}
