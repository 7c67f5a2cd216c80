package judge

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/tables"
)

// maxExplained is how many entries of a folder are looked at for one that the view shows.
const maxExplained = 1024

// explainNotEmpty returns the ruling's Done, if the operation would remove or replace a folder.
func (t *trial) explainNotEmpty() func(error) {
	folder := &t.op.Subject
	if t.op.Op == tables.OpRename {
		folder = &t.op.To
	}
	if t.op.Op != tables.OpRmdir && t.op.Op != tables.OpRename || !folder.Stat.IsDir() {
		return nil
	}
	later := trial{judge: t.judge, ctx: t.ctx, op: t.op, snapshot: t.snapshot, epoch: t.epoch, waiter: twins.Deferring(t.ctx)}
	return func(err error) {
		if errors.Is(err, unix.ENOTEMPTY) {
			later.tellIfAllHidden(folder)
		}
	}
}

// tellIfAllHidden reports a folder that looks empty and is not. The sentence gives no rule, which could spell a name.
func (t *trial) tellIfAllHidden(folder *tables.Subject) {
	entries, _ := t.judge.source.List(folder.Path, maxExplained)
	folders := slices.Concat(folder.Folders, []tables.Identity{folder.Stat.Identity})
	var row *tables.Row
	for _, listed := range entries {
		path := host.Join(folder.Path, listed.Name())
		st, err := t.judge.source.Lstat(path)
		entry := t.judge.source.Subject(path, st)
		entry.Folders = folders // or each entry would be looked up from the root
		if err != nil || !t.entry(entry).Hidden {
			return
		}
		if row == nil {
			at, _ := t.locate(entry)
			row = t.denial(&at, tables.Read).row
		}
	}
	if row != nil {
		t.judge.report(*t.deny(audit.CauseFolderContent, folder.Path, tables.Write, row, "the folder looks empty, but it holds something that the rules hide",
			"Leave it, or have a person remove it outside denyfs; the audit file names the rule.").record)
	}
}
