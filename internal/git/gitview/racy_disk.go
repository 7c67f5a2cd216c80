package gitview

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The host's git sees no shifted time, and nor does any git for an index that lies outside the view.
// For them, times are moved on the disk.

// maxRacy is more entries than git checks out in a second. It keeps a forged index from holding up a rename.
const maxRacy = 100_000

// Renaming is for any rename, which may put a new index into place.
// Of the entries that were as new as the old one,
// the view's git has smudged none: it saw either a later index or a file that had plainly changed.
func (v *View) Renaming(ctx context.Context, incoming *tables.Subject, to string, mayChange MayChange) {
	r := v.RepoOf(ctx, to)
	if r == nil || !r.announced.Load() {
		return
	}
	v.keepOrphans(ctx, r)
	newest, last := v.newestDenied(ctx, r), r.latest.Load()
	if newest.IsZero() || last.stat == nil {
		return
	}
	allMarked := v.markEdits(ctx, r, v.indexIn(incoming), last.stat.Mtime, mayChange)
	if !allMarked {
		// With the old index's time, the host's git still reads the files of that second.
		_ = v.source.Touch(incoming.Path, last.stat.Mtime) // The view has just made it, so it may.
	}
}

// ageIndex returns the wait in which an index outside the view gets the time that it needs, or nil if there is nothing to try.
func (v *View) ageIndex(ctx context.Context, r *Repo, mayChange MayChange) Wait {
	newest, last := v.newestDenied(ctx, r), r.latest.Load()
	needed := time.Unix(newest.Unix()+1, 0)
	if newest.IsZero() || last.index == nil || last.stat == nil || !last.stat.Mtime.Before(needed) {
		return nil
	}
	if v.config.ReadOnly || time.Until(needed) > time.Second || sameVersion(r.aged.Load(), last.stat) {
		return nil
	}
	return func() {
		// An edit could still share its entry's second until then.
		time.Sleep(time.Until(needed) + host.Tick(time.Now()))
		defer r.aged.Store(last.stat)
		path := host.Join(r.gitDir, "index")
		if st, _ := v.source.Lstat(path); !sameVersion(st, last.stat) {
			return
		}
		if allMarked := v.markEdits(ctx, r, last.index, last.stat.Mtime, mayChange); allMarked {
			_ = v.source.Touch(path, needed) // If it fails, git calls the denied files modified.
		}
	}
}

// markEdits makes git notice each file that was edited unseen, among the entries no older than since.
// It reports false if it had to leave one, such as a write-denied file or another user's.
func (v *View) markEdits(ctx context.Context, r *Repo, index *gitfiles.Index, since time.Time, mayChange MayChange) bool {
	walk, seen, all := v.places.Descent(r.top), 0, true
	for entry := range index.All() {
		if entry.Mtime.Unix() < since.Unix() {
			continue
		}
		seen++
		if seen > maxRacy {
			return false
		}
		p := walk.To(entry.Path)
		if !v.places.Serves(p.Path) {
			all = false
			continue
		}
		st, err := v.source.Lstat(p.Path)
		if err != nil || !editedUnseen(entry, st) {
			continue
		}
		if !mayChange(p, st) {
			all = false
			continue
		}
		var mtime time.Time
		if v.hidesEdit(ctx, r, entry, st) {
			mtime = st.Mtime.Add(time.Second)
		}
		if err := v.source.Touch(p.Path, mtime); err != nil {
			all = false
		}
	}
	return all
}
