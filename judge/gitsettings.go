package judge

import (
	"context"
	"slices"

	"github.com/denyfs/denyfs/internal/gitfiles"
)

// configured reports whether any setting of the user's, or of a repository's, matches.
func (t *trial) configured(r *repo, matches func(gitfiles.Setting) bool) bool {
	return slices.ContainsFunc(t.judge.userSettings(), matches) || slices.ContainsFunc(t.judge.gitSettings(t.ctx, r.gitDir), matches)
}

// gitSettings reads a git folder's configuration or, given none, the user's. One that does not answer has no settings.
func (j *Judge) gitSettings(ctx context.Context, gitDir string) []gitfiles.Setting {
	settings, _ := bounded(ctx, j.looks, func() ([]gitfiles.Setting, error) {
		_, settings := (&gitSurvey{root: j.options.Source, mountpoint: j.options.Mountpoint}).settings(gitDir, gitDir == "")
		return settings, nil
	})
	return settings
}
