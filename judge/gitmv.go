package judge

import (
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// keepTrackedInPlace refuses a rename that takes a tracked denied file along, unless git is moving its entry too.
// git could not see the file at its new name, and would stage its deletion.
func (t *trial) keepTrackedInPlace() *verdict {
	moved := []*tables.Subject{&t.op.Subject}
	if t.exchanges() {
		moved = append(moved, &t.op.To)
	}
	for _, folder := range moved {
		if t.op.Op == tables.OpRename && folder.Stat.IsDir() && t.strandsTracked(folder.Path) {
			return t.deny(audit.CauseRepository, folder.Path, tables.Write, nil,
				"git tracks a denied file in it, and would take that for deleted once the folder had moved",
				"Move the folder with `git mv`.")
		}
	}
	return nil
}

// strandsTracked looks at the repositories around a folder. One inside it takes its index along.
func (t *trial) strandsTracked(folder string) bool {
	for rel, r := range t.indexes(folder) {
		top := path.Clean(strings.TrimSuffix(folder, rel))
		if r.index != nil && t.tracksDenied(top, r.index, rel) && !t.callerUpdatesIndex(top) {
			return true
		}
	}
	return false
}

// tracksDenied counts a committed env file too, which is shown only at the name that git has for it.
func (t *trial) tracksDenied(top string, index *gitfiles.Index, folder string) bool {
	walk := t.epoch.descent(top)
	for entry := range index.Below(folder) {
		p := walk.to(entry.Path)
		if expected(entry) && p.match(tables.Read, entry.Mode == gitfiles.ModeGitlink).Deny != nil {
			return true
		}
	}
	return false
}

// callerUpdatesIndex knows `git mv` by the index's lock, which it holds as it renames, and by its name if that can be seen.
func (t *trial) callerUpdatesIndex(top string) bool {
	r, _ := t.epoch.repoAt(t.ctx, top)
	if r == nil {
		return false
	}
	if _, err := lstat(join(r.gitDir, "index.lock")); err != nil {
		return false
	}
	arguments := t.arguments(t.op.PID)
	return len(arguments) == 0 || strings.HasPrefix(path.Base(arguments[0]), "git")
}
