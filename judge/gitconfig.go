package judge

import (
	"fmt"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// An approval for git's config covers the settings that its ask shows, and no others.
// One that shows none lets the file be opened, and each write is then judged by its content.

// anySetting is shown for content that cannot be judged, so that approving that is a choice of its own.
// No real key has a space before its first dot.
var anySetting = gitfiles.Change{Key: "any key", Value: "any value"}

var errTooLongToScreen = fmt.Errorf("a file that is written in place is judged only up to %d KiB", tables.MaxScreened>>10)

// raiseConfig asks about an operation that can change what a config file says.
func (t *trial) raiseConfig(config *subject, a ask) {
	switch op := t.op.Op; {
	case t.renamedAs != nil && t.receives(config):
		t.raiseSettings(a, config, t.renamedAs, nil)
	case op == tables.OpRename && t.receives(config):
		after, err := settledContent(t.incoming(config), gitfiles.MaxConfigSize)
		t.raiseSettings(a, config, after, err)
	case op == tables.OpOpen, op == tables.OpCreate:
		t.screen = true
		if !t.dry {
			t.judge.openedConfigs.Put(config.Path, presentConfig(config, tables.MaxScreened))
		}
		t.raise(a.because("git's configuration is being written in place; a setting that names a program will ask again"))
	case op == tables.OpRename, op == tables.OpTruncate && t.op.Size == 0:
		t.raise(a)
	default:
		t.raiseSettings(a, config, nil, fmt.Errorf("what git's configuration will say after this %s cannot be judged", op))
	}
}

// screenConfig judges one write in place.
func (t *trial) screenConfig(config *subject, a ask) {
	if t.op.Size > tables.MaxScreened {
		t.raiseSettings(a, config, nil, errTooLongToScreen)
		return
	}
	// An editor empties the file, and then writes back the settings that were there.
	opened, _ := t.judge.openedConfigs.Get(config.Path)
	if changes, err := gitfiles.ProgramChanges(opened, t.op.Content, t.siteOf(config)); len(changes) > 0 || err != nil {
		t.raiseSettings(a, config, t.op.Content, nil)
	}
}

// raiseSettings asks if new content names a program that the config does not, or if err says that it is not known.
func (t *trial) raiseSettings(a ask, config *subject, after []byte, err error) {
	if err == nil {
		a.changes, err = gitfiles.ProgramChanges(presentConfig(config, gitfiles.MaxConfigSize), after, t.siteOf(config))
	}
	if err != nil {
		a.changes, a.reason = []gitfiles.Change{anySetting}, err.Error()
	}
	if len(a.changes) > 0 {
		t.raise(a)
	}
}

// presentConfig returns nil for a config that cannot be read, which so vouches for nothing.
func presentConfig(config *subject, limit int64) []byte {
	text, _ := host.Content(config.Subject, limit)
	return text
}

func (t *trial) siteOf(config *subject) gitfiles.Site {
	gitDir, _ := host.Split(config.Path)
	return gitfiles.Site{GitDir: gitDir, Project: t.judge.options.Project}
}
