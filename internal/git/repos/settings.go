package repos

import (
	"context"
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
	user  atomic.Pointer[userSettings]
}

type userSettings struct {
	all   []gitfiles.Setting
	read  time.Time
	renew sync.Once
}

// Any reports whether a setting of the user's, or of a git folder's, matches. One that does not answer has no settings.
func (s *Settings) Any(ctx context.Context, gitDir string, matches func(gitfiles.Setting) bool) bool {
	own, _ := host.Bounded(ctx, s.Source.Slots, func() ([]gitfiles.Setting, error) { return s.read(gitDir), nil })
	return slices.ContainsFunc(own, matches) || slices.ContainsFunc(s.users(), matches)
}

func (s *Settings) users() []gitfiles.Setting {
	s.first.Do(func() {
		_, _ = host.Start(s.readUsers).Wait(context.Background(), host.Patience) // A late answer still counts.
	})
	last := s.user.Load()
	if last == nil {
		return nil
	}
	if s.Now().Sub(last.read) > userSettingsLast {
		last.renew.Do(func() { host.Start(s.readUsers) })
	}
	return last.all
}

func (s *Settings) readUsers() ([]gitfiles.Setting, error) {
	all := s.read("")
	s.user.Store(&userSettings{all: all, read: s.Now()})
	return all, nil
}

// read returns a git folder's configuration or, given none, the user's.
func (s *Settings) read(gitDir string) []gitfiles.Setting {
	_, settings := (&survey{source: s.Source, env: s.Env}).settings(gitDir, gitDir == "")
	return settings
}
