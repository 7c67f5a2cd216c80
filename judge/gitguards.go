package judge

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// git takes a tracked file that it cannot see for deleted, and a worktree that it cannot see for gone.
// These guards refuse the operations by which it would act on that.

// keepTrackedInPlace refuses a rename that takes a tracked denied file along, unless git is moving its entry too.
func (t *trial) keepTrackedInPlace() *verdict {
	moves := [][2]*tables.Subject{{&t.op.Subject, &t.op.To}}
	if t.op.Exchanges() {
		moves = append(moves, [2]*tables.Subject{&t.op.To, &t.op.Subject})
	}
	for _, move := range moves {
		folder, to := move[0], move[1]
		if t.op.Op != tables.OpRename || !folder.Stat.IsDir() {
			continue
		}
		strands, err := t.epoch.git.Strands(t.ctx, folder.Path, t.callerMayBeGit)
		if err != nil {
			return t.notReady(folder.Path, fmt.Errorf("git may track a denied file in it, and its index cannot be read (%w)", err),
				"Mend the repository, or move the folder with `git mv`.")
		}
		if strands {
			return t.deny(audit.CauseRepository, folder.Path, tables.Write, nil,
				"git tracks a denied file in it, and would take that for deleted once the folder had moved",
				"Move the folder with `git mv`.")
		}
		if row := t.epoch.git.Uncovers(t.ctx, folder.Path, to.Path); row != nil {
			return t.deniedBy(audit.CauseFolderContent, folder.Path, tables.Write, row,
				"a file in it would come to a name that git tracks, where %s does not hide it")
		}
	}
	return nil
}

func (t *trial) callerMayBeGit() bool {
	arguments := t.arguments(t.op.PID)
	return len(arguments) == 0 || strings.HasPrefix(path.Base(arguments[0]), "git")
}

// keepTracked refuses the index of a `git rm --cached` that sweeps a denied file out with others, as is usual
// before a `git add .` that applies new ignore rules. One that takes out only denied files is meant for them.
func (t *trial) keepTracked() *verdict {
	denied := t.epoch.git.SweptOut(t.ctx, &t.op.Subject, t.op.To.Path, func() bool {
		arguments := t.arguments(t.op.PID)
		return slices.Contains(arguments, "rm") && slices.Contains(arguments, "--cached")
	}, func(p places.Place) bool { return t.forEntries().hides(p) })
	if denied == "" {
		return nil
	}
	return t.deny(audit.CauseRepository, t.op.To.Path, tables.Write, nil,
		"it would untrack `"+denied+"`, which is denied, so `git add` could not bring it back",
		"Leave denied files out with `':!PATH'`, or untrack them first in a command of their own.")
}

// keepWorktree refuses a removal by which git would prune a worktree that is still there, with its HEAD, index and reflog.
// git gc does so unasked, and from a view, a container or a sandbox it cannot find all of those that the host has.
func (t *trial) keepWorktree(at *subject) *verdict {
	const marker = "/worktrees/"
	for rest := at.Path; strings.Contains(rest, marker); {
		_, rest, _ = strings.Cut(rest, marker)
		name, _, _ := strings.Cut(rest, "/")
		own := at.Path[:len(at.Path)-len(rest)+len(name)]
		dotGit, err := t.judge.repos.NamedDotGit(own)
		// A git that works in that worktree removes files there too, so the command must tell.
		if err == nil && t.callerPrunes(at.Path[len(own):]) && t.judge.repos.MayLive(t.ctx, own, dotGit) {
			return t.deny(audit.CauseRepository, own, tables.Write, nil, "git is pruning a worktree that it cannot see from here, but that has not gone",
				"If it is no longer needed, a person can remove it outside denyfs.")
		}
	}
	return nil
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
