package judge

import (
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/tables"
)

func (t *trial) replacesIndex() bool {
	return t.op.Op == tables.OpRename && strings.HasSuffix(t.op.Path, "/index.lock") && strings.HasSuffix(t.op.To.Path, "/index")
}

// restage is for a new index, in which git may have changed entries without their files.
func (t *trial) restage() error {
	how, restages := restagingBy(gitnames.Command(t.arguments(t.op.PID)))
	if t.byAdd() { // With -i it writes its entries again at each step.
		how.Resolved, _ = t.judge.resolved.Get(t.op.PID)
	}
	if how.Resolved == nil && !restages {
		return nil
	}
	// The file is looked at afresh, since its times may just have been moved.
	st, err := t.judge.source.Lstat(t.op.Path)
	if err != nil || st.Nlink > 1 && how.Resolved == nil {
		return err
	}
	how.Hidden = t.forEntries().hides
	mended := t.epoch.git.Restage(t.ctx, t.judge.source.Subject(t.op.Path, st), t.op.To.Path, how)
	for path, entry := range mended.Taken {
		if err := t.holdEntry(path, entry); err != nil {
			return err
		}
	}
	if mended.Taken == nil && how.Resolved != nil {
		return errUnresolved
	}
	if mended.Index == nil {
		return nil
	}
	return t.judge.source.Refill(t.op.Path, st, mended.Index)
}

// restagingBy reports whether a command of git's changes entries without checking them out, and how.
func restagingBy(command string, arguments []string) (how gitview.Restaging, restages bool) {
	switch command {
	case "stash":
		return gitview.Restaging{KeepsAll: true}, true
	case "read-tree", "restore", "rm":
		return how, true
	case "reset":
		operands := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return strings.HasPrefix(word, "-") })
		checksOut := slices.ContainsFunc(arguments, func(word string) bool { return word == "--hard" || word == "--merge" || word == "--keep" })
		if len(operands) == 1 && !checksOut {
			how.Target = operands[0]
		}
		return how, true
	}
	return how, false
}

// holdEntry holds the change that an entry is to a hidden file, as if git had checked it out.
func (t *trial) holdEntry(path string, entry gitfiles.Entry) error {
	if !t.judge.scope(path).Writable {
		return nil
	}
	c, err := t.startHolding(path, nil)
	switch {
	case err != nil:
		return err
	case entry.ID == "":
		return c.Clear(0)
	}
	return c.Write(0, gitfiles.Placeholder(entry.ID), entry.Mode|0o600)
}
