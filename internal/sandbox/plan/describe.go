package plan

import (
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// Shown is one place of a plan, for a person to read.
type Shown struct {
	Path, Access, Reason string
	Writable             bool // on the host, or in the private home
	// Missing marks a listed place where nothing is yet.
	Missing bool
}

// Describe returns the plan's places, sorted by path. Call it before the sandbox runs.
func (p *Plan) Describe() []Shown {
	all := []Shown{{Path: "/dev", Access: "private", Reason: "null, zero, full, random and terminals"}}
	all = append(all, p.extras...)
	for _, at := range p.all.places {
		if at.access != wayOnly && (at.access != sealed || at.exists()) && !p.isImplied(at) {
			all = append(all, p.describe(at))
		}
	}
	for _, m := range p.mounts {
		switch m.Kind {
		case confine.MountPrivate:
			all = append(all, Shown{Path: m.Path, Access: "private", Reason: "empty, and gone when the command ends"})
		case confine.MountKept:
			all = append(all, Shown{Path: m.Path, Access: "private", Reason: "the project's own, kept in " + dirs.ProjectPath(p.request.StateDir, p.listed.main)})
		case confine.MountProc:
			all = append(all, Shown{Path: m.Path, Access: "private", Reason: "the sandbox's processes only"})
		}
	}
	slices.SortStableFunc(all, func(a, b Shown) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b Shown) bool { return a.Path == b.Path && a.Access == b.Access })
}

// isImplied is true of a place that lies in another of its kind, as /bin does where it leads into /usr.
func (p *Plan) isImplied(at place) bool {
	return (at.access == system || at.access == toolchain) &&
		slices.ContainsFunc(p.all.paths(at.access), func(other string) bool { return other != at.path && host.Holds(other, at.path) })
}

func (p *Plan) describe(at place) Shown {
	shown := Shown{Path: at.path, Access: at.access.name, Reason: at.reason, Writable: at.access.writable || at.access.backing != tables.InSource, Missing: !at.exists()}
	switch {
	case at.access.writable && len(at.patterns) > 0:
		shown.Path += "*"
	case p.isNative(at.path):
		shown.Access += ", native"
	case at.access == system:
		shown.Access, shown.Reason = "system, filtered", p.filtered[at.path]
	}
	return shown
}

func (p *Plan) isNative(path string) bool {
	return slices.ContainsFunc(p.native, func(folder nativeFolder) bool { return folder.path == path })
}

// Gaps returns a sentence for each guard that this kernel, or the request, leaves out.
func (p *Plan) Gaps() []string {
	var gaps []string
	if !confine.CanScope() {
		gaps = append(gaps, "Without the Landlock of Linux 6.12, the command can signal the rest of its process group.")
		if !p.request.NoNetwork {
			gaps = append(gaps, "It can also reach the host's abstract sockets, which --no-network shuts off.")
		}
	}
	if p.unguarded {
		gaps = append(gaps, "A socket that the host makes later in a native folder can be reached for up to a second, or for good by a process that holds the folder open.")
	}
	return gaps
}
