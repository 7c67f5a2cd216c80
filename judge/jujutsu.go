package judge

import (
	"strings"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/tables"
)

// keepFromJujutsu refuses the lock under which jj records the work tree, if git's index beside it has a denied file.
// jj goes by listings, so it would record that file as deleted, at any command.
func (t *trial) keepFromJujutsu(at *subject) *verdict {
	top, isLock := strings.CutSuffix(at.path, "/.jj/working_copy/working_copy.lock")
	if !isLock {
		return nil
	}
	r := t.repoOf(join(top, ".git"))
	if r == nil {
		return nil
	}
	index := t.judge.read(t.ctx, r).index
	if index == nil {
		return nil
	}
	walk := t.epoch.descent(r.top)
	for entry := range index.All() {
		if p := walk.to(entry.Path); expected(entry) && t.hiddenFromGit(&p) {
			return t.deny(audit.CauseRepository, at.path, tables.Write, nil,
				"jj would record `"+p.path+"` as deleted, since it is tracked and denied",
				"Use git or `jj --ignore-working-copy`, or a person can untrack that file.")
		}
	}
	return nil
}
