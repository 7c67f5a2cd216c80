package plan

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/privatehome"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// A job opens thousands of files in its toolchain and its build cache, where the judge would allow every one.
// So those are mounted natively over the filtered home, for as long as that is so.

// buildCaches are the private caches worth that. Their tools empty them but never remove them, which a mount point forbids.
var buildCaches = placeRow{
	privateCache, `$GOCACHE ~/.cache/go-build ~/.cache/golangci-lint ~/.cache/staticcheck ~/.cache/gopls
		$CCACHE_DIR ~/.ccache ~/.cache/ccache ~/.cache/sccache ~/.cache/zig ~/.cache/bazel`,
	"a build cache",
}

// The scopes that a native mount stands for exactly.
var (
	toolchainScope  = offer{}.with(toolchain).scope()
	buildCacheScope = offer{}.with(privateCache).scope()
)

// mountToolchains mounts each toolchain natively that can be. The views that hold them must be laid out already.
func (p *Plan) mountToolchains(ctx context.Context) {
	folders := p.all.paths(toolchain)
	slices.Sort(folders)
	for _, path := range folders {
		// Root in a user namespace has no rights over another's files, which the filter reads for it.
		stat := p.all.look(path).stat
		if !stat.IsDir() || int(stat.UID) != os.Geteuid() || p.isInNative(path) || len(p.all.table.Below(path)) > 0 {
			continue
		}
		folder := p.hazards.inspect(path, p.all.table)
		folder.scope = &toolchainScope
		if p.hazards.whyFiltered(ctx, folder) != "" {
			continue
		}
		p.mounts = slices.DeleteFunc(p.mounts, func(m confine.Mount) bool { return host.Holds(path, m.Path) })
		p.native = append(p.native, folder)
		p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountNative, Path: path})
	}
}

// mountBuildCaches mounts the private side of each build cache that is in use, on the host or in the private home.
func (p *Plan) mountBuildCaches(ctx context.Context, home *privatehome.Store) {
	if p.request.EveryWriteJudged {
		return
	}
	for _, spelled := range p.all.spellings(buildCaches) {
		at, trusted := p.all.find(spelled, privateCache, "")
		folder := nativeFolder{path: at.path, scope: &buildCacheScope}
		if !trusted || p.isInNative(at.path) || !p.isMounted(at.path) || p.hazards.whyFiltered(ctx, folder) != "" {
			continue
		}
		// What a command has put there in the folder's place stays.
		kept, err := host.Machine.Lstat(home.Mirror(at.path))
		if errors.Is(err, unix.ENOENT) && at.stat.IsDir() {
			err = home.MakeFolder(at.path)
		} else if !kept.IsDir() {
			continue
		}
		if err == nil {
			p.native = append(p.native, folder)
			p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountCache, Path: at.path, From: home.Mirror(at.path)})
		}
	}
}

func (p *Plan) isInNative(path string) bool {
	return slices.ContainsFunc(p.native, func(folder nativeFolder) bool { return host.Holds(folder.path, path) })
}

// whyHomeFiltered is whyFiltered's test of the places, for a toolchain or a build cache.
func (h *hazards) whyHomeFiltered(ctx context.Context, folder nativeFolder) string {
	if !h.scope.isUniform(folder.path, *folder.scope) {
		return "another place overlaps it"
	}
	if folder.scope == &buildCacheScope && h.placement.Find(ctx, folder.path).AnchoredBelow(tables.Write) {
		return "a row can match in it"
	}
	for _, p := range h.places {
		overlaps := func(alias string) bool { return host.Holds(alias, p.path) || host.Holds(p.path, alias) }
		if p.access.writable && slices.ContainsFunc(folder.aliases, overlaps) {
			return "it is another path to " + p.path
		}
	}
	return ""
}

// isUniform reports whether everything below a path has one scope.
func (n *scopeTree) isUniform(path string, want tables.Scope) bool {
	for name := range strings.SplitSeq(path[1:], "/") {
		if n.children[name] == nil {
			return n.scope("/"+name) == want
		}
		n = n.children[name]
	}
	return n.isAll(want)
}

func (n *scopeTree) isAll(want tables.Scope) bool {
	for _, child := range n.children {
		if !child.isAll(want) {
			return false
		}
	}
	return n.below == want && len(n.patterns) == 0
}
