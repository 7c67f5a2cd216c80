package judge

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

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

// read returns a repository's index as it now is.
func (j *Judge) read(ctx context.Context, r *repo) *reading {
	if host.Holds(j.options.Project, r.gitDir) {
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
