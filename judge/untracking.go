package judge

import (
	"slices"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/tables"
)

// `git rm -r --cached . && git add .` is the usual way to apply new ignore rules. In the view the second half
// cannot find the denied files, so the next commit would delete them.

// keepTracked refuses the index of a `git rm --cached` that sweeps a denied file out with others.
// One that takes out only denied files is meant for them.
func (t *trial) keepTracked(incoming *subject) *verdict {
	if refusal := t.keepTrackedInPlace(); refusal != nil {
		return refusal
	}
	r := t.repoOf(t.op.To.Path)
	if r == nil || !r.announced.Load() || incoming.Stat == nil {
		return nil
	}
	if arguments := t.arguments(t.op.PID); !slices.Contains(arguments, "rm") || !slices.Contains(arguments, "--cached") {
		return nil
	}
	var next reading
	next.parse(incoming.path, incoming.Stat)
	last := t.judge.read(t.ctx, r)
	if last.index == nil || next.index == nil {
		return nil
	}
	walk, denied, others := t.epoch.descent(r.top), "", false
	for entry := range last.index.All() {
		if _, kept := next.index.Lookup(entry.Path); kept {
			continue
		}
		if p := walk.to(entry.Path); t.hiddenFromGit(&p) {
			denied = p.path
		} else {
			others = true
		}
	}
	if denied == "" || !others {
		return nil
	}
	return t.deny(audit.CauseRepository, t.op.To.Path, tables.Write, nil,
		"it would untrack `"+denied+"`, which is denied, so `git add` could not bring it back",
		"Leave denied files out with `':!PATH'`, or untrack them first in a command of their own.")
}

// hiddenFromGit reports whether git in the view could not add the file at p.
func (t *trial) hiddenFromGit(p *place) bool {
	row := p.match(tables.Read, false).Deny
	if row == nil || row.Group != tables.GroupEnv {
		return row != nil
	}
	st, err := lstat(p.path)
	return err == nil && !t.committed(p.path, stop{path: p.path, stat: st}.subject())
}
