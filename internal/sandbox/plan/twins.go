package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/denyfs/denyfs/internal/host"
)

// mountTable is the host's. Through bind mounts, a folder can have twins: other paths to the same files.
type mountTable []*mountinfo.Info

// twins returns the other paths to a canonical folder, and those to parts of it.
func (t mountTable) twins(folder string) (whole, parts []string) {
	var holder *mountinfo.Info
	for _, m := range t {
		if host.Holds(m.Mountpoint, folder) && (holder == nil || len(m.Mountpoint) >= len(holder.Mountpoint)) {
			holder = m
		}
	}
	if holder == nil {
		return nil, nil
	}
	inner := filepath.Join(holder.Root, strings.TrimPrefix(folder, holder.Mountpoint))
	for _, m := range t {
		switch {
		case m == holder || m.Major != holder.Major || m.Minor != holder.Minor:
		case host.Holds(m.Root, inner):
			whole = append(whole, filepath.Join(m.Mountpoint, strings.TrimPrefix(inner, m.Root)))
		case host.Holds(inner, m.Root):
			parts = append(parts, m.Mountpoint)
		}
	}
	inside := func(path string) bool { return host.Holds(folder, path) }
	return slices.DeleteFunc(whole, inside), slices.DeleteFunc(parts, inside)
}

// twinsBelow returns every other path to something in a folder, or in a mount below it.
func (t mountTable) twinsBelow(folder string) []string {
	var all []string
	for _, top := range append(t.pointsBelow(folder), folder) {
		whole, parts := t.twins(top)
		all = slices.Concat(all, whole, parts)
	}
	return slices.DeleteFunc(all, func(path string) bool { return host.Holds(folder, path) })
}

func (t mountTable) pointsBelow(folder string) (points []string) {
	for _, m := range t {
		if m.Mountpoint != folder && host.Holds(folder, m.Mountpoint) {
			points = append(points, m.Mountpoint)
		}
	}
	return points
}
