package gitview

import (
	"context"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
)

// stageOurs is the side of a conflict that the work tree had before.
const stageOurs = 2

// Sides returns the entries of a path that the innermost index around it has in conflict.
func (v *View) Sides(ctx context.Context, path string) (sides []gitfiles.Entry) {
	name, r := v.innermost(ctx, path)
	for _, side := range r.index.Sides(name) {
		sides = append(sides, detached(side))
	}
	return sides
}

// ours returns the entry that a path had before its conflict, or the zero Entry.
func (v *View) ours(ctx context.Context, path string) gitfiles.Entry {
	for _, side := range v.Sides(ctx, path) {
		if side.Stage != stageOurs {
			continue
		}
		if earlier, known := v.unstaged.Get(path); known && earlier.ID == side.ID {
			return earlier
		}
		return gitfiles.Entry{Path: side.Path, ID: side.ID, Mode: side.Mode}
	}
	return gitfiles.Entry{}
}

// keepConflicted remembers the entries that a conflict has taken the attributes from.
// Only those can vouch for a file that has been through a filter.
func (v *View) keepConflicted(r *Repo, last, next *gitfiles.Index) {
	for name := range next.Conflicts() {
		if entry, had := last.Lookup(name); had && entry.Stage == 0 {
			v.unstaged.Put(host.Join(r.top, name), detached(entry))
		}
	}
}
