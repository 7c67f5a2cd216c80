package rulesrc

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/tables"
)

var errUnwatched = fmt.Errorf("%w: their sources are no longer watched", ErrNotReady)

// following runs the watcher for as long as anybody needs it.
type following struct {
	sync.Mutex
	holders int
	// pause returns once the watcher has stopped. It is nil unless that runs.
	pause func()
}

// Watch follows the sources, and where the rows' heads lead, until ctx ends. It returns at once then, even if a read is hanging.
// A judge has them followed until it is closed, so only a program that calls [Rules.Current] itself needs Watch.
func (r *Rules) Watch(ctx context.Context) {
	defer r.Follow()()
	<-ctx.Done()
}

// Follow is [Rules.Watch] in the background, until release is called.
// After the last release, [Rules.Current] fails until the sources are followed again.
func (r *Rules) Follow() (release func()) {
	f := &r.following
	f.Lock()
	defer f.Unlock()
	f.holders++
	if f.holders == 1 {
		r.resume()
	}
	return sync.OnceFunc(func() {
		f.Lock()
		defer f.Unlock()
		f.holders--
		if f.holders == 0 {
			f.pause()
			f.pause = nil
			r.publish(&published{err: errUnwatched})
			r.listeners.TellSoon()
		}
	})
}

// resume starts the watcher, and again whatever its last stop cut short.
func (r *Rules) resume() {
	ctx, cancel := context.WithCancel(context.Background())
	w := r.watcher
	for _, s := range w.sources {
		// The failure of a read that was cut short may still be waiting among the answers.
		s.unanswered, s.settled = nil, s.started
	}
	w.compiler.running = nil
	if r.current.Load().snapshot == nil {
		w.compiler.replace(ctx, time.Now())
	}
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	r.following.pause = func() {
		cancel()
		running.Wait()
	}
}

// Root returns the canonical project root.
func (r *Rules) Root() string { return r.homes.Project }

// Guard adds rows that never change, and says that the canonical folder source is shown at mountpoint, unless that is empty.
// Both are in force when it returns. A judge calls it for what [Config] may have left out.
func (r *Rules) Guard(source, mountpoint string, rows ...tables.Row) error {
	f := &r.following
	f.Lock()
	defer f.Unlock()
	homes := r.homes
	if mountpoint != "" {
		if homes.Mountpoint != "" && homes.Mountpoint != mountpoint {
			return fmt.Errorf("these rules are for a mount at %q, not at %q: open the rules once for each mount point", homes.Mountpoint, mountpoint)
		}
		homes.Mountpoint, homes.Source = mountpoint, source
	}
	moved := homes.Mountpoint != r.homes.Mountpoint || homes.Source != r.homes.Source
	w := r.watcher
	rows = slices.DeleteFunc(slices.Clone(rows), func(row tables.Row) bool {
		return slices.ContainsFunc(w.fixed.entries, func(e entry) bool { return e.row == row })
	})
	if !moved && len(rows) == 0 {
		return nil
	}
	if f.pause != nil {
		f.pause()
		defer r.resume()
	}
	w.fixed.addFixed(rows...)
	r.homes.Mountpoint, r.homes.Source = homes.Mountpoint, homes.Source
	w.compiler.placer = homeview.NewPlacer(homes)
	defer w.compiler.changed()
	err := w.compiler.start(context.Background(), w.gather())
	if err != nil {
		r.publish(&published{err: fmt.Errorf("%w: %w", ErrNotReady, err)})
	}
	return err
}
