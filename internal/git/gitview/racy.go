package gitview

import (
	"context"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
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

// BeginWork is for the opening of a repository's .git file or index, which git does before it looks at any tracked file.
// Until then, a repository costs nothing. It returns the wait that must come first, or nil.
func (v *View) BeginWork(ctx context.Context, r *Repo, mayChange MayChange) Wait {
	if wait := v.padFolders(ctx, r); wait != nil {
		return wait
	}
	// git reads an index outside the view as it is, so no time is shifted for it.
	if !v.places.Serves(r.gitDir) {
		return v.ageIndex(ctx, r, mayChange)
	}
	r.asStored.Store(false)
	needed := !v.newestDenied(ctx, r).IsZero()
	if needed == r.announced.Load() {
		return nil
	}
	v.known.setShifting(r, needed)
	if !needed {
		return nil
	}
	return func() {
		v.config.DropCaches()
		r.announced.Store(true)
	}
}

// Removing is for the removal of any file, which may be a repository's index or .git file.
func (v *View) Removing(ctx context.Context, path string) {
	if r := v.RepoOf(ctx, path); r != nil {
		v.keepOrphans(ctx, r)
		v.known.setShifting(r, false)
	}
}

// MayShift reports whether a file or folder that is being made may be shown with other attributes than its own.
func (v *View) MayShift(path string, isDir bool) bool {
	if isDir {
		return v.pads.Load()
	}
	return v.known.shifts(path)
}

// closedEntries are those of an index that git may be unable to open in a view.
type closedEntries struct {
	view  *View
	index *gitfiles.Index
	// sparesMost says of each path whether its row is one that seldom applies.
	sparesMost map[string]bool
	newest     time.Time
}

// newestDenied returns the latest mtime among the entries that git cannot open, or zero if there are none.
func (v *View) newestDenied(ctx context.Context, r *Repo) time.Time {
	last := v.read(ctx, r)
	if last.index == nil {
		return time.Time{}
	}
	if last.closed.view == v && last.closed.index == last.index {
		return last.closed.newest
	}
	next := *last
	next.closed = v.closedIn(r, last.index, last.closed)
	for path, sparesMost := range next.closed.sparesMost {
		entry, _ := last.index.Lookup(path)
		// Many repositories track a file of the tokens group, which is seldom masked. It counts only while git would open it.
		isSettled := last.stat != nil && entry.Mtime.Unix() < last.stat.Mtime.Unix()
		if expected(entry) && entry.Mtime.After(next.closed.newest) && (!isSettled || !sparesMost) {
			next.closed.newest = entry.Mtime
		}
	}
	r.latest.CompareAndSwap(last, &next)
	return next.closed.newest
}

// closedIn matches only the entries that have changed since an earlier answer under the same rules.
func (v *View) closedIn(r *Repo, index *gitfiles.Index, earlier closedEntries) closedEntries {
	if earlier.view != v {
		earlier = closedEntries{}
	}
	closed := closedEntries{view: v, index: index, sparesMost: map[string]bool{}}
	for path, sparesMost := range earlier.sparesMost {
		if entry, tracked := index.Lookup(path); tracked {
			closed.sparesMost[entry.Path] = sparesMost
		}
	}
	walk := v.places.Descent(r.top)
	for entry := range index.ChangedSince(earlier.index) {
		if !expected(entry) {
			continue
		}
		if p := walk.To(entry.Path); mayNotOpen(&p) {
			closed.sparesMost[entry.Path] = p.Match(tables.Read, false).Deny.SparesMost()
		}
	}
	return closed
}

// Shifted returns the attributes to show for an allowed file, if they are not its own,
// and whether an index could change them.
func (v *View) Shifted(ctx context.Context, at *tables.Subject) (st *tables.Stat, fleeting bool) {
	if at.Stat == nil {
		return nil, false
	}
	if at.Stat.IsDir() {
		return v.padded(at.Stat), false
	}
	for _, r := range v.known.nowShifting() {
		if name, ok := host.Below(r.gitDir, at.Path); ok && isIndexOrCopy(name) {
			return v.shiftedIndex(ctx, r, at.Stat), true
		}
		if path, ok := host.Below(r.top, at.Path); ok && !strings.HasPrefix(path, ".git/") {
			if st := v.shiftedFile(ctx, r, path, at.Stat); st != nil {
				return st, true
			}
			fleeting = fleeting || v.config.Now().Sub(at.Stat.Ctime).Abs() < unsettledFor
		}
	}
	return nil, fleeting
}

// isIndexOrCopy takes in the copies that git works on. If it found a denied entry racy
// in one of those, it would mark the entry as changed and put the copy in place.
func isIndexOrCopy(name string) bool {
	return (strings.HasPrefix(name, "index") || strings.HasPrefix(name, "next-index-")) && !strings.Contains(name, "/")
}

func (v *View) shiftedIndex(ctx context.Context, r *Repo, own *tables.Stat) *tables.Stat {
	newest := v.newestDenied(ctx, r)
	if newest.IsZero() || own.Mtime.Unix() > newest.Unix() {
		return nil
	}
	st := *own
	st.Mtime = newest.Add(time.Second)
	return &st
}

func (v *View) shiftedFile(ctx context.Context, r *Repo, path string, own *tables.Stat) *tables.Stat {
	last := r.latest.Load()
	if last == nil || last.at.Before(own.Ctime.Add(unsettledFor)) {
		last = v.read(ctx, r)
	}
	entry, tracked := last.index.Lookup(path)
	// Once git has recorded the later time, going back would look like another edit.
	later := own.Ctime.Add(time.Second)
	if !tracked || !editedUnseen(entry, own) && !entry.Ctime.Equal(later) {
		return nil
	}
	st := *own
	st.Ctime = later
	if v.hidesEdit(ctx, r, entry, own) {
		st.Mtime = own.Mtime.Add(time.Second)
	}
	return &st
}

// hidesEdit reports whether a later ctime alone would leave git blind to a file's edit.
func (v *View) hidesEdit(ctx context.Context, r *Repo, entry gitfiles.Entry, st *tables.Stat) bool {
	if entry.Mtime.Unix() != st.Mtime.Unix() && !entry.Mtime.Equal(st.Mtime.Add(time.Second)) {
		return false
	}
	return v.settings.Any(ctx, r.gitDir, gitfiles.Setting.IgnoresCtime)
}

// editedUnseen reports whether a file has changed since its entry was made, but within the same second.
func editedUnseen(entry gitfiles.Entry, st *tables.Stat) bool {
	return entry.Ctime.Unix() == st.Ctime.Unix() && !entry.Ctime.Equal(st.Ctime)
}

func mayNotOpen(p *places.Place) bool {
	m := p.Match(tables.Read, false)
	return m.Deny != nil && !m.Deny.UntrackedOnly || len(m.Asks) > 0
}
