package plan

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// layOut lists the mounts of the new root.
//
// A place inside another gets no mount of its own. So a rename between the two
// stays on one filesystem, and the judge alone says what is shown or writable.
func (p *Plan) layOut(ctx context.Context, sockets []place) (err error) {
	p.hazards, err = p.findHazards(p.placement)
	if err != nil {
		return err
	}
	var views []string
	for _, folder := range outermost(p.all.paths(system)) {
		p.mountIfSafe(ctx, folder)
		if !p.isNative(folder) {
			views = append(views, folder)
		}
	}
	for _, at := range p.all.places {
		if point := mountPoint(at); point != "" && !p.isMounted(point) {
			views = append(views, point)
		}
	}
	views = outermost(views)
	for _, view := range views {
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountFiltered, Path: view})
	}
	for _, part := range systemParts {
		if p.isFolder(part) && host.AnyHolds(views, part) {
			p.mountIfSafe(ctx, part)
		}
	}
	if p.isFolder(sshFolder) && !host.AnyHolds(views, sshFolder) {
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountFiltered, Path: sshFolder})
	}
	p.mountToolchains(ctx)
	p.mountSockets(ctx, sockets)
	p.fillIn()
	// A folder must be there before what is mounted in it.
	slices.SortStableFunc(p.mounts, func(a, b confine.Mount) int { return strings.Compare(a.Path, b.Path) })
	p.chooseDir()
	return nil
}

func (p *Plan) isFolder(path string) bool {
	l, ok := p.all.locate(path)
	return ok && l.stat.IsDir() && len(l.links) == 0
}

// mountIfSafe mounts a system folder natively, or else notes why it must be filtered.
func (p *Plan) mountIfSafe(ctx context.Context, path string) {
	folder := p.hazards.inspect(path, p.all.table)
	if why := cmp.Or(p.request.whyFilteredForAgent(path), p.hazards.whyFiltered(ctx, folder)); why != "" {
		p.filtered[path] = why
		return
	}
	p.native = append(p.native, folder)
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountNative, Path: path})
}

// outermost drops each path that another holds.
func outermost(paths []string) (outer []string) {
	slices.Sort(paths)
	for _, path := range paths {
		if !host.AnyHolds(outer, path) {
			outer = append(outer, path)
		}
	}
	return outer
}

// mountPoint returns where the connection must be mounted for a place to show, or "" if nowhere.
// A file is shown through its folder where it can be, so that it can be replaced or made.
func mountPoint(p place) string {
	needsView := p.access.shown && p.access != socket || p.access == closed || p.access.backing != tables.InSource
	if !needsView || !p.exists() && !p.access.writable && p.access.backing == tables.InSource {
		return ""
	}
	if p.stat.IsDir() {
		return p.path
	}
	folder := p.found
	if p.exists() {
		folder = filepath.Dir(p.path)
	}
	switch {
	case !isMachinery(folder) && !slices.Contains(privateFolders, folder):
		return folder
	case p.exists():
		return p.path
	default:
		return ""
	}
}

// isMounted reports whether a path of the new root comes from the host, natively or filtered.
func (p *Plan) isMounted(path string) bool {
	return slices.ContainsFunc(p.mounts, func(m confine.Mount) bool {
		return (m.Kind == confine.MountNative || m.Kind == confine.MountFiltered) && host.Holds(m.Path, path)
	})
}

// fillIn adds what the root needs besides the places.
func (p *Plan) fillIn() {
	own := append(slices.Clone(machinery), confine.Mount{Kind: confine.MountKept, Path: tmpFolder}) // The first mount for a path wins.
	for _, folder := range privateFolders {
		own = append(own, confine.Mount{Kind: confine.MountPrivate, Path: folder})
	}
	for _, at := range p.all.places {
		for _, l := range at.links {
			if !isMachinery(l.Path) {
				own = append(own, confine.Mount{Kind: confine.MountLink, Path: l.Path, From: l.Target})
			}
		}
	}
	if os.Geteuid() == 0 {
		for _, control := range kernelControls {
			own = append(own, confine.Mount{Kind: confine.MountSealed, Path: control})
		}
	}
	for _, m := range own {
		p.addIfFree(m)
	}
	p.addScratch()
}

func (p *Plan) addIfFree(m confine.Mount) {
	if !p.isMounted(m.Path) && !slices.ContainsFunc(p.mounts, func(other confine.Mount) bool { return other.Path == m.Path }) {
		p.mounts = append(p.mounts, m)
	}
}

// addScratch makes the folders that TMPDIR and XDG_RUNTIME_DIR name. A TMPDIR that would not keep its files becomes /tmp.
func (p *Plan) addScratch() {
	for _, variable := range []string{"TMPDIR", "XDG_RUNTIME_DIR"} {
		path := filepath.Clean(p.all.env.Get(variable))
		crossesLink := slices.ContainsFunc(p.mounts, func(m confine.Mount) bool { return m.Kind == confine.MountLink && host.Holds(m.Path, path) })
		switch {
		case !filepath.IsAbs(path) || isMachinery(path) || crossesLink:
		case variable == "TMPDIR" && p.isMounted(path):
			if !p.Scope(path).Writable { // It lies in the home, for one, and is not shown.
				p.setenv(variable, tmpFolder)
			}
		case variable == "TMPDIR" && !host.Holds(tmpFolder, path):
			p.setenv(variable, tmpFolder)
		case host.AnyHolds(privateFolders, path):
			p.addIfFree(confine.Mount{Kind: confine.MountFolder, Path: path})
		}
	}
}

// chooseDir falls back on the project root where the working directory is not in the view.
func (p *Plan) chooseDir() {
	if scope := p.Scope(p.dir); scope.Shown || scope.Passage {
		return
	}
	p.Notices = append(p.Notices, "The working directory is not in the view, so the command starts in the project root.")
	p.dir = p.request.Project
	p.setenv("PWD", p.dir)
}

func (p *Plan) setenv(name, value string) { p.env = host.Env(p.env).With(name, value) }
