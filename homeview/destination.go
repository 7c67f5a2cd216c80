package homeview

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// ending is how following a path came to an end.
type ending uint8

const (
	absent ending = iota
	atFile
	atFolder
	stuck // a lookup failed, or there were too many links
)

// destination is where a path leads.
type destination struct {
	// head is the segment of a head that was followed, as the row spells it.
	head string
	// path has its links followed as far as they could be, and the remainder appended.
	path   string
	ending ending
	folder tables.Identity // if atFolder
	unread string          // the lookup that failed, if stuck
	links  []host.Link     // those that were crossed
}

func (dest destination) equal(other destination) bool {
	return dest.head == other.head && dest.path == other.path && dest.ending == other.ending && dest.folder == other.folder && slices.Equal(dest.links, other.links)
}

// stoppedOnWayTo reports whether a stuck destination is the beginning of an earlier one, and not a link that was changed since.
func (dest destination) stoppedOnWayTo(earlier destination) bool {
	beyond := func(link host.Link) bool { return host.Holds(dest.unread, link.Path) }
	return len(dest.links) == 0 || host.Holds(dest.unread, earlier.path) || slices.ContainsFunc(earlier.links, beyond)
}

// follow resolves a relative path from a canonical folder. It tells seen, if set, of each folder on the way.
func (d *disk) follow(ctx context.Context, from, relative string, patience time.Duration, seen map[string]tables.Identity) destination {
	var dest destination
	step := func(w host.Way) (string, error) {
		entry, err := d.look(ctx, w.At, patience)
		dest.folder = entry.Folder
		switch {
		case err != nil, entry.Target != "":
			return entry.Target, err
		case entry.Folder == tables.Identity{}:
			return "", fs.SkipAll
		case seen != nil:
			seen[w.At] = entry.Folder
		}
		return "", nil
	}
	way, err := host.Walk(from, relative, step)
	if err == nil && way.WantsFolder && dest.folder == (tables.Identity{}) {
		_, err = step(way) // A link to "/" or "." has no name that the walk would stop at.
	}
	switch {
	case host.Absent(err):
		dest.ending = absent
	case err != nil && !errors.Is(err, fs.SkipAll):
		dest.ending, dest.unread = stuck, way.At
	case dest.folder == tables.Identity{}:
		dest.ending = atFile
	default:
		dest.ending = atFolder
	}
	dest.path, dest.links = way.End(), way.Links
	return dest
}
