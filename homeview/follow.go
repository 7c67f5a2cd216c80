package homeview

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

// disk puts a bound on each of a System's calls.
type disk struct {
	System
	looks    flights[Entry]
	listings flights[[]fs.DirEntry]
	accounts flights[string]
}

func (d *disk) look(ctx context.Context, at string, patience time.Duration) (Entry, error) {
	return d.looks.do(ctx, at, patience, func() (Entry, error) { return d.Look(at) })
}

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
	links  []string        // those that were crossed
}

func (l lead) equal(other lead) bool {
	return l.head == other.head && l.path == other.path && l.ending == other.ending && l.folder == other.folder && slices.Equal(l.links, other.links)
}

// stoppedOnWayTo reports whether a stuck lead is the beginning of an earlier one, and not a link that was changed since.
func (l lead) stoppedOnWayTo(earlier lead) bool {
	beyond := func(at string) bool { return host.Holds(l.unread, at) }
	return len(l.links) == 0 || beyond(earlier.path) || slices.ContainsFunc(earlier.links, beyond)
}

// follow resolves a relative path from a canonical folder. It tells seen, if set, of each folder on the way.
func (d *disk) follow(ctx context.Context, from, relative string, patience time.Duration, seen map[string]tables.Identity) lead {
	l := lead{path: from, ending: atFolder}
	rest := strings.Split(relative, "/")
	for len(rest) > 0 && l.ending == atFolder {
		l.path, rest = path.Join(l.path, rest[0]), rest[1:]
		entry, err := d.look(ctx, l.path, patience)
		l.folder = entry.Folder
		switch {
		case isAbsent(err):
			l.ending = absent
		case err != nil, entry.Target != "" && len(l.links) == maxLinks:
			l.ending, l.unread = stuck, l.path
		case entry.Target != "":
			l.links = append(l.links, l.path)
			l.path = path.Dir(l.path)
			if path.IsAbs(entry.Target) {
				l.path = "/"
			}
			rest = append(strings.Split(entry.Target, "/"), rest...)
		case entry.Folder == tables.Identity{}:
			l.ending = atFile
		case seen != nil:
			seen[l.path] = entry.Folder
		}
	}
	l.path = path.Join(l.path, path.Join(rest...))
	return l
}
