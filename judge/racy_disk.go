package judge

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The host's git sees no shifted time, and nor does any git for an index that lies outside the view.
// For them, times are moved on the disk. These are the only changes that the judge makes there.

// maxRacy is more entries than git checks out in a second. It keeps a forged index from holding up a rename.
const maxRacy = 100_000

// replaceIndex is for the rename of a new index into place. Of the entries that were as new as the old one,
// the view's git has smudged none: it saw either a later index or a file that had plainly changed.
func (t *trial) replaceIndex(r *repo, incoming *subject) {
	newest, last := t.newestDenied(r), r.latest.Load()
	if newest.IsZero() || last.stat == nil || incoming.Stat == nil {
		return
	}
	var next reading
	next.parse(incoming.path, incoming.Stat)
	if next.index == nil {
		return
	}
	allMarked := t.markEdits(r, next.index, last.stat.Mtime)
	if !allMarked {
		// With the old index's time, the host's git still reads the files of that second.
		_ = touch(incoming.path, unix.NsecToTimespec(last.stat.Mtime.UnixNano())) // The view has just made it, so it may.
	}
}

// ageIndex returns the wait in which an index outside the view gets the time that it needs, or nil if there is nothing to try.
func (t *trial) ageIndex(r *repo) func(context.Context) bool {
	newest, last := t.newestDenied(r), r.latest.Load()
	needed := time.Unix(newest.Unix()+1, 0)
	if newest.IsZero() || last.index == nil || last.stat == nil || !last.stat.Mtime.Before(needed) {
		return nil
	}
	if t.judge.options.ReadOnly || time.Until(needed) > time.Second || sameVersion(r.aged.Load(), last.stat) {
		return nil
	}
	later := trial{judge: t.judge, ctx: t.judge.life, epoch: t.epoch}
	return func(context.Context) bool {
		// An edit could still share its entry's second until then.
		time.Sleep(time.Until(needed) + host.Tick(time.Now()))
		path := join(r.gitDir, "index")
		if st, _ := lstat(path); sameVersion(st, last.stat) && later.markEdits(r, last.index, st.Mtime) {
			_ = touch(path, unix.NsecToTimespec(needed.UnixNano())) // If it fails, git calls the denied files modified.
		}
		r.aged.Store(last.stat)
		return true
	}
}

// markEdits makes git notice each file that was edited unseen, among the entries no older than since.
// It reports false if it had to leave one, such as a write-denied file or another user's.
func (t *trial) markEdits(r *repo, index *gitfiles.Index, since time.Time) bool {
	walk, seen, all := t.epoch.descent(r.top), 0, true
	for entry := range index.All() {
		if entry.Mtime.Unix() < since.Unix() {
			continue
		}
		if seen++; seen > maxRacy {
			return false
		}
		p := walk.to(entry.Path)
		if !t.judge.serves(p.path) {
			all = false
			continue
		}
		if st, err := lstat(p.path); err == nil && editedUnseen(entry, st) {
			mtime := unix.Timespec{Nsec: unix.UTIME_OMIT}
			if t.hidesEdit(r, entry, st) {
				mtime = unix.NsecToTimespec(st.Mtime.Add(time.Second).UnixNano())
			}
			at := subject{place: p, Subject: stop{path: p.path, stat: st}.subject()}
			all = !t.denial(&at, tables.Write).denies() && p.scope.Writable && touch(p.path, mtime) == nil && all
		}
	}
	return all
}
