package privatehome

import (
	"fmt"
	"time"

	"github.com/denyfs/denyfs/internal/escape"
)

// followEvery is how soon a login that is made on one side holds on the other.
const followEvery = 500 * time.Millisecond

// Follow gives the store its state file, whose login it keeps the same on both sides. Call it before any other use.
func (s *Store) Follow(file StateFile) { s.stateFile = file }

// Prepare brings a private file up to date before a program uses it. Only the state file needs that.
// The host's can have megabytes, so it is followed only once a program has asked for it.
func (s *Store) Prepare(path string) {
	if path == s.stateFile.Path {
		s.begun.Do(func() {
			_ = s.agree(&s.stateFile) // It may be half written. What still fails at the end is told.
			s.following.Go(func() { s.follow(&s.stateFile) })
		})
	}
}

func (s *Store) follow(f *StateFile) {
	for tick := time.Tick(followEvery); ; {
		select {
		case <-tick:
			_ = s.agree(f) // The same.
		case <-s.closed:
			if err := s.agree(f); err != nil {
				s.tell(escape.Text(fmt.Sprintf("The login in `%s` may differ between the host and the sandbox: %v.", f.Path, err)))
			}
			return
		}
	}
}
