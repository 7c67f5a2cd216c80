package twins

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// turnLasts is how long new scans are held back for a move that has waited, and may never come back.
const turnLasts = time.Second

// errSearching refuses whatever step meets it, until the ruling is replaced by the wait.
var errSearching = errors.New("the search for denied files is still running")

// A Waiter is how one operation waits for a scan.
type Waiter struct {
	ctx context.Context
	// defers hands each wait to the filesystem, which holds a lock while it asks.
	defers bool
	// since is when the operation first had to wait. Were freshness counted from each new try, a slow scan would never do.
	since time.Time
	wait  func()
	// endTurn, if set, lets scans start again after the wait of a move.
	endTurn func()
}

// Blocking returns the Waiter of a caller that holds no lock, and waits by itself.
func Blocking(ctx context.Context) Waiter { return Waiter{ctx: ctx} }

// Deferring returns a Waiter that never blocks. Its caller must heed [Waiter.Pending].
func Deferring(ctx context.Context) Waiter { return Waiter{ctx: ctx, defers: true} }

// Resume is Deferring with what an earlier try left in op. If there is an endTurn, call it once op has been judged.
func Resume(ctx context.Context, op *tables.Operation) (w Waiter, endTurn func()) {
	earlier, ok := op.Memo.(Waiter)
	if ok {
		op.Memo = nil
	}
	return Waiter{ctx: ctx, defers: true, since: earlier.since}, earlier.endTurn
}

// Pending reports whether a wait was put off, so that [Waiter.Ruling] must replace any other.
func (w *Waiter) Pending() bool { return w.wait != nil }

// Ruling has op judged afresh after the wait. No signal ends that, as programs do not expect EINTR from a stat.
func (w *Waiter) Ruling(op *tables.Operation) tables.Ruling {
	wait := w.wait
	op.Memo, w.wait = *w, nil
	return tables.Ruling{Fleeting: true, Await: func(context.Context) bool {
		wait()
		return true
	}}
}

// await returns nil once done is closed, which it should be within scanPatience of started.
func (h *Search) await(w *Waiter, done chan struct{}, started time.Time) error {
	if host.Closed(done) {
		return nil
	}
	now, ctx := h.now(), w.ctx
	left := scanPatience - now.Sub(started)
	if left <= 0 {
		return errScanSlow
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	wait := func() {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
	if !w.defers {
		wait()
		return h.await(w, done, started)
	}
	w.wait = wait
	if w.since.IsZero() {
		w.since = now
	}
	return errSearching
}

// AwaitScans is for the move of a folder, which a running scan could miss at both its names.
// If none runs, none starts before the move is made, as a rename excludes all other operations.
func (h *Search) AwaitScans(w *Waiter) error {
	for _, s := range h.latest() {
		err := h.await(w, s.done, s.started)
		if errors.Is(err, errSearching) {
			wait, endTurn := w.wait, h.takeTurn()
			w.endTurn = endTurn
			w.wait = func() {
				wait()
				time.AfterFunc(turnLasts, endTurn)
			}
			// The filesystem may never call the wait.
			time.AfterFunc(scanPatience, endTurn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeTurn holds new scans back, or steady work on linked files would leave a move no moment without one.
func (h *Search) takeTurn() (end func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moves++
	if h.moves == 1 {
		h.moved = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.moves--
		if h.moves == 0 {
			close(h.moved)
		}
	})
}
