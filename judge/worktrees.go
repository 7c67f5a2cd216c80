package judge

import (
	"path"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// coverWorktree has the project's rows placed in a worktree before git fills it.
// git makes the .git file after the worktree's own git folder, and before any other file.
func (t *trial) coverWorktree() *verdict {
	rules, live := t.judge.options.Rules.(liveRules)
	if t.op.Op != tables.OpCreate || path.Base(t.op.Path) != ".git" || t.dry || !live || !host.Holds(t.judge.options.Project, t.op.Path) {
		return nil
	}
	if err := rules.FindWorktrees(t.ctx); err != nil {
		return t.notReady(t.op.Path, err, "Try again.")
	}
	return nil
}
