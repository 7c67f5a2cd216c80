package fs

import (
	"context"
	"sync"
)

// rounds runs one job on request, never twice at once. Requests that come during a round share the next one.
type rounds struct {
	mu   sync.Mutex
	next chan struct{}
	due  chan chan struct{}
}

func newRounds() *rounds { return &rounds{due: make(chan chan struct{}, 1)} }

// request returns a channel that is closed when a round that started after this call has ended.
func (r *rounds) request() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = make(chan struct{})
		r.due <- r.next
	}
	return r.next
}

func (r *rounds) serve(life context.Context, job func()) {
	for {
		select {
		case round := <-r.due:
			r.mu.Lock()
			r.next = nil
			r.mu.Unlock()
			job()
			close(round)
		case <-life.Done():
			return
		}
	}
}
