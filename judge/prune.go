package judge

import (
	"errors"
	"fmt"
	"os"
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
		if dotGit, err := namedDotGit(own); err == nil && t.callerPrunes() && t.mayLive(own, dotGit) {
			return t.refuse(audit.Deny, own, tables.Write, nil, "git is pruning a worktree that it cannot see from here, but that has not gone",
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

func (t *trial) callerPrunes() bool {
	o, pid := &t.judge.options, t.op.PID
	// Bounded, since they lie in the caller's memory, which the caller may have locked.
	arguments, _ := bounded(t.ctx, t.judge.looks, func() ([]string, error) {
		switch {
		case o.Arguments != nil:
			return o.Arguments(pid), nil
		case o.Scope != nil:
			return nil, nil
		}
		line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.Split(string(line), "\x00"), err
	})
	i := slices.Index(arguments, "prune")
	return i > 0 && arguments[i-1] == "worktree"
}
