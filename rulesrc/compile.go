package rulesrc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/tables"
)

// placeEvery is how often unchanged rows are placed again, to follow a head that has become a link.
const placeEvery = time.Second

// wanted is what the next snapshot is to be made of.
type wanted struct {
	rows    []tables.Row
	leftOut []LeftOut
	failing bool
}

func (w *wanted) add(entries []entry) {
	w.rows = slices.Grow(w.rows, len(entries))
	for i := range entries {
		w.rows = append(w.rows, entries[i].row)
	}
}

// placing is one call of the placer. Once it is back it has a placement or an error.
type placing struct {
	cancel    context.CancelFunc
	placement *homeview.Placement
	err       error
}

// compiler turns rows into snapshots and publishes them. It belongs to the watcher's goroutine.
type compiler struct {
	rules  *Rules
	placer placer
	log    logrus.FieldLogger

	wanted    wanted
	running   *placing // the only one whose result counts
	lastStart time.Time
	results   chan *placing

	// unannounced is set while operations are made to wait and OnChange has not been told.
	unannounced bool
}

func (c *compiler) start(ctx context.Context, first wanted) error {
	ctx, cancel := context.WithTimeout(ctx, readyWithin)
	defer cancel()
	placement, err := c.placer.Place(ctx, first.rows)
	if err != nil {
		return err
	}
	c.wanted, c.lastStart = first, time.Now()
	c.rules.publish(&published{snapshot: c.snapshot(placement)})
	return nil
}

func (c *compiler) snapshot(placement *homeview.Placement) *Snapshot {
	return &Snapshot{Placement: placement, Failing: c.wanted.failing, LeftOut: c.wanted.leftOut, ShowsHistory: c.rules.showsHistory}
}

// want compiles next, unless its rows are those that were wanted last.
func (c *compiler) want(ctx context.Context, next wanted) {
	newRows := !slices.Equal(next.rows, c.wanted.rows)
	c.wanted = next
	if newRows {
		c.replace(ctx, time.Now())
	} else if current := c.rules.current.Load().snapshot; current != nil {
		c.offer(current.Placement)
	}
}

// replace has operations wait until the wanted rows are placed.
func (c *compiler) replace(ctx context.Context, now time.Time) {
	if c.rules.current.Load().replaced == nil {
		c.rules.publish(&published{replaced: make(chan struct{}), deadline: now.Add(readyWithin)})
		c.unannounced = true
	}
	c.place(ctx, now)
}

func (c *compiler) place(ctx context.Context, now time.Time) {
	if c.running != nil {
		c.running.cancel()
	}
	placeCtx, cancel := context.WithCancel(ctx)
	p := &placing{cancel: cancel}
	c.running, c.lastStart = p, now
	go func(placer placer, rows []tables.Row) {
		defer cancel()
		p.placement, p.err = placer.Place(placeCtx, rows)
		select {
		case c.results <- p:
		case <-placeCtx.Done():
		}
	}(c.placer, c.wanted.rows)
}

func (c *compiler) tick(ctx context.Context, now time.Time) {
	// What a kernel has cached never asks for a snapshot, so it must not outlast a slow compile.
	if c.unannounced && now.Sub(c.lastStart) >= pollEvery/2 {
		c.changed()
	}
	if c.running == nil && c.rules.current.Load().snapshot != nil && now.Sub(c.lastStart) > placeEvery-pollEvery/2 {
		c.place(ctx, now)
	}
}

func (c *compiler) finish(p *placing) {
	if p != c.running {
		return
	}
	c.running = nil
	switch {
	case p.err == nil:
		c.offer(p.placement)
	case c.rules.current.Load().snapshot != nil:
		c.log.WithError(p.err).Debug("The rows could not be placed again, and stay where they were.")
	default:
		c.log.WithError(p.err).Error("The rules could not be compiled. Every operation is refused until they are mended.")
		c.rules.publish(&published{err: fmt.Errorf("%w: %w", ErrNotReady, p.err)})
		c.changed()
	}
}

// offer publishes a placement of the wanted rows, unless that would change nothing.
func (c *compiler) offer(placement *homeview.Placement) {
	next, last := c.snapshot(placement), c.rules.current.Load().snapshot
	if last != nil && last.Placement == placement && last.Failing == next.Failing && slices.Equal(last.LeftOut, next.LeftOut) {
		return
	}
	c.rules.publish(&published{snapshot: next})
	c.changed()
}

// changed does not wait, as dropping a cache can wait for an operation that waits for a snapshot.
func (c *compiler) changed() {
	c.unannounced = false
	c.rules.listeners.TellSoon()
}
