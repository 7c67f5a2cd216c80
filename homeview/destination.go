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

// lead is where a path leads.
type lead struct {
	// head is the segment of a head that was followed, as the row spells it.
	head string
	// path has its links followed as far as they could be, and the remainder appended.
	path   string
	ending ending
	folder tables.Identity // if atFolder
	unread string          // the lookup that failed, if stuck
	links  []host.Link     // those that were crossed
}

func (l lead) equal(other lead) bool {
	return l.head == other.head && l.path == other.path && l.ending == other.ending && l.folder == other.folder && slices.Equal(l.links, other.links)
}

// stoppedOnWayTo reports whether a stuck lead is the beginning of an earlier one, and not a link that was changed since.
func (l lead) stoppedOnWayTo(earlier lead) bool {
	beyond := func(link host.Link) bool { return host.Holds(l.unread, link.Path) }
	return len(l.links) == 0 || host.Holds(l.unread, earlier.path) || slices.ContainsFunc(earlier.links, beyond)
}

// follow resolves a relative path from a canonical folder. It tells seen, if set, of each folder on the way.
func (d *disk) follow(ctx context.Context, from, relative string, patience time.Duration, seen map[string]tables.Identity) lead {
	var l lead
	step := func(w host.Way) (string, error) {
		entry, err := d.look(ctx, w.At, patience)
		l.folder = entry.Folder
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
	if err == nil && way.WantsFolder && l.folder == (tables.Identity{}) {
		_, err = step(way) // A link to "/" or "." has no name that the walk would stop at.
	}
	switch {
	case host.Absent(err):
		l.ending = absent
	case err != nil && !errors.Is(err, fs.SkipAll):
		l.ending, l.unread = stuck, way.At
	case l.folder == tables.Identity{}:
		l.ending = atFile
	default:
		l.ending = atFolder
	}
	l.path, l.links = way.End(), way.Links
	return l
}
