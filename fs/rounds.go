package fs

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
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

// shareOut calls do on each run of at most size things, on as many processors as there are runs, and waits for them all.
func shareOut[T any](things []T, size int, do func(some []T)) {
	var taken atomic.Int64
	work := func() {
		for {
			from := int(taken.Add(int64(size))) - size
			if from >= len(things) {
				return
			}
			do(things[from:min(from+size, len(things))])
			runtime.Gosched() // A request would otherwise wait up to 10 ms for a processor.
		}
	}
	const maxSharers = 4 // More would only queue for the node table.
	var others sync.WaitGroup
	for range min((len(things)-1)/size, runtime.GOMAXPROCS(0)-1, maxSharers-1) {
		others.Go(work)
	}
	work()
	others.Wait()
}
