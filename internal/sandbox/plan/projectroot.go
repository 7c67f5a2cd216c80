package plan

import (
	"fmt"
	"path/filepath"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
)

// keepProjectRoot sees that the next run from the same folder finds the same project root.
// A higher one would show more, and a lower one would lose the rows that are anchored at this.
func (s *survey) keepProjectRoot(request Request) {
	const reason = "it decides the project root of the next run"
	dotGit := filepath.Join(s.project, ".git")
	startsBelow := !request.ProjectNamed && request.Dir != s.project
	if s.exists(dotGit) && (startsBelow || repos.NearestTop(filepath.Dir(s.project)) != "") {
		s.addCanonical(dotGit, kept, reason)
	}
	for dir := request.Dir; startsBelow && dir != s.project && host.Holds(s.project, dir); dir = filepath.Dir(dir) {
		s.addCanonical(filepath.Join(dir, ".git"), sealed, reason)
	}
}

// doubtProjectRoot returns a notice if a run in an outer repository could have made the .git that was found.
func (s *survey) doubtProjectRoot(request Request) []string {
	outer := repos.NearestTop(filepath.Dir(s.project))
	if request.ProjectNamed || outer == "" || !s.grantedBefore(outer, filepath.Join(s.project, ".git")) {
		return nil
	}
	return []string{fmt.Sprintf("The project root is `%s`, whose .git a command in `%s` could have made. "+
		"Your own rows and sessions for that project do not apply here. To choose, give --workspace.",
		escape.Text(s.project), escape.Text(outer))}
}
