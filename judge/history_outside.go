package judge

import (
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/twins"
)

// tellOfOutsideGitFolder is for the mount of a linked worktree, whose git reads its objects round the view.
func (j *Judge) tellOfOutsideGitFolder() {
	t := j.aside(nil, twins.Waiter{})
	if j.options.Scope != nil || t.begin() != nil || !t.withholdsHistory() {
		return
	}
	top, gitDir := t.epoch.git.WorkTreeOf(t.ctx, host.Join(j.source.Path, "file"))
	if top == j.source.Path && !j.layout.Serves(gitDir) && t.epoch.git.FirstHidden(t.ctx, top) != "" {
		j.report(Record{
			Notice: "permission.denied_file_tracked",
			Sentence: "git tracks a file that the rules deny. The file cannot be opened, but what was committed can be read " +
				"from git's objects, since those are outside the mounted folder. `denyfs run` withholds them there too.",
		})
	}
}
