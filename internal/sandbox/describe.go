package sandbox

import (
	"slices"
	"strings"
)

// Shown is one place of a plan, for a person to read.
type Shown struct {
	Path, Access, Reason string
	// Missing marks a listed place where nothing is yet.
	Missing  bool
	Writable bool
}

// Describe returns the plan's places, sorted by path. Call it before the sandbox starts.
func (p *Plan) Describe() []Shown {
	var all []Shown
	for _, at := range p.all.places {
		if at.access == wayOnly {
			continue
		}
		shown := Shown{Path: at.path, Access: at.access.name, Reason: at.reason, Missing: !at.exists(), Writable: at.access.writable}
		if at.extended {
			shown.Path += "{,.*}"
		}
		if at.access == system {
			if !slices.Contains(outermost(p.all.paths(system)), at.path) {
				continue // Such as /bin, where it leads into /usr.
			}
			shown.Access = "system, native"
			if !p.isNative(at.path) {
				shown.Access, shown.Reason = "system, filtered", p.filtered[at.path]
			}
		}
		all = append(all, shown)
	}
	for _, m := range p.mounts {
		switch m.Kind {
		case mountPrivate:
			all = append(all, Shown{Path: m.Path, Access: "private", Reason: "empty, and gone when the command ends"})
		case mountProc:
			all = append(all, Shown{Path: m.Path, Access: "private", Reason: "the sandbox's processes only"})
		}
	}
	all = append(all, Shown{Path: "/dev", Access: "private", Reason: "null, zero, full, random and terminals"})
	slices.SortStableFunc(all, func(a, b Shown) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b Shown) bool { return a.Path == b.Path && a.Access == b.Access })
}

func (p *Plan) isNative(path string) bool {
	return slices.ContainsFunc(p.native, func(folder nativeFolder) bool { return folder.path == path })
}
