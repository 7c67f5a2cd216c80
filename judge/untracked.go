package judge

import (
	"context"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// git's untracked cache keeps, in the index, the untracked names that a folder had when its attributes were such and such.
// Where the view has the source's own path, each side would trust the other's notes: the host's git would take a work tree
// with hidden files for clean, and remove it. So once git uses that cache, folders are shown with a size
// that is neither the disk's nor the one under other rules. Nothing else that git compares is free to differ.

// maxPadding bounds what is added to a folder's size.
const maxPadding = 1 << 16

type untrackedCache struct {
	used atomic.Bool
	// announced says that no sizes are cached from before it was used.
	announced atomic.Bool
}

// padFolders is for a git that begins its work. It returns the wait that must come first, or nil.
func (t *trial) padFolders(r *repo) func(context.Context) bool {
	j := t.judge
	if j.untracked.announced.Load() {
		return nil
	}
	if index := j.read(t.ctx, r).index; (index == nil || !index.CachesUntracked()) && !t.configured(r, gitfiles.Setting.CachesUntracked) {
		return nil
	}
	j.untracked.used.Store(true)
	return func(context.Context) bool {
		j.listeners.tell()
		j.untracked.announced.Store(true)
		return true
	}
}

// padded returns the attributes to show for a folder, if they are not its own.
func (t *trial) padded(own *tables.Stat) *tables.Stat {
	if !t.judge.untracked.used.Load() {
		return nil
	}
	st := *own
	st.Size += t.epoch.padding
	return &st
}
