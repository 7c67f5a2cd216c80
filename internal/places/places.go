// Package places says which rows and which scope hold at a path of a view, bind mounts included.
package places

import (
	"context"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A Layout is what holds for a view under any rules.
type Layout struct {
	Source, Project string
	Scope           func(path string) tables.Scope
	Mounts          *Mounts
	// Stores, if set, is a folder that holds only what sandboxes wrote, and so no name of a file of the source.
	Stores string
}

// Serves reports whether the view shows a path, before any row applies.
func (l *Layout) Serves(path string) bool { return host.Holds(l.Source, path) && l.Scope(path).Shown }

// A Map finds places under one placement and one set of bind mounts. It is safe for concurrent use.
type Map struct {
	*Layout
	Placement *homeview.Placement
	folders   cache.Map[string, *knownFolder]
}

// Hides reports whether the view refuses to look a stop up, whatever its content.
func (m *Map) Hides(s host.Stop) bool {
	p := m.ByName(s.Path)
	row := p.Match(tables.Read, s.Stat.IsDir()).Deny
	return row != nil && !row.SparesPublic() && !row.SparesMost()
}

// A knownFolder is valid for as long as the same folders lead to it.
type knownFolder struct {
	Place
	in    *Map
	chain []tables.Identity
}

func (f *knownFolder) isAt(path string, chain []tables.Identity) bool {
	return f != nil && f.Path == path && slices.Equal(f.chain, chain)
}

// A Place is a path with the rows and the scope that hold there.
type Place struct {
	Path  string
	Spot  homeview.Spot
	Scope tables.Scope
	// bound says that this is part of the project, mounted elsewhere, so every row follows it.
	bound bool
}

// Rows is the spot to match by. A passage is outside the project, whose
// rows for any depth must not close the way to it.
func (p *Place) Rows() homeview.Spot {
	if (p.Scope.AnchoredOnly || p.Scope.Passage && !p.Scope.Shown) && !p.bound {
		return p.Spot.Anchored()
	}
	return p.Spot
}

// Match returns the rows that hold here on one face.
func (p *Place) Match(face tables.Face, isDir bool) tables.Match { return p.Rows().Match(face, isDir) }

// Offered reports whether the view has this name at all, before any row applies.
func (p *Place) Offered() bool { return p.Scope.Shown || p.Scope.Passage }

// Child returns the place of an entry. Its identity matters only if it is a folder.
func (m *Map) Child(parent *Place, path string, id tables.Identity) Place {
	_, name := host.Split(path)
	p := Place{Path: path, Spot: parent.Spot.Child(name, id), Scope: m.Scope(path), bound: parent.bound}
	m.addOrigins(&p, path)
	return p
}

// Named is Child for an entry that is known only by its name.
func (m *Map) Named(parent *Place, name string) Place {
	return m.Child(parent, host.Join(parent.Path, name), tables.Identity{})
}

// addOrigins has p judged also as what it is a bind mount of, if one is at point.
func (m *Map) addOrigins(p *Place, point string) {
	project := m.Project
	for _, origin := range m.Mounts.Table().origins[point] {
		other := m.spelled(origin + p.Path[len(point):])
		// Depth is counted from the project root, whatever the folders above its origin are called.
		if host.Holds(point, project) {
			other = other.Anchored()
		}
		p.Spot, p.bound = p.Spot.Also(other), p.bound || host.Holds(project, origin)
	}
}

func (m *Map) spelled(path string) homeview.Spot {
	spot := m.Placement.Root()
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		spot = spot.Child(name, tables.Identity{})
	}
	return spot
}

// ByName returns the place of any path, with no look at the disk and so no home view.
func (m *Map) ByName(path string) Place { return m.placeAt(path, m.spelled(path)) }

// Find returns the place of any path, looking up each of its folders.
func (m *Map) Find(ctx context.Context, path string) Place {
	return m.placeAt(path, m.Placement.Find(ctx, path))
}

func (m *Map) placeAt(path string, spot homeview.Spot) Place {
	p := Place{Path: path, Spot: spot, Scope: m.Scope(path)}
	for point := path; point != "/"; point, _ = host.Split(point) {
		m.addOrigins(&p, point)
	}
	return p
}

// Folder returns the place of a folder, given the identities from the source down to it.
// Its scope may be out of date, and is not inherited.
func (m *Map) Folder(ctx context.Context, path string, chain []tables.Identity) *Place {
	return &m.folder(ctx, path, chain).Place
}

func (m *Map) folder(ctx context.Context, path string, chain []tables.Identity) *knownFolder {
	if known, _ := m.folders.Get(path); known.isAt(path, chain) {
		return known
	}
	known := &knownFolder{in: m, chain: slices.Clone(chain)}
	if len(chain) <= 1 {
		known.Place = m.Find(ctx, path)
	} else {
		parentPath, _ := host.Split(path)
		parent, id := m.Folder(ctx, parentPath, chain[:len(chain)-1]), chain[len(chain)-1]
		// The watch lags a little, and is not told when a folder that holds a mount is renamed.
		if id != (tables.Identity{}) && host.MayBeMountPoint(path) {
			m.Mounts.Read()
		}
		known.Place = m.Child(parent, path, id)
	}
	if known.Spot.Unread() == "" && m.Mounts.Table().Err == nil {
		m.folders.Put(path, known)
	}
	return known
}

// A Locator finds the subjects of one operation. It keeps the last folder, which the entries of a listing share.
type Locator struct{ last *knownFolder }

// Locate returns the place of a filesystem's subject.
func (l *Locator) Locate(ctx context.Context, m *Map, s *tables.Subject) Place {
	if s.Path == m.Source && s.Stat != nil {
		p := *m.Folder(ctx, s.Path, []tables.Identity{s.Stat.Identity})
		p.Scope = m.Scope(s.Path)
		return p
	}
	if len(s.Folders) == 0 {
		return m.Find(ctx, s.Path)
	}
	if parent, _ := host.Split(s.Path); !l.last.isAt(parent, s.Folders) || l.last.in != m {
		l.last = m.folder(ctx, parent, s.Folders)
	}
	var id tables.Identity
	if s.Stat.IsDir() {
		id = s.Stat.Identity
	}
	return m.Child(&l.last.Place, s.Path, id)
}

// A Descent finds the places of sorted paths, by name. It keeps the folders above the last one.
type Descent struct {
	places  *Map
	folders []Place
}

// Descent starts at a folder, by its name.
func (m *Map) Descent(top string) *Descent { return m.DescentFrom(m.ByName(top)) }

// DescentFrom starts at a place that was found in another way.
func (m *Map) DescentFrom(top Place) *Descent { return &Descent{m, []Place{top}} }

// To returns the place of a path that is relative to the top.
func (d *Descent) To(rel string) Place {
	path := host.Join(d.folders[0].Path, rel)
	for len(d.folders) > 1 && !host.Holds(d.folders[len(d.folders)-1].Path, path) {
		d.folders = d.folders[:len(d.folders)-1]
	}
	for {
		parent := &d.folders[len(d.folders)-1]
		rest, _ := host.Below(parent.Path, path)
		slash := strings.IndexByte(rest, '/')
		if slash < 0 {
			return d.places.Child(parent, path, tables.Identity{})
		}
		d.folders = append(d.folders, d.places.Child(parent, path[:len(path)-len(rest)+slash], tables.Identity{}))
	}
}
