package gitview

import (
	"context"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// git's untracked cache keeps, in the index, the untracked names that a folder had when its attributes were such and such.
// Where the view has the source's own path, each side would trust the other's notes: the host's git would take a work tree
// with hidden files for clean, and remove it. So once git uses that cache, folders are shown with a size
// that is neither the disk's nor the one under other rules. Nothing else that git compares is free to differ.

// maxPadding bounds what is added to a folder's size.
const maxPadding = 1 << 16

// padFolders is for a git that begins its work. It returns the wait that must come first, or nil.
func (v *View) padFolders(ctx context.Context, r *Repo) Wait {
	if v.padsAnnounced.Load() {
		return nil
	}
	if !v.read(ctx, r).index.CachesUntracked() && !v.settings.Any(ctx, r.gitDir, gitfiles.Setting.CachesUntracked) {
		return nil
	}
	v.pads.Store(true)
	return func() {
		v.config.DropCaches()
		v.padsAnnounced.Store(true)
	}
}

// padded returns the attributes to show for a folder, if they are not its own.
func (v *View) padded(own *tables.Stat) *tables.Stat {
	if !v.pads.Load() {
		return nil
	}
	st := *own
	st.Size += v.padding
	return &st
}
