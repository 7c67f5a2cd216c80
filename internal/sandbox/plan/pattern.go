package plan

import (
	"path/filepath"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
)

// A pattern is the names in a folder that start and end in some way, and what they offer.
type pattern struct {
	folder, prefix, suffix string
	access                 *access
}

func (p pattern) length() int { return len(p.prefix) + len(p.suffix) }

func (p pattern) matches(name string) bool {
	return len(name) >= p.length() && strings.HasPrefix(name, p.prefix) && strings.HasSuffix(name, p.suffix)
}

// holds reports whether a path is one of the names, or lies below one.
func (p pattern) holds(path string) bool {
	rest, below := host.Below(p.folder, path)
	name, _, _ := strings.Cut(rest, "/")
	return below && name != "" && p.matches(name)
}

// findPattern is findUnasked for a path whose last name has a star.
// If that ends with it, the name before it is the place, so that a link there is followed.
func (s *survey) findPattern(path string, a *access, reason string) (place, bool) {
	prefix, suffix, _ := strings.Cut(filepath.Base(path), "*")
	folder, ok := s.find(filepath.Dir(path), a, reason)
	if !ok {
		return folder, false
	}
	name := prefix
	if suffix != "" || prefix == "" {
		name += "*" + suffix
	}
	p, ok := s.findUnasked(filepath.Join(filepath.Dir(path), name), a, reason)
	if ok && p.access != wayOnly {
		p.patterns = []pattern{{folder.path, prefix, suffix, a}}
		if targetFolder, target := host.Split(p.path); p.path != host.Join(folder.path, name) {
			p.patterns = append(p.patterns, pattern{targetFolder, target + ".", "", a})
		}
	}
	return p, ok
}
