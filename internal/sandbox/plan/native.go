package plan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// nativeFolder is a folder that is mounted straight from the host, for speed.
type nativeFolder struct {
	path string
	// aliases are the other paths to something in it.
	aliases []string
	// open is a mount in it, or the folder itself, where the person can make a socket that Landlock would not guard, or "".
	open string
	// scope is what a toolchain or a build cache must have throughout. It is nil for a system folder.
	scope *tables.Scope
}

// hazards are what would make a native mount a way round the view.
type hazards struct {
	placement *homeview.Placement
	places    []place
	scope     *scopeTree
	// unguarded says that Landlock does not keep the command from the host's sockets.
	// A read-only mount does not either, but through FUSE they do not connect.
	unguarded bool
	sockets   []string
}

func (p *Plan) findHazards(placement *homeview.Placement) (*hazards, error) {
	h := &hazards{placement: placement, places: p.all.places, scope: p.scope.Load(), unguarded: p.unguarded}
	if !h.unguarded {
		return h, nil
	}
	table, err := os.ReadFile("/proc/net/unix")
	if err != nil {
		return nil, fmt.Errorf("cannot list the host's sockets: %w", err)
	}
	folders := lookups{}
	for _, path := range parseSockets(string(table)) {
		if l, ok := folders.locate(filepath.Dir(path)); ok {
			h.sockets = append(h.sockets, filepath.Join(l.path, filepath.Base(path)))
		}
	}
	return h, nil
}

// parseSockets returns the absolute paths in the text of /proc/net/unix.
func parseSockets(table string) []string {
	var paths []string
	for line := range strings.Lines(table) {
		// The path comes last, and may hold spaces. An abstract name starts with @.
		numbers, path, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if found && !strings.Contains(numbers, "@") {
			paths = append(paths, filepath.Clean("/"+path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// kernelFolder holds only the kernel's own filesystems, which have no sockets.
const kernelFolder = "/sys"

func (h *hazards) inspect(path string, table host.MountTable) nativeFolder {
	var tops []string
	for _, m := range table.Below(path) {
		tops = append(tops, m.Mountpoint)
	}
	tops = append(tops, path)
	folder := nativeFolder{path: path}
	for _, top := range tops {
		whole, parts := aliasesOutside(table, top)
		folder.aliases = slices.Concat(folder.aliases, outside(path, whole), outside(path, parts))
	}
	if !h.unguarded {
		return folder
	}
	if i := slices.IndexFunc(tops, isOpen); i >= 0 {
		folder.open = tops[i]
	}
	return folder
}

// aliasesOutside returns the paths outside a folder that bind mounts give to it, and to parts of it.
func aliasesOutside(table host.MountTable, folder string) (whole, parts []string) {
	whole, parts = table.Aliases(folder)
	return outside(folder, whole), outside(folder, parts)
}

func outside(folder string, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return host.Holds(folder, path) })
}

// isOpen goes by a folder's owner and mode, since access(2) tells root that it can write anywhere.
func isOpen(folder string) bool {
	var stat unix.Stat_t
	if host.Holds(kernelFolder, folder) || unix.Stat(folder+"/", &stat) != nil {
		return false
	}
	return stat.Mode&unix.S_IWOTH != 0 || stat.Uid != 0 && int(stat.Uid) == os.Geteuid()
}

// whySystemFiltered is whyFiltered's test of the places, for a system folder.
func (h *hazards) whySystemFiltered(_ context.Context, folder nativeFolder) string {
	for _, p := range h.places {
		needsJudge := p.access == closed || p.access.writable || p.access == readDirectory || p.access.backing != tables.InSource
		if needsJudge && (host.Holds(folder.path, p.path) || p.access != closed && host.Holds(p.path, folder.path)) {
			return "it overlaps " + p.path
		}
	}
	return ""
}

// whyFiltered says why a folder must be filtered, or returns "" if it can be native.
func (h *hazards) whyFiltered(ctx context.Context, folder nativeFolder) string {
	test := h.whySystemFiltered
	if folder.scope != nil {
		test = h.whyHomeFiltered
	}
	if why := test(ctx, folder); why != "" {
		return why
	}
	if folder.open != "" {
		return "a socket could be made in " + folder.open
	}
	for _, path := range append([]string{folder.path}, folder.aliases...) {
		switch {
		case h.placement.Find(ctx, path).AnchoredBelow(tables.Read):
			return "a row can match in " + path
		case host.HoldsAny(path, h.sockets):
			return "a socket lies in " + path
		case h.unguarded && path != folder.path && unix.Access(path+"/", unix.W_OK) == nil:
			return "a socket could be made in " + path
		}
	}
	return ""
}
