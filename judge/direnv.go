package judge

import (
	"path"

	"github.com/denyfs/denyfs/internal/host"
)

// direnvWouldLoad reports whether a new env file lies at or below a folder of the project that has an .envrc.
// direnv asks the person again when its .envrc changes, but not when a file appears that the .envrc loads.
func (t *trial) direnvWouldLoad(at *subject) bool {
	if at.Stat != nil {
		return false
	}
	for folder := at.Path; folder != t.judge.options.Project && host.Holds(t.judge.options.Project, folder); {
		folder = path.Dir(folder)
		if _, err := t.judge.source.Lstat(host.Join(folder, ".envrc")); !host.Absent(err) {
			return true
		}
	}
	return false
}
