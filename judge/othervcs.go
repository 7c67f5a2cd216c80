package judge

import (
	"fmt"
	"path"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/othervcs"
	"github.com/denyfs/denyfs/tables"
)

// keepFromOtherVCS refuses the lock under which jj or hg would record a hidden file as deleted, or a mask as a file's content.
func (t *trial) keepFromOtherVCS(at *subject) *verdict {
	tool, top := othervcs.OfLock(at.Path)
	if tool == nil {
		return nil
	}
	refuse := func(file, how string) *verdict {
		return t.deny(audit.CauseRepository, at.Path, tables.Write, nil,
			tool.Command+" would record `"+file+"` "+how+", since it is tracked and denied", tool.Advice)
	}
	entries, recordsMissing := t.forEntries(), tool.RecordsMissing(t.arguments(t.op.PID))
	if tool.FollowsGit {
		if hidden := t.epoch.git.FirstHidden(t.ctx, top, entries.hides); hidden != "" {
			return refuse(hidden, "as deleted")
		}
	}
	tracked, err := tool.Tracked(func(name string) ([]byte, error) {
		return t.judge.source.ReadFile(host.Join(top, name), gitfiles.MaxIndexSize)
	})
	if err != nil && !host.Absent(err) && recordsMissing {
		return t.notReady(at.Path, fmt.Errorf("%s may track a denied file, and its list cannot be read (%w)", tool.Command, err),
			"A person can mend the repository outside denyfs.")
	}
	walk := t.epoch.places.Descent(top)
	for _, name := range tracked {
		if !filepath.IsLocal(name) || name != path.Clean(name) {
			continue
		}
		file := walk.To(name)
		switch d := entries.readDenial(file); {
		case d.masked:
			return refuse(file.Path, "as it reads here")
		case d.denies() && recordsMissing:
			return refuse(file.Path, "as deleted")
		}
	}
	return nil
}
