package gitview

import "context"

// Tracks reports whether an index has a path, or may have and cannot be read.
func (v *View) Tracks(ctx context.Context, path string) bool {
	for path, r := range v.indexes(ctx, path) {
		if r.err != nil {
			return true
		}
		if r.index == nil {
			continue
		}
		if _, tracked := r.index.Lookup(path); tracked {
			return true
		}
	}
	return false
}
