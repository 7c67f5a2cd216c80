package privatehome

import (
	"fmt"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/escape"
)

// followEvery is how soon a login that is made on one side holds on the other.
const followEvery = 500 * time.Millisecond

// A follower keeps the login in a state file the same on both sides.
// The host's file can have megabytes, so it begins only when a program first asks for the file.
type follower struct {
	file    StateFile
	begun   sync.Once
	ended   chan struct{}
	running sync.WaitGroup
}

// Follow gives the store its state file, before any other use.
func (s *Store) Follow(file StateFile) {
	s.follower = &follower{file: file, ended: make(chan struct{})}
}

// Prepare brings a private file up to date before a program uses it. Only the state file needs that.
func (s *Store) Prepare(path string) {
	if f := s.follower; f != nil && path == f.file.Path {
		f.begun.Do(func() {
			_ = s.agree(&f.file) // It may be half written. What still fails at the end is told.
			f.running.Go(func() { s.follow(f) })
		})
	}
}

func (s *Store) follow(f *follower) {
	for tick := time.Tick(followEvery); ; {
		select {
		case <-tick:
			_ = s.agree(&f.file) // The same.
		case <-f.ended:
			if err := s.agree(&f.file); err != nil {
				s.tell(escape.Text(fmt.Sprintf("The login in `%s` may differ between the host and the sandbox: %v.", f.file.Path, err)))
			}
			return
		}
	}
}

func (f *follower) end() {
	f.begun.Do(func() {})
	close(f.ended)
	f.running.Wait()
}
