package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// place is a path that was wanted, and where it leads.
type place struct {
	location
	access *access
	reason string
	// spelled is the path before its links were followed.
	spelled string
	// patterns add names beside it or in it, such as its temporary files.
	patterns []pattern
}

// survey finds where the wanted paths lead on the host.
//
// Its one danger is a link that a command made in an earlier run, which could
// lead anywhere. So it follows no link inside a place that a command can write
// or once could, and the scope pins the way to each place, so that no link can be made there.
type survey struct {
	lookups
	project  string
	main     string // the path that the project is known by in all its worktrees
	stateDir string
	homes    []string // every spelling of every home
	ownHome  string   // the canonical home, if its dot names are private
	env      host.Env
	table    host.MountTable // as it was at the start
	places   []place
	// tainted has the places that a command can write, in this run or with another agent.
	tainted []place
	notices []string
}

// clone returns a survey that can be added to, and looks at the host afresh.
func (s survey) clone() *survey {
	s.lookups, s.places, s.notices = lookups{}, slices.Clone(s.places), nil
	s.tainted = slices.Clone(s.tainted)
	return &s
}

// find follows a path unless that takes a link which a command could have made.
func (s *survey) find(path string, a *access, reason string) (place, bool) {
	if !filepath.IsAbs(path) {
		return place{}, false
	}
	l, ok := s.locate(path)
	p := place{location: l, access: a, reason: reason, spelled: path}
	return p, ok && s.trusts(p)
}

func (s *survey) trusts(p place) bool {
	return !slices.ContainsFunc(p.links, func(l host.Link) bool { return s.couldBeMade(l.Path) })
}

func (s *survey) isTainted(path string) bool {
	return slices.ContainsFunc(s.tainted, func(p place) bool {
		return host.Holds(p.path, path) || slices.ContainsFunc(p.patterns, func(names pattern) bool { return names.holds(path) })
	})
}

func (s *survey) add(p place) {
	s.places = append(s.places, p)
	if p.access.writable || p.access == privateCache {
		s.tainted = append(s.tainted, p)
	}
}

// addCanonical adds the name itself, even if it is a link.
func (s *survey) addCanonical(path string, a *access, reason string) {
	l := location{path: path, found: filepath.Dir(path), stat: s.look(path).stat}
	if l.exists() {
		l.found = path
	}
	s.add(place{location: l, access: a, reason: reason, spelled: path})
}

// addTable adds the places of some rows.
func (s *survey) addTable(rows ...placeRow) {
	for _, row := range rows {
		for _, path := range s.spellings(row) {
			find := s.findUnasked
			if strings.Contains(filepath.Base(path), "*") {
				find = s.findPattern
			}
			if p, ok := find(path, row.access, row.reason); ok {
				s.add(p)
			}
		}
	}
}

// spellings returns the paths of a row, with their links not yet followed.
func (s *survey) spellings(row placeRow) (paths []string) {
	for word := range strings.FieldsSeq(row.paths) {
		paths = append(paths, s.expand(word)...)
	}
	return paths
}

// findUnasked is find for a place that no person named. Such a place may not
// stand in for a home or a private folder, as ~/.cache does if it is a link to /tmp.
func (s *survey) findUnasked(path string, a *access, reason string) (place, bool) {
	p, ok := s.find(path, a, reason)
	if !ok {
		return p, false
	}
	if host.Holds(s.project, p.path) || isMachinery(p.path) || host.HoldsAny(p.path, s.homes) || host.HoldsAny(p.path, privateFolders) {
		p.access = wayOnly
	}
	return p, true
}

// expand returns the paths that a word of a table stands for.
func (s *survey) expand(word string) []string {
	words := []string{word}
	for folder, variable := range baseFolders {
		if host.Holds(folder, word) {
			words = append(words, variable+word[len(folder):])
		}
	}
	var paths []string
	for _, word := range words {
		start, rest, _ := strings.Cut(word, "/")
		switch start {
		case "":
			start = "/"
		case "~":
			start = s.home()
		default:
			start, _, _ = strings.Cut(s.env.Get(start[1:]), ":")
		}
		if filepath.IsAbs(start) {
			paths = append(paths, filepath.Join(start, rest))
		}
	}
	return slices.Compact(paths)
}

// home returns the home that the command will use, or "" if there is none.
func (s *survey) home() string {
	if len(s.homes) == 0 {
		return ""
	}
	return s.homes[0]
}

// addAllowances adds the read directories, the writable ones, and the files that allow rows name.
func (s *survey) addAllowances(allowances []homeview.Head) {
	// A writable folder must be known before the paths that run through it.
	slices.SortStableFunc(allowances, func(a, b homeview.Head) int { return strings.Compare(a.Path, b.Path) })
	stateParts := s.partsOf(s.stateDir)
	for _, allowance := range allowances {
		a := readDirectory
		if allowance.Row.Face == tables.Write {
			a = writable
		}
		p, trusted := s.find(allowance.Path, a, fmt.Sprintf("%s from %s", allowance.Row.Rule, allowance.Row.Source))
		if trusted && a == writable {
			s.unguard(p.path)
		}
		switch {
		case p.path == "" || host.Holds(s.project, p.path):
		case !trusted:
			s.leaveOut(p, "a confined command could have made a link on the way to it; name the folder that the link leads to")
		case host.HoldsAny(p.path, stateParts) || host.AnyHolds(stateParts, p.path):
			s.leaveOut(p, "it holds part of denyfs's state folder, "+escape.Text(s.stateDir)+"; name the folders in it that you need")
		case isMachinery(p.path):
			s.leaveOut(p, "the sandbox has its own")
		default:
			s.add(p)
		}
	}
	s.places = slices.DeleteFunc(s.places, func(p place) bool { return !s.trusts(p) })
}

// unguard lifts what keeps a path from being changed, as the sentence of that refusal promises of an Edit row.
func (s *survey) unguard(path string) {
	s.places = slices.DeleteFunc(s.places, func(p place) bool { return p.path == path && (p.access == kept || p.access == sealed) })
}

// partsOf returns where a folder leads, and where its entries do.
func (s *survey) partsOf(folder string) (parts []string) {
	paths := []string{folder}
	entries, _ := os.ReadDir(folder) // One that is missing has no entries.
	for _, entry := range entries {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	for _, path := range paths {
		if l, ok := s.locate(path); ok {
			parts = append(parts, l.path)
		}
	}
	return parts
}

func (s *survey) leaveOut(p place, why string) {
	s.notices = append(s.notices, fmt.Sprintf("`%s` (%s) is left out: %s.", escape.Text(p.spelled), escape.Text(p.reason), why))
}

// isMachinery reports whether a path is the root, or part of the sandbox's own /proc or /dev.
func isMachinery(path string) bool {
	return path == "/" || host.Holds("/proc", path) || host.Holds("/dev", path) && !host.Holds("/dev/shm", path)
}
