package judge

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// A conflict is resolved by checking one side out and adding it. git cannot add a hidden file or a placeholder,
// so it is shown an empty file, and its new index is given that side in place of the empty blob.

var errUnresolved = errors.New("the index with its resolved conflict could not be read")

// resolvedSides are the entries for the files that one git add has read as empty, by their paths.
type resolvedSides map[string]gitfiles.Entry

// resolveByAdding returns what git add is shown of a held change that is one side of a conflict, and otherwise nil.
func (t *trial) resolveByAdding(h *heldFile) *verdict {
	j, op := t.judge, t.op
	if op.Op != tables.OpLookup && op.Op != tables.OpOpen {
		return nil
	}
	if !t.byGit("add") || !h.hidden && h.Withheld() == "" {
		return nil
	}
	sides := t.epoch.git.Sides(t.ctx, h.Path)
	chosen := slices.IndexFunc(sides, func(side gitfiles.Entry) bool {
		return side.Mode&unix.S_IFMT == h.Git.Mode&unix.S_IFMT && h.GitIs(side.ID)
	})
	// An index other than the work tree's own would keep the empty blob.
	if chosen < 0 || !t.indexIsLocked(h.GitDir) {
		return nil
	}
	st := *t.shownToGit(h)
	if op.Op == tables.OpOpen {
		sides[chosen].Size = uint32(st.Size)
		resolved, _ := j.resolved.Get(op.PID)
		if resolved == nil {
			resolved = resolvedSides{}
		}
		resolved[h.Path] = sides[chosen]
		j.resolved.Put(op.PID, resolved)
	}
	st.Mode, st.Born = unix.S_IFREG|0o644, time.Time{}
	return &verdict{Ruling: tables.Ruling{Allowed: true, Substitute: tables.Bytes(st, nil, false)}}
}

// byGit reports whether the caller is one of git's commands.
func (t *trial) byGit(command string) bool {
	git, _ := t.judge.gits.Get(t.op.PID)
	return git != nil && git.command() == command
}

// adviseOnConflict completes the refusal of git add, at a file in conflict of which no side has been checked out.
func (t *trial) adviseOnConflict(refusal *Record) {
	reads := t.op.Op == tables.OpOpen || t.op.Op == tables.OpReadlink
	if refusal != nil && reads && t.byGit("add") && len(t.epoch.git.Sides(t.ctx, t.op.Path)) > 0 {
		const advice = " To resolve its conflict, choose a side first, with `git checkout --ours`, `git checkout --theirs` or `git rm`."
		refusal.Sentence += advice
		refusal.Advice += advice
	}
}

// resolvesByRemoving reports whether a command is git rm on a file that is in conflict.
func (t *trial) resolvesByRemoving(command string) bool {
	return command == "rm" && t.op.Op == tables.OpUnlink && len(t.epoch.git.Sides(t.ctx, t.op.Path)) > 0
}
