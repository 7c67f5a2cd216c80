package judge

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A conflict is resolved by checking one side out and adding it. git cannot add a hidden file or a placeholder,
// so it is shown an empty file, and its new index is given that side in place of the empty blob.
// A placeholder under a name that no rule guards is added in the same way, also with no conflict.

var errUnresolved = errors.New("the index that git add has written could not be read")

// resolvedSides are the entries for the files that one git add was shown as empty, by their paths.
type resolvedSides map[string]gitfiles.Entry

// resolveByAdding returns what git add is shown of a held change that it could not add, or else nil.
func (t *trial) resolveByAdding(h *heldFile) *verdict {
	j, op := t.judge, t.op
	if op.Op != tables.OpLookup && op.Op != tables.OpOpen {
		return nil
	}
	if !t.byAdd() || !h.hidden && h.Withheld() == "" {
		return nil
	}
	side := t.entryToAdd(h)
	if side.ID != "" && side.Stage == 0 { // A patch can name a blob that the repository lacks.
		switch withheld, wait := t.epoch.history.Withholds(h.WorkTree, side.ID); {
		case wait != nil:
			return waitFor(wait)
		case !withheld:
			return nil
		}
	}
	// An index other than the work tree's own would keep the empty blob.
	if side.ID == "" || !t.indexIsLocked(h.GitDir) {
		return nil
	}
	st := *t.shownToGit(h)
	side.Size = uint32(st.Size)
	resolved, _ := j.resolved.Get(op.PID)
	if resolved == nil {
		resolved = resolvedSides{}
	}
	resolved[h.Path] = side
	j.resolved.Put(op.PID, resolved)
	st.Mode, st.Born = unix.S_IFREG|0o644|h.Git.Mode&0o111, time.Time{}
	return &verdict{Ruling: tables.Ruling{Allowed: true, Substitute: tables.Bytes(st, nil, false)}}
}

// entryToAdd returns the entry that git's version stands for, or the zero Entry if there is none to add.
func (t *trial) entryToAdd(h *heldFile) (added gitfiles.Entry) {
	git := t.epoch.git
	for _, side := range git.Sides(t.ctx, h.Path) {
		if side.Mode&unix.S_IFMT == h.Git.Mode&unix.S_IFMT && h.GitIs(side.ID) {
			return side
		}
	}
	id := h.Withheld()
	if h.hidden {
		return added
	}
	added.ID, added.Mode = id, gitfiles.ModeOf(h.Git.Mode)
	if entry := git.Entry(t.ctx, h.Path); entry.ID == id && entry.Mode == added.Mode && entry.Mtime.Unix() > 0 {
		return gitfiles.Entry{}
	}
	added.Path, _ = host.Below(h.WorkTree, h.Path)
	return added
}

// byGit reports whether the caller is one of git's commands.
func (t *trial) byGit(command string) bool {
	git, _ := t.judge.gits.Get(t.op.PID)
	return git != nil && git.command() == command
}

func (t *trial) byAdd() bool { return t.byGit("add") || t.byGit("stage") }

// adviseOnConflict completes the refusal of git add, at a file in conflict of which no side has been checked out.
func (t *trial) adviseOnConflict(refusal *Record) {
	reads := t.op.Op == tables.OpOpen || t.op.Op == tables.OpReadlink
	if refusal != nil && reads && t.byAdd() && len(t.epoch.git.Sides(t.ctx, t.op.Path)) > 0 {
		const advice = " To resolve its conflict, choose a side first, with `git checkout --ours`, `git checkout --theirs` or `git rm`."
		refusal.Sentence += advice
		refusal.Advice += advice
	}
}

// resolvesByRemoving reports whether a command is git rm on a file that is in conflict.
func (t *trial) resolvesByRemoving(command string) bool {
	return command == "rm" && t.op.Op == tables.OpUnlink && len(t.epoch.git.Sides(t.ctx, t.op.Path)) > 0
}
