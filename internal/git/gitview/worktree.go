package gitview

import (
	"context"
	"iter"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// WorkTreeOf returns the innermost work tree around a path, and its git folder. Both are empty for one of git's own files.
func (v *View) WorkTreeOf(ctx context.Context, path string) (top, gitDir string) {
	for top := path; top != "/"; {
		var name string
		if top, name = host.Split(top); strings.EqualFold(name, ".git") {
			break
		}
		r, err := v.repoAt(ctx, top)
		if err != nil || r != nil && host.Holds(r.gitDir, path) {
			break
		}
		if r != nil {
			return r.top, r.gitDir
		}
	}
	return "", ""
}

// Entry returns what the innermost index around a path has for it, or the zero Entry. Of a conflict, that is what it had before.
func (v *View) Entry(ctx context.Context, path string) gitfiles.Entry {
	_, entry, _ := v.entryOf(ctx, path)
	if entry.Stage != 0 {
		return v.ours(ctx, path)
	}
	return detached(entry)
}

// detached returns a copy that lets the rest of the index go.
func detached(entry gitfiles.Entry) gitfiles.Entry {
	entry.Path, entry.ID = strings.Clone(entry.Path), gitfiles.ObjectID(strings.Clone(string(entry.ID)))
	return entry
}

// IndexedAs returns the blob that the index has for a file, if the file is unchanged since, and otherwise "".
func (v *View) IndexedAs(ctx context.Context, s *tables.Subject) gitfiles.ObjectID {
	if !s.Stat.IsRegular() && !s.Stat.IsSymlink() {
		return ""
	}
	entry := v.Entry(ctx, s.Path)
	if entry.ID == "" || entry.IntentToAdd {
		return ""
	}
	// Only the times can vouch for a file that has been through a filter.
	untouched := entry.Mtime.Equal(s.Stat.Mtime) && entry.Ctime.Equal(s.Stat.Ctime) && int64(entry.Size) == s.Stat.Size
	if untouched || s.Stat.Size <= maxHashed && v.matches(gitfiles.Entry{ID: entry.ID}, s) {
		return entry.ID
	}
	return ""
}

// ExpectedBelow yields the files that git expects at any depth in a folder.
func (v *View) ExpectedBelow(ctx context.Context, folder string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rel, r := range v.indexes(ctx, folder) {
			for entry := range r.index.Below(rel) {
				if expected(entry) && !yield(folder+entry.Path[len(rel):]) {
					return
				}
			}
		}
	}
}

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
