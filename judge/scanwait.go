package judge

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/denyfs/denyfs/tables"
)

// turnLasts is how long new scans are held back for a move that has waited, and may never come back.
const turnLasts = time.Second

// errSearching refuses whatever step meets it, until the trial's ruling is replaced by the wait.
var errSearching = errors.New("the search for denied files is still running")

// A deferral hands a trial's wait for a scan to the filesystem, which holds a lock while it asks.
type deferral struct {
	// on is false for a trial that holds no lock, and waits by itself.
	on bool
	// since is when the operation first had to wait. Were freshness counted from each new try, a slow scan would never do.
	since time.Time
	wait  func()
	// endTurn, if set, lets scans start again after the wait of a move.
	endTurn func()
}

// resume takes back what an earlier try left in op.
func resume(op *tables.Operation) (d deferral, endTurn func()) {
	earlier, ok := op.Memo.(deferral)
	if ok {
		op.Memo = nil
	}
	return deferral{on: true, since: earlier.since}, earlier.endTurn
}

// ruling has op judged afresh after the wait. No signal ends that, as programs do not expect EINTR from a stat.
func (d *deferral) ruling(op *tables.Operation) tables.Ruling {
	wait := d.wait
	op.Memo, d.wait = *d, nil
	return tables.Ruling{Fleeting: true, Await: func(context.Context) bool {
		wait()
		return true
	}}
}

// await returns nil once done is closed, which it should be within scanPatience of started.
func (t *trial) await(done chan struct{}, started time.Time) error {
	if finished(done) {
		return nil
	}
	now, ctx := t.judge.options.Now(), t.ctx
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
	if !t.deferral.on {
		wait()
		return t.await(done, started)
	}
	if t.deferral.wait = wait; t.deferral.since.IsZero() {
		t.deferral.since = now
	}
	return errSearching
}

// awaitScans is for the move of a folder, which a running scan could miss at both its names.
// If none runs, none starts before the move is made, as a rename excludes all other operations.
func (t *trial) awaitScans() error {
	links := &t.epoch.links
	for _, s := range links.latest() {
		err := t.await(s.done, s.started)
		if errors.Is(err, errSearching) {
			wait, endTurn := t.deferral.wait, links.takeTurn()
			t.deferral.endTurn = endTurn
			t.deferral.wait = func() {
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
func (l *hardLinks) takeTurn() (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.moves++; l.moves == 1 {
		l.moved = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.moves--; l.moves == 0 {
			close(l.moved)
		}
	})
}
