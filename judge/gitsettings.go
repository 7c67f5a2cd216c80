package judge

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
)

// userSettingsLast is how long the user's git configuration is not read again.
const userSettingsLast = time.Minute

// userSettings is read with one look at a time, since the home may hang. Only the first is waited for.
type userSettings struct {
	first    sync.Once
	settings atomic.Pointer[[]gitfiles.Setting]
	// due is when to look again, in Unix nanoseconds. It is never while a look is under way.
	due atomic.Int64
}

func (j *Judge) userSettings() []gitfiles.Setting {
	u := &j.user
	look := func() {
		u.due.Store(math.MaxInt64)
		settings := j.gitSettings("")
		u.settings.Store(&settings)
		u.due.Store(j.options.Now().Add(userSettingsLast).UnixNano())
	}
	u.first.Do(func() {
		_, _ = bounded(j.life, j.looks, func() (none struct{}, _ error) {
			look()
			return none, nil
		})
	})
	if due := u.due.Load(); j.options.Now().UnixNano() > due && u.due.CompareAndSwap(due, math.MaxInt64) {
		go look()
	}
	if settings := u.settings.Load(); settings != nil {
		return *settings
	}
	return nil
}

// configured reports whether any setting of the user's, or of a repository's, matches. One that does not answer has no settings.
func (t *trial) configured(r *repo, matches func(gitfiles.Setting) bool) bool {
	j := t.judge
	own, _ := bounded(t.ctx, j.looks, func() ([]gitfiles.Setting, error) { return j.gitSettings(r.gitDir), nil })
	return slices.ContainsFunc(own, matches) || slices.ContainsFunc(j.userSettings(), matches)
}

// gitSettings reads a git folder's configuration or, given none, the user's.
func (j *Judge) gitSettings(gitDir string) []gitfiles.Setting {
	_, settings := (&gitSurvey{root: j.options.Source, mountpoint: j.options.Mountpoint, env: j.options.Env}).settings(gitDir, gitDir == "")
	return settings
}
