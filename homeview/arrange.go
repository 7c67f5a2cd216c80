package homeview

import (
	"os"
	"path"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// arrangement is a layout with the links in its heads followed.
type arrangement struct {
	placed []tables.Placed
	// folders has the folders that heads of deny rows run through, by canonical path.
	folders map[string]tables.Identity
	heads   []Head
}

func (l *layout) arrange(found, auxiliary destinations) (*arrangement, error) {
	a := &arrangement{placed: make([]tables.Placed, 0, len(l.sites)), folders: map[string]tables.Identity{}}
	cases, auxiliaryCases := found.otherCases(), auxiliary.otherCases()
	for i := range l.sites {
		s := &l.sites[i]
		switch {
		case s.auxiliary:
			a.place(s, auxiliary)
			a.placeOtherCases(s, auxiliary, auxiliaryCases)
		case s.ifExists == "" || found.mayExist(s.ifExists):
			a.place(s, found)
			a.placeOtherCases(s, found, cases)
		}
		if len(a.placed) > tables.MaxSegments {
			return nil, tables.TooManySegments(s.Row)
		}
	}
	return a, nil
}

// mayExist reports whether a path of rootedDepth segments exists, or could not be looked up.
func (found destinations) mayExist(at string) bool {
	_, there := found[at]
	return there || found[path.Dir(at)].ending == stuck
}

// place puts a site where it is spelled, and then wherever a link in its head leads.
func (a *arrangement) place(s *site, found destinations) {
	a.placed = append(a.placed, s.Placed)
	denies := s.node != nil && s.denies(found[s.node.path])
	end := ""
	for n := s.node; n != nil; n = n.parent {
		dest := found[n.path]
		if denies && dest.ending == atFolder {
			a.folders[dest.path] = dest.folder
		}
		if len(dest.links) == 0 {
			continue
		}
		moved := path.Join(dest.path, s.node.path[len(n.path):])
		a.follow(s, n.path, moved, dest.links)
		if end == "" {
			end = moved
		}
	}
	if end == "" && s.Reach == tables.FromRoot {
		end = s.Head
	}
	if denies && end != "" && end != os.DevNull {
		a.heads = append(a.heads, Head{s.Row, end})
	}
}

// placeOtherCases does the same for the segments of a head that are on the disk in another letter case.
func (a *arrangement) placeOtherCases(s *site, found destinations, cases map[string][]string) {
	for n := s.node; n != nil && s.Row.NamesAnyCase(); n = n.parent {
		for _, at := range cases[n.path] {
			dest := found[at]
			moved := path.Join(dest.path, s.node.path[len(n.path):])
			if len(dest.links) > 0 {
				a.follow(s, at, moved, dest.links)
			}
			if s.denies(dest) && moved != os.DevNull {
				a.heads = append(a.heads, Head{s.Row, moved})
			}
		}
	}
}

// denies reports whether the site denies what its head leads to.
// A folder is nothing to the env group, be it a virtual environment or the far end of a link to "/".
func (s *site) denies(end destination) bool {
	return s.Row.Effect.Denies() && s.Row.Guards() && (!s.Row.SparesPublic() || end.ending != atFolder)
}

func (a *arrangement) follow(s *site, via, moved string, links []host.Link) {
	// A history is turned off by linking it to /dev/null, which holds nothing and which everything needs.
	if moved != os.DevNull {
		a.placed = append(a.placed, tables.Placed{Row: s.Row, Pattern: s.Pattern, Head: moved, Via: via})
	}
	if s.Row.Guards() && s.Row.Group != tables.GroupGit && !s.Row.SparesMost() {
		for _, link := range links {
			a.placed = append(a.placed, tables.Placed{Row: s.Row, Pattern: s.Pattern, Reach: tables.LinkOnly, Head: link.Path})
		}
	}
}
