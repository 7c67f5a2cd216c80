package judge

import (
	"fmt"
	"path"
	"slices"

	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/tables"
)

// committedInPlaceOf returns the committed bytes of a tracked env file that the host has edited, or nil.
func (t *trial) committedInPlaceOf(at *subject, d denial) *made {
	isEnv := d.envAlone || d.masked && d.row.With == "" && d.replaced != nil && d.replaced.Group == tables.GroupEnv
	if !isEnv || !at.Stat.IsRegular() || !gitview.IsEnvName(at.Path) || t.epoch.git.Authored(at.Subject) {
		return nil
	}
	text := t.epoch.git.HostsText(t.ctx, at.Path)
	if text == nil || t.committed(at.Path, at.Subject) {
		return nil
	}
	return &made{text: text, of: at.Stat}
}

// noteIndexChange keeps an index that is written through the view from choosing those bytes.
func (t *trial) noteIndexChange() *verdict {
	op := t.op
	if t.dry || t.op.Face() == tables.Read || slices.Contains([]tables.Op{tables.OpUnlink, tables.OpSetattr, tables.OpMkdir, tables.OpRmdir}, op.Op) {
		return nil
	}
	var err error
	if name := path.Base(op.Path); gitview.IsIndexName(name) && (op.Op != tables.OpRename || t.op.Exchanges()) {
		err = t.epoch.git.ChangingIndex(t.ctx, &op.Subject, nil)
	}
	if name := path.Base(op.To.Path); gitview.IsIndexName(name) && err == nil {
		incoming := &op.Subject
		if op.Op == tables.OpLink || op.Stored != "" {
			incoming = nil // It can still be written by its other name, or is not at its path in the source.
		}
		err = t.epoch.git.ChangingIndex(t.ctx, &op.To, incoming)
	}
	if err != nil {
		return t.notReady(op.Path, fmt.Errorf("the change to git's index could not be noted in the state folder (%w)", err), "Mend that, and try again.")
	}
	return nil
}
