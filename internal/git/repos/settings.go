package repos

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
)

// userSettingsLast is how long the user's git configuration is not read again.
const userSettingsLast = time.Minute

// Settings reads git's configuration. It is safe for concurrent use.
type Settings struct {
	Source *host.Source
	Env    host.Env
	Now    func() time.Time

	// The user's is read with one look at a time, since the home may hang. Only the first is waited for.
	first sync.Once
	user  atomic.Pointer[[]gitfiles.Setting]
	// due is when to look again, in Unix nanoseconds. It is never while a look is under way.
	due atomic.Int64
}

// Any reports whether a setting of the user's, or of a git folder's, matches. One that does not answer has no settings.
func (s *Settings) Any(ctx context.Context, gitDir string, matches func(gitfiles.Setting) bool) bool {
	own, _ := host.Bounded(ctx, s.Source.Slots, func() ([]gitfiles.Setting, error) { return s.read(gitDir), nil })
	return slices.ContainsFunc(own, matches) || slices.ContainsFunc(s.users(), matches)
}

func (s *Settings) users() []gitfiles.Setting {
	s.first.Do(func() {
		s.due.Store(math.MaxInt64)
		_, _ = host.Start(s.readUsers).Wait(context.Background(), host.Patience) // A late answer still counts.
	})
	if due := s.due.Load(); s.Now().UnixNano() > due {
		if won := s.due.CompareAndSwap(due, math.MaxInt64); won {
			host.Start(s.readUsers)
		}
	}
	if settings := s.user.Load(); settings != nil {
		return *settings
	}
	return nil
}

func (s *Settings) readUsers() ([]gitfiles.Setting, error) {
	settings := s.read("")
	s.user.Store(&settings)
	s.due.Store(s.Now().Add(userSettingsLast).UnixNano())
	return settings, nil
}

// read returns a git folder's configuration or, given none, the user's.
func (s *Settings) read(gitDir string) []gitfiles.Setting {
	_, settings := (&survey{source: s.Source, env: s.Env}).settings(gitDir, gitDir == "")
	return settings
}
