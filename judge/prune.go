package judge

import (
	"errors"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/tables"
)

// git prunes a worktree whose folder it cannot find, with its HEAD, index and reflog, and git gc does so unasked.
// From a view, a container or a sandbox, it cannot find all of those that the host has.

// keepWorktree refuses a removal by which git would prune a worktree that is still there.
func (t *trial) keepWorktree(at *subject) *verdict {
	const marker = "/worktrees/"
	for rest := at.path; strings.Contains(rest, marker); {
		_, rest, _ = strings.Cut(rest, marker)
		name, _, _ := strings.Cut(rest, "/")
		own := at.path[:len(at.path)-len(rest)+len(name)]
		// A git that works in that worktree removes files there too, so the command must tell.
		if dotGit, err := namedDotGit(own); err == nil && t.callerPrunes(at.path[len(own):]) && t.mayLive(own, dotGit) {
			return t.deny(audit.CauseRepository, own, tables.Write, nil, "git is pruning a worktree that it cannot see from here, but that has not gone",
				"If it is no longer needed, a person can remove it outside denyfs.")
		}
	}
	return nil
}

// mayLive reports whether the .git file that a worktree's git folder names points back at it, or is on a disk that hangs.
// The agent can write that name, and must not learn by it what else the host has.
func (t *trial) mayLive(own, dotGit string) bool {
	j := t.judge
	r, err := j.follow(t.ctx, stop{path: own}, dotGit)
	if err != nil || !r.at.stat.IsRegular() {
		return errors.Is(err, errSlow)
	}
	back, err := bounded(t.ctx, j.looks, func() (string, error) { return j.gitDirOf(j.life, r.at.path, r.at.stat) })
	return back == own || errors.Is(err, errSlow)
}

// lastingFiles are those of a worktree's git folder that git removes only with the worktree.
var lastingFiles = []string{"/HEAD", "/index", "/logs/HEAD", "/gitdir", "/commondir"}

// callerPrunes goes by the command, or by the file if the caller cannot be seen, as from a sidecar.
func (t *trial) callerPrunes(file string) bool {
	arguments := t.arguments(t.op.PID)
	if len(arguments) == 0 {
		return slices.Contains(lastingFiles, file)
	}
	i := slices.Index(arguments, "prune")
	return i > 0 && arguments[i-1] == "worktree"
}
