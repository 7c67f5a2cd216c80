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
	recordsMissing := tool.RecordsMissing(t.arguments(t.op.PID))
	if tool.FollowsGit {
		if hidden := t.epoch.git.FirstHidden(t.ctx, top); hidden != "" {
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
		file := subject{Place: walk.To(name), Path: host.Join(top, name)}
		switch d := t.trackedDenial(&file); {
		case d.masked:
			return refuse(file.Path, "as it reads here")
		case d.denies() && recordsMissing:
			return refuse(file.Path, "as deleted")
		}
	}
	return nil
}

// trackedDenial says why a program cannot read a file that only has a place so far.
func (t *trial) trackedDenial(file *subject) denial {
	if file.Match(tables.Read, false).Deny == nil {
		return denial{}
	}
	st, err := t.judge.source.Find(file.Path)
	if err != nil {
		return denial{err: err}
	}
	file.Subject = t.judge.source.Subject(file.Path, st)
	d := t.denial(file, tables.Read)
	if d.envAlone && (st == nil || t.envIsVisible(file, d)) {
		return denial{}
	}
	return d
}
