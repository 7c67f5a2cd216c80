package judge

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// An epoch holds what is known under one placement and one set of bind mounts.
type epoch struct {
	judge     *Judge
	placement *homeview.Placement
	folders   cache[string, *knownFolder]
	links     hardLinks
	// padding is what a folder's size gains, for git's untracked cache.
	padding int64
}

// A knownFolder is valid for as long as the same folders lead to it.
type knownFolder struct {
	place
	chain []tables.Identity
}

// A place is a path with the rows and the scope that hold there.
type place struct {
	path  string
	spot  homeview.Spot
	scope Scope
	// bound says that this is part of the project, mounted elsewhere, so every row follows it.
	bound bool
}

var everything = Scope{Shown: true, Writable: true}

func (j *Judge) epochOf(placement *homeview.Placement) *epoch {
	e := j.epoch.Load()
	if e == nil || e.placement != placement {
		e = &epoch{judge: j, placement: placement, padding: 1 + rand.Int64N(maxPadding)}
		j.epoch.Store(e)
	}
	return e
}

// rows is the spot to match by. A passage is outside the project, whose
// rows for any depth must not close the way to it.
func (p *place) rows() homeview.Spot {
	if (p.scope.AnchoredOnly || p.scope.Passage && !p.scope.Shown) && !p.bound {
		return p.spot.Anchored()
	}
	return p.spot
}

func (p *place) match(face tables.Face, isDir bool) tables.Match { return p.rows().Match(face, isDir) }

func (p *place) offered() bool { return p.scope.Shown || p.scope.Passage }

// child returns the place of an entry. Its identity matters only if it is a folder.
func (e *epoch) child(parent *place, path string, id tables.Identity) place {
	_, name := split(path)
	p := place{path: path, spot: parent.spot.Child(name, id), scope: e.judge.scope(path), bound: parent.bound}
	e.addOrigins(&p, path)
	return p
}

// named is child for an entry that is known only by its name.
func (e *epoch) named(parent *place, name string) place {
	return e.child(parent, join(parent.path, name), tables.Identity{})
}

func (j *Judge) scope(path string) Scope {
	if j.options.Scope == nil {
		return everything
	}
	return j.options.Scope(path)
}

// addOrigins has p judged also as what it is a bind mount of, if one is at point.
func (e *epoch) addOrigins(p *place, point string) {
	project := e.judge.options.Project
	for _, origin := range e.judge.mounts.Load().origins[point] {
		other := e.spelled(origin + p.path[len(point):])
		// Depth is counted from the project root, whatever the folders above its origin are called.
		if host.Holds(point, project) {
			other = other.Anchored()
		}
		p.spot, p.bound = p.spot.Also(other), p.bound || host.Holds(project, origin)
	}
}

func (e *epoch) spelled(path string) homeview.Spot {
	spot := e.placement.Root()
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		spot = spot.Child(name, tables.Identity{})
	}
	return spot
}

// byName returns the place of any path, with no look at the disk and so no home view.
func (e *epoch) byName(path string) place { return e.placeAt(path, e.spelled(path)) }

// find returns the place of any path, looking up each of its folders.
func (e *epoch) find(ctx context.Context, path string) place {
	return e.placeAt(path, e.placement.Find(ctx, path))
}

func (e *epoch) placeAt(path string, spot homeview.Spot) place {
	p := place{path: path, spot: spot, scope: e.judge.scope(path)}
	for point := path; point != "/"; point, _ = split(point) {
		e.addOrigins(&p, point)
	}
	return p
}

// folder returns the place of a folder, given the identities from the source down to it.
// Its scope may be out of date, and is not inherited.
func (e *epoch) folder(ctx context.Context, path string, chain []tables.Identity) *place {
	if known, ok := e.folders.get(path); ok && slices.Equal(known.chain, chain) {
		return &known.place
	}
	known := &knownFolder{chain: slices.Clone(chain)}
	if len(chain) <= 1 {
		known.place = e.find(ctx, path)
	} else {
		parentPath, _ := split(path)
		parent, id := e.folder(ctx, parentPath, chain[:len(chain)-1]), chain[len(chain)-1]
		// The watch lags a little, and is not told when a folder that holds a mount is renamed.
		if id != (tables.Identity{}) && mayBeMountPoint(path) {
			e.judge.readMounts()
		}
		known.place = e.child(parent, path, id)
	}
	if known.spot.Unread() == "" && e.judge.mounts.Load().err == nil {
		e.folders.put(path, known)
	}
	return &known.place
}

// locate returns the place of a filesystem's subject.
func (e *epoch) locate(ctx context.Context, s *tables.Subject) place {
	if s.Path == e.judge.options.Source && s.Stat != nil {
		p := *e.folder(ctx, s.Path, []tables.Identity{s.Stat.Identity})
		p.scope = e.judge.scope(s.Path)
		return p
	}
	if len(s.Folders) == 0 {
		return e.find(ctx, s.Path)
	}
	parent, _ := split(s.Path)
	return e.child(e.folder(ctx, parent, s.Folders), s.Path, folderIdentity(s.Stat))
}

func folderIdentity(st *tables.Stat) tables.Identity {
	if st.IsDir() {
		return st.Identity
	}
	return tables.Identity{}
}

// A descent finds the places of sorted paths, by name. It keeps the folders above the last one.
type descent struct {
	epoch   *epoch
	folders []place
}

func (e *epoch) descent(top string) *descent { return &descent{e, []place{e.byName(top)}} }

// to returns the place of a path that is relative to the top.
func (d *descent) to(rel string) place {
	path := join(d.folders[0].path, rel)
	for len(d.folders) > 1 && !host.Holds(d.folders[len(d.folders)-1].path, path) {
		d.folders = d.folders[:len(d.folders)-1]
	}
	for {
		parent := &d.folders[len(d.folders)-1]
		rest, _ := below(parent.path, path)
		slash := strings.IndexByte(rest, '/')
		if slash < 0 {
			return d.epoch.child(parent, path, tables.Identity{})
		}
		d.folders = append(d.folders, d.epoch.child(parent, path[:len(path)-len(rest)+slash], tables.Identity{}))
	}
}
