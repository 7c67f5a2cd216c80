package judge

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/gitfiles"
)

// userSettingsLast is how long the user's git configuration is not read again. The home may be slow to answer.
const userSettingsLast = time.Minute

type userSettings struct {
	mu       sync.Mutex
	read     time.Time
	settings []gitfiles.Setting
}

func (j *Judge) userSettings() []gitfiles.Setting {
	u := &j.user
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.read.IsZero() || j.options.Now().Sub(u.read) > userSettingsLast {
		u.settings = j.gitSettings(j.life, "")
		u.read = j.options.Now()
	}
	return u.settings
}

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
