package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Patience is how long a lookup may take before its path counts as unread.
const Patience = 5 * time.Second

// ErrSlow is wrapped by the error of a call that was given up on.
var ErrSlow = errors.New("the disk did not answer")

// A Call may never return, and then keeps its thread. Any number of callers can wait for one.
type Call[T any] struct {
	Started time.Time
	done    chan struct{}
	value   T
	err     error
}

// Start runs call in the background.
func Start[T any](call func() (T, error)) *Call[T] {
	c := &Call[T]{Started: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.value, c.err = call()
	}()
	return c
}

// Wait returns the call's result. Patience counts from its start, so only those who came early wait for one that hangs.
func (c *Call[T]) Wait(ctx context.Context, patience time.Duration) (none T, _ error) {
	timer := time.NewTimer(patience - time.Since(c.Started))
	defer timer.Stop()
	select {
	case <-c.done:
		return c.value, c.err
	case <-timer.C:
		return none, fmt.Errorf("%w in %v", ErrSlow, patience)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// Result waits for as long as it takes, as to clear up after a call that was given up on.
func (c *Call[T]) Result() (T, error) {
	<-c.done
	return c.value, c.err
}

// Closed reports whether a channel that carries nothing has been closed.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Slots bounds the threads that a hung disk can hold. Its capacity is their number.
type Slots chan struct{}

// Bounded runs call in a free slot, and gives up after [Patience].
func Bounded[T any](ctx context.Context, slots Slots, call func() (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("%w in %v", ErrSlow, Patience))
	defer cancel()
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	return Start(func() (T, error) {
		defer func() { <-slots }()
		return call()
	}).Wait(ctx, Patience)
}

// Listeners are told of changes, one call at a time. The zero value has none.
type Listeners struct {
	mu      sync.Mutex
	all     []func()
	pending atomic.Bool
}

// Add has changed called from now on.
func (l *Listeners) Add(changed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, changed)
}

// Tell must not be called while an operation is being judged: the kernel may hold a lock that a listener needs.
func (l *Listeners) Tell() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending.Store(false)
	for _, changed := range l.all {
		changed()
	}
}

// TellSoon does not wait. The changes that come during one call are told in the next.
func (l *Listeners) TellSoon() {
	if !l.pending.Swap(true) {
		go l.Tell()
	}
}
