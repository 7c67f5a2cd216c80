package gitview

import (
	"cmp"
	"context"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/revisions"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// git reset changes entries of the index and leaves the files, for `git add` to stage again. It cannot add a hidden file,
// so the next commit would drop that file's change, and an entry that has lost its attributes would show as modified for ever.
// So the new index is mended before it is put in place.

// LongAgo is the mtime of a file that git could not check by reading it. git reads any file that is as new as its index.
var LongAgo = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Restaging is a command that changes entries without checking them out.
type Restaging struct {
	// Target is the revision that a reset moves HEAD to, if it may be one of those.
	Target string
	// KeepsAll is for stash, which unstages only what it has just checked out.
	KeepsAll bool
	// Hidden reports whether git cannot read the file at a place.
	Hidden func(places.Place) bool
	// Resolved has the entry, with its size, for each file that git add was shown as empty.
	Resolved map[string]gitfiles.Entry
}

// A Mended index is to take the place of the one that git has written.
type Mended struct {
	// Index is nil if git's will do.
	Index []byte
	// Taken has the hidden files whose entries have come from Target, and so are ahead of the files. A removed one has no ID.
	// It is nil if the index could not be read.
	Taken map[string]gitfiles.Entry
}

// Restage mends a new index for the path to.
func (v *View) Restage(ctx context.Context, incoming *tables.Subject, to string, how Restaging) (m Mended) {
	r := v.RepoOf(ctx, to)
	if r == nil {
		return m
	}
	last, next := v.read(ctx, r).index, v.indexIn(incoming)
	if last == nil || next == nil {
		return m
	}
	sides := sidesOf{reader: revisions.Open(ctx, v.config.Finder, r.gitDir), how: how}
	defer sides.reader.Close()
	entries, walk := map[string]*gitfiles.Entry{}, v.places.Descent(r.top)
	m.Taken = map[string]gitfiles.Entry{}
	for _, c := range uncheckedOut(last, next) {
		name := cmp.Or(c.before.Path, c.after.Path)
		if !how.Hidden(walk.To(name)) {
			continue
		}
		choice, file := sides.choose(name, c), host.Join(r.top, name)
		switch {
		case choice == keep && c.before.ID == "":
			entries[name] = nil
		case choice == keep && fits(next, entries, name):
			entries[name] = &c.before
		case c.after.ID != "":
			entries[name] = v.withAttributes(file, c.after)
		}
		if choice == take {
			m.Taken[file] = c.after
		}
		if choice != keep && c.before.Mtime.After(LongAgo) {
			v.unstaged.Put(file, detached(c.before))
		}
	}
	for _, side := range how.Resolved {
		before, _ := last.Lookup(side.Path)
		added, found := next.Lookup(side.Path)
		// Only an entry that was made from the file has its times.
		if !found || added == before || added.Stage != 0 || added.Size != 0 || added.Mtime.Unix() == 0 {
			continue
		}
		added.ID, added.Size = side.ID, side.Size
		if side.Mode == unix.S_IFLNK {
			added.Mode = side.Mode
		}
		entries[side.Path] = &added
	}
	if len(entries) > 0 {
		m.Index = next.With(entries)
	}
	return m
}

// withAttributes completes a hidden file's entry, so that its stand-in matches it.
func (v *View) withAttributes(file string, entry gitfiles.Entry) *gitfiles.Entry {
	if earlier, ok := v.unstaged.Get(file); ok && earlier.Path == entry.Path && earlier.ID == entry.ID && earlier.Mode == entry.Mode {
		return &earlier
	}
	// The true size is not to be told. Any will do but 0, which has git read the file.
	entry.Size, entry.Mtime, entry.Ctime = 1, LongAgo, LongAgo
	entry.UID, entry.GID = uint32(unix.Getuid()), uint32(unix.Getgid())
	return &entry
}

// An entryChange has the zero Entry on a side that lacks the path.
type entryChange struct{ before, after gitfiles.Entry }

// uncheckedOut lists the files that the next index drops, or has with no attributes. An intent to add one stages nothing, and so counts as no entry.
// The dropped ones come last, since whether they can be kept depends on what becomes of the others.
func uncheckedOut(last, next *gitfiles.Index) (changes []entryChange) {
	plain := func(e gitfiles.Entry) bool {
		return e.Stage == 0 && expected(e) && e.Mode != gitfiles.ModeGitlink && !e.IntentToAdd
	}
	for after := range next.All() {
		if !plain(after) || after.Mtime.Unix() != 0 {
			continue
		}
		before, _ := last.Lookup(after.Path)
		if !plain(before) {
			before = gitfiles.Entry{}
		}
		changes = append(changes, entryChange{before, after})
	}
	for before := range last.All() {
		if after, kept := next.Lookup(before.Path); (!kept || after.IntentToAdd) && plain(before) {
			changes = append(changes, entryChange{before: before})
		}
	}
	return changes
}

// fits reports whether an index can have a file at a path: no entry above or below that is left once it is mended.
func fits(index *gitfiles.Index, mends map[string]*gitfiles.Entry, name string) bool {
	isDropped := func(name string) bool {
		entry, mended := mends[name]
		return mended && entry == nil
	}
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		_, isFile := index.Lookup(folder)
		if _, collapsed := index.Lookup(folder + "/"); isFile && !isDropped(folder) || collapsed {
			return false
		}
	}
	for entry := range index.Below(name) {
		if !isDropped(entry.Path) {
			return false
		}
	}
	return true
}

// A choice says which entry a hidden file gets.
type choice uint8

const (
	unstage choice = iota // the new one, as was asked
	keep                  // the old one, which `git add` would have brought back
	take                  // the new one, which is a later version than the file
)

// sidesOf compares the commits on both sides of a reset. It finds them when they are first needed.
type sidesOf struct {
	reader     *revisions.Reader
	how        Restaging
	found      bool
	head, base gitfiles.ObjectID
}

// choose picks the version that a merge of the two sides would, and the file's own where that is in doubt.
func (s *sidesOf) choose(name string, c entryChange) choice {
	switch {
	case c.before.ID == c.after.ID && c.before.Mode == c.after.Mode && c.before.Mtime.Unix() != 0:
		return keep
	case s.how.KeepsAll && c.after.ID != "" && c.before.ID != "" && c.before.ID != c.after.ID:
		return keep
	case s.how.Target == "" || c.before.ID == c.after.ID && c.before.Mode == c.after.Mode:
		return unstage
	}
	if !s.found {
		s.found, s.head = true, s.reader.Head()
		if target := s.reader.Resolve(s.how.Target); target != "" {
			s.base = s.reader.MergeBase(s.head, target)
		}
	}
	atHead := s.reader.FileAt(s.head, name)
	switch {
	case c.after.ID == atHead && c.before.ID != atHead:
		return unstage
	case s.base != "" && c.before.ID == atHead && c.after.ID != atHead && s.reader.FileAt(s.base, name) == atHead:
		return take
	}
	return keep
}
