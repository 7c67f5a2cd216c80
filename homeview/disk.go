package homeview

import (
	"context"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/host"
)

const (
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

// disk puts a time limit on each of a System's calls.
type disk struct {
	System
	// mountpoint, if set, is never looked at, and counts as a link to source.
	mountpoint, source string
	looks              sharedCalls[Entry]
	listings           sharedCalls[[]fs.DirEntry]
	accounts           sharedCalls[string]
}

func (d *disk) look(ctx context.Context, at string, patience time.Duration) (Entry, error) {
	if at == d.mountpoint {
		return Entry{Target: d.source}, nil
	}
	return d.looks.do(ctx, at, patience, func() (Entry, error) { return d.Look(at) })
}

// sharedCalls has at most one call running for each path, which all who ask meanwhile wait for.
type sharedCalls[T any] struct {
	// mounts, if set, names the mounts that a path runs through.
	mounts  func(path string) string
	mu      sync.Mutex
	running map[string]*sharedCall[T]
}

type sharedCall[T any] struct {
	*host.Call[T]
	mounts atomic.Pointer[string] // noted once the call has turned out slow
}

// do starts the call for a path, or joins the one that is running.
func (c *sharedCalls[T]) do(ctx context.Context, at string, patience time.Duration, call func() (T, error)) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	joined := c.join(at, call)
	if joined != nil && c.stranded(at, joined) {
		c.forget(at, joined)
		joined = c.join(at, call)
	}
	if joined == nil {
		return none, host.ErrSlow
	}
	return joined.Wait(ctx, patience)
}

func (c *sharedCalls[T]) join(at string, call func() (T, error)) *sharedCall[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running := c.running[at]; running != nil || c.crowded(at) {
		return running
	}
	if c.running == nil {
		c.running = map[string]*sharedCall[T]{}
	}
	started := new(sharedCall[T])
	c.running[at] = started
	started.Call = host.Start(func() (T, error) {
		defer c.forget(at, started)
		if c.mounts != nil {
			defer time.AfterFunc(slowCall, func() { started.mounts.Store(new(c.mounts(at))) }).Stop()
		}
		return call()
	})
	return started
}

// stranded reports whether a call is stuck on a mount that has since been taken away or covered.
// It may never return, and a new one would not go the same way.
func (c *sharedCalls[T]) stranded(at string, running *sharedCall[T]) bool {
	noted := running.mounts.Load()
	return noted != nil && *noted != c.mounts(at)
}

func (c *sharedCalls[T]) forget(at string, ended *sharedCall[T]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[at] == ended {
		delete(c.running, at)
	}
}

// crowded reports whether too many calls are hung, beside this path or in all.
func (c *sharedCalls[T]) crowded(at string) bool {
	all, beside := 0, 0
	for other, running := range c.running {
		if time.Since(running.Started) >= headPatience {
			all++
			if path.Dir(other) == path.Dir(at) {
				beside++
			}
		}
	}
	return all >= maxHung || beside >= maxHungInFolder
}
