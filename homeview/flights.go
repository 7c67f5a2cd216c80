package homeview

import (
	"context"
	"errors"
	"path"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// identityPatience is how long a view waits for one identity lookup.
	identityPatience = 5 * time.Second
	// auxiliaryPatience is all that the account's home gets in one placement.
	auxiliaryPatience = 2 * time.Second
	// headPatience is how long following heads waits for one lookup. Giving up costs only wholeness.
	headPatience = 2 * time.Second
	// slowCall is how long a call runs before the mounts that it may be stuck on are noted.
	slowCall = 50 * time.Millisecond

	// A hung system call keeps its thread. Once this many are hung, no more are started.
	maxHungInFolder = 4
	maxHung         = 64
)

var errHung = errors.New("the lookup does not answer")

// flights runs calls that may never return, at most one at a time for each path.
type flights[T any] struct {
	// mounts, if set, names the mounts that a path runs through.
	mounts  func(path string) string
	mu      sync.Mutex
	running map[string]*flight[T]
}

type flight[T any] struct {
	started time.Time
	done    chan struct{}
	mounts  atomic.Pointer[string] // noted once the call has turned out slow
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
	if joined != nil && f.stranded(at, joined) {
		f.forget(at, joined)
		joined = f.join(at, call)
	}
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
	go f.run(at, started, call)
	return started
}

func (f *flights[T]) run(at string, this *flight[T], call func() (T, error)) {
	if f.mounts != nil {
		defer time.AfterFunc(slowCall, func() { this.mounts.Store(new(f.mounts(at))) }).Stop()
	}
	this.value, this.err = call()
	f.forget(at, this)
	close(this.done)
}

// stranded reports whether a call is stuck on a mount that has since been taken away or covered.
// It may never return, and a new one would not go the same way.
func (f *flights[T]) stranded(at string, running *flight[T]) bool {
	noted := running.mounts.Load()
	return noted != nil && *noted != f.mounts(at)
}

func (f *flights[T]) forget(at string, ended *flight[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running[at] == ended {
		delete(f.running, at)
	}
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
