package homeview

import (
	"context"
	"errors"
	"path"
	"sync"
	"time"
)

const (
	// identityPatience is how long a view waits for one identity lookup.
	identityPatience = 5 * time.Second
	// auxiliaryPatience is all that the account's home gets in one placement.
	auxiliaryPatience = 2 * time.Second
	// headPatience is how long following heads waits for one lookup. Giving up costs only wholeness.
	headPatience = 2 * time.Second

	// A hung system call keeps its thread. Once this many are hung, no more are started.
	maxHungInFolder = 4
	maxHung         = 64
)

var errHung = errors.New("the lookup does not answer")

// flights runs calls that may never return, at most one at a time for each path.
type flights[T any] struct {
	mu      sync.Mutex
	running map[string]*flight[T]
}

type flight[T any] struct {
	started time.Time
	done    chan struct{}
	value   T
	err     error
}

// do starts the call for a path, or joins the one that is running. Patience counts from
// the start of the call, so only those who came early wait for one that hangs.
func (f *flights[T]) do(ctx context.Context, at string, patience time.Duration, call func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	joined := f.join(at, call)
	if joined == nil {
		return none, errHung
	}
	timer := time.NewTimer(patience - time.Since(joined.started))
	defer timer.Stop()
	select {
	case <-joined.done:
		return joined.value, joined.err
	case <-timer.C:
		return none, errHung
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (f *flights[T]) join(at string, call func() (T, error)) *flight[T] {
	f.mu.Lock()
	defer f.mu.Unlock()
	if running := f.running[at]; running != nil || f.crowded(at) {
		return running
	}
	if f.running == nil {
		f.running = map[string]*flight[T]{}
	}
	started := &flight[T]{started: time.Now(), done: make(chan struct{})}
	f.running[at] = started
	go func() {
		started.value, started.err = call()
		f.mu.Lock()
		delete(f.running, at)
		f.mu.Unlock()
		close(started.done)
	}()
	return started
}

// crowded reports whether too many calls are hung, beside this path or in all.
func (f *flights[T]) crowded(at string) bool {
	all, beside := 0, 0
	for other, running := range f.running {
		if time.Since(running.started) >= headPatience {
			all++
			if path.Dir(other) == path.Dir(at) {
				beside++
			}
		}
	}
	return all >= maxHung || beside >= maxHungInFolder
}
