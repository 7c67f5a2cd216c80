package gitview

import (
	"context"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Tracks reports whether an index has a path, or may have and cannot be read.
func (v *View) Tracks(ctx context.Context, path string) bool {
	for path, r := range v.indexes(ctx, path) {
		if _, tracked := r.index.Lookup(path); tracked || r.err != nil {
			return true
		}
	}
	return false
}

// Uncovers returns a row that spares tracked files, if moving a folder would bring a file that it hides to a tracked name.
// An index that cannot be read spares nothing.
func (v *View) Uncovers(ctx context.Context, from, to string) *tables.Row {
	for rel, r := range v.indexes(ctx, to) {
		walk := v.places.Descent(path.Clean(strings.TrimSuffix(to, rel)))
		for entry := range r.index.Below(rel) {
			p := walk.To(entry.Path)
			rest, _ := host.Below(to, p.Path)
			if row := p.Match(tables.Read, false).Deny; row != nil && row.UntrackedOnly && v.hidesUntracked(ctx, host.Join(from, rest), p.Path) {
				return row
			}
		}
	}
	return nil
}

// hidesUntracked reports whether a row hides a file, whose bytes are not those that git has for it or for its next name.
func (v *View) hidesUntracked(ctx context.Context, file, next string) bool {
	st, err := v.source.Lstat(file)
	if err != nil {
		return !host.Absent(err)
	}
	p, s := v.places.ByName(file), v.source.Subject(file, st)
	return st.IsRegular() && p.Match(tables.Read, false).Deny != nil &&
		!v.HostTracks(ctx, file) && !v.Authored(s) && !v.Committed(ctx, file, s) && !v.Committed(ctx, next, s)
}
