package judge

import (
	"context"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// git compares times in whole seconds, so it opens any file whose entry is
// as new as the index itself. It cannot open a denied one, and would call it
// modified. So the index is shown as a second newer than every denied entry.
//
// git would then trust the other entries of that second too, and miss an edit
// of the same size. So a file that has changed since its entry was made, but
// within the same second, is shown with its ctime a second later, and its mtime
// too where git is set to ignore the ctime.

// unsettledFor is how long after a change an index may still come that has the file as it was before.
const unsettledFor = 2 * time.Second

// gitReads watches git begin its work: it opens a .git file, if there is one, and then the
// index, before it looks at any tracked file. Until then, a repository costs nothing.
func (t *trial) gitReads(at *subject) *verdict {
	j, r := t.judge, t.repoOf(at.path)
	if r == nil {
		return nil
	}
	if wait := t.padFolders(r); wait != nil {
		return &verdict{Ruling: tables.Ruling{Await: wait}}
	}
	// git reads an index outside the view as it is, so no time is shifted for it.
	if !j.serves(r.gitDir) {
		if wait := t.ageIndex(r); wait != nil {
			return &verdict{Ruling: tables.Ruling{Await: wait}}
		}
		return nil
	}
	needed := !t.newestDenied(r).IsZero()
	if needed {
		if wait := t.adoptEntries(r); wait != nil {
			return &verdict{Ruling: tables.Ruling{Await: wait}}
		}
	}
	if needed == r.announced.Load() {
		return nil
	}
	if j.repos.setShifting(r, needed); !needed {
		return nil
	}
	return &verdict{Ruling: tables.Ruling{Await: func(context.Context) bool {
		j.listeners.tell()
		r.announced.Store(true)
		return true
	}}}
}

// newestDenied returns the latest mtime among the entries that git cannot open, or zero if there are none.
func (t *trial) newestDenied(r *repo) time.Time {
	last := t.judge.read(t.ctx, r)
	if last.index == nil || last.epoch == t.epoch {
		return last.newestDenied
	}
	next := *last
	next.epoch, next.newestDenied = t.epoch, time.Time{}
	walk := t.epoch.descent(r.top)
	for entry := range last.index.All() {
		if !expected(entry) || !entry.Mtime.After(next.newestDenied) {
			continue
		}
		p := walk.to(entry.Path)
		if m := p.match(tables.Read, false); m.Deny != nil || len(m.Asks) > 0 {
			next.newestDenied = entry.Mtime
		}
	}
	r.latest.CompareAndSwap(last, &next)
	return next.newestDenied
}

// shifted returns the attributes to show for an allowed file, if they are not its own,
// and whether an index could change them.
func (t *trial) shifted(at *subject) (st *tables.Stat, fleeting bool) {
	if at.Stat == nil {
		return nil, false
	}
	if at.isDir {
		return t.padded(at.Stat), false
	}
	for _, r := range t.judge.repos.nowShifting() {
		if name, ok := below(r.gitDir, at.path); ok && isIndexName(name) {
			return t.shiftedIndex(r, at.Stat), true
		}
		if path, ok := below(r.top, at.path); ok && !strings.HasPrefix(path, ".git/") {
			if st := t.shiftedFile(r, path, at.Stat); st != nil {
				return st, true
			}
			fleeting = fleeting || t.judge.options.Now().Sub(at.Stat.Ctime).Abs() < unsettledFor
		}
	}
	return nil, fleeting
}

// isIndexName takes in the copies that git works on. If it found a denied entry racy
// in one of those, it would mark the entry as changed and put the copy in place.
func isIndexName(name string) bool {
	return (strings.HasPrefix(name, "index") || strings.HasPrefix(name, "next-index-")) && !strings.Contains(name, "/")
}

func (t *trial) shiftedIndex(r *repo, own *tables.Stat) *tables.Stat {
	newest := t.newestDenied(r)
	if newest.IsZero() || own.Mtime.Unix() > newest.Unix() {
		return nil
	}
	st := *own
	st.Mtime = newest.Add(time.Second)
	return &st
}

func (t *trial) shiftedFile(r *repo, path string, own *tables.Stat) *tables.Stat {
	last := r.latest.Load()
	if last == nil || last.at.Before(own.Ctime.Add(unsettledFor)) {
		last = t.judge.read(t.ctx, r)
	}
	if last.index == nil {
		return nil
	}
	entry, tracked := last.index.Lookup(path)
	// Once git has recorded the later time, going back would look like another edit.
	later := own.Ctime.Add(time.Second)
	if !tracked || !editedUnseen(entry, own) && !entry.Ctime.Equal(later) {
		return nil
	}
	st := *own
	st.Ctime = later
	if t.hidesEdit(r, entry, own) {
		st.Mtime = own.Mtime.Add(time.Second)
	}
	return &st
}

// hidesEdit reports whether a later ctime alone would leave git blind to a file's edit.
func (t *trial) hidesEdit(r *repo, entry gitfiles.Entry, st *tables.Stat) bool {
	if entry.Mtime.Unix() != st.Mtime.Unix() && !entry.Mtime.Equal(st.Mtime.Add(time.Second)) {
		return false
	}
	return t.configured(r, gitfiles.Setting.IgnoresCtime)
}

// editedUnseen reports whether a file has changed since its entry was made, but within the same second.
func editedUnseen(entry gitfiles.Entry, st *tables.Stat) bool {
	return entry.Ctime.Unix() == st.Ctime.Unix() && !entry.Ctime.Equal(st.Ctime)
}
