package rulesrc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
)

// pollEvery leaves most of a second for compiling a change and dropping the kernel's caches.
const pollEvery = 200 * time.Millisecond

// watcher reads the sources and hands their rows to a compiler.
// All of it belongs to the goroutine that runs Open, and then to the one that follows the sources.
type watcher struct {
	rules    *Rules
	fixed    content
	sources  []*source
	compiler *compiler
	answers  chan *read
	// worktrees is also used by whoever looks for them.
	worktrees *worktrees

	notify   func(Notice)
	notified map[string]bool
	log      logrus.FieldLogger
}

// start reads and compiles for the first time.
func (w *watcher) start(ctx context.Context) (err error) {
	if w.sources, err = readFirst(ctx, w.sources); err != nil {
		return err
	}
	for _, s := range w.sources {
		if s.last != nil {
			s.settle()
			w.tellOfDropped(s, s.last.content)
			w.rules.secretVariables = append(w.rules.secretVariables, s.last.content.secretVariables...)
		}
	}
	if err := w.worktrees.lookInTime(ctx); err != nil {
		return fmt.Errorf("the project's worktrees: %w", err)
	}
	return w.compiler.start(ctx, w.gather())
}

// readFirst reads sources side by side, and then those that they lead to. It returns them all, or the failure of the first in order that has one.
func readFirst(ctx context.Context, sources []*source) ([]*source, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan *read, len(sources))
	for _, s := range sources {
		s.begin(ctx, time.Now(), answers)
	}
	overdue := time.After(answerWithin)
	var further []*source
	for _, s := range sources {
		for s.settled == 0 {
			select {
			case r := <-answers:
				r.source.take(r, time.Now())
			case now := <-overdue:
				s.expire(now)
			case <-ctx.Done():
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		if s.failure != nil {
			return nil, s.refusal()
		}
		further = append(further, s.newSources()...)
	}
	if further == nil {
		return sources, nil
	}
	further, err := readFirst(ctx, further)
	return append(sources, further...), err
}

// refusal offers a way round a discovered file that cannot even be opened, which may be someone else's.
func (s *source) refusal() error {
	if s.optional && s.last == nil && !s.ofSession {
		return fmt.Errorf("%w\n--no-discover leaves out every rule file that no flag names", s.failure)
	}
	return s.failure
}

// newSources returns those that s has newly led to.
func (s *source) newSources() []*source {
	if s.leadsTo == nil || s.last == nil {
		return nil
	}
	return s.leadsTo(s.last.Text)
}

func (w *watcher) run(ctx context.Context) {
	go w.worktrees.follow(ctx)
	ticks := time.Tick(pollEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			w.poll(ctx, time.Now())
		case r := <-w.answers:
			if ctx.Err() == nil { // A read that shutdown cut short is no failure.
				w.apply(ctx, r.source, r.source.take(r, time.Now()))
			}
		case taken := <-w.worktrees.changed:
			w.compiler.want(ctx, w.gather())
			close(taken)
		case result := <-w.compiler.results:
			if ctx.Err() == nil {
				w.compiler.finish(result)
			}
		}
	}
}

func (w *watcher) poll(ctx context.Context, now time.Time) {
	for _, s := range w.sources {
		w.apply(ctx, s, s.expire(now))
		s.begin(ctx, now, w.answers)
	}
	w.compiler.tick(ctx, now)
}

func (w *watcher) apply(ctx context.Context, s *source, o outcome) {
	if !o.changed {
		return
	}
	w.log.WithField("source", s.store.Name()).WithField("state", s.health().State).Debug("A rule source changed.")
	if o.failure != nil {
		w.tell(storeUnavailable(o.failure))
	}
	if o.content != nil {
		w.tellOfDropped(s, o.content)
		w.sources = append(w.sources, s.newSources()...)
	}
	w.compiler.want(ctx, w.gather())
}

// gather publishes the sources' health, and returns what they now hold.
func (w *watcher) gather() wanted {
	next := wanted{leftOut: slices.Clone(w.fixed.leftOut)}
	next.add(w.fixed.entries)
	health := make([]SourceHealth, len(w.sources))
	for i, s := range w.sources {
		next.add(s.held)
		next.leftOut = append(next.leftOut, s.leftOut...)
		next.failing = next.failing || s.failure != nil
		health[i] = s.health()
	}
	w.rules.health.Store(&health)
	next.addPassedOver()
	if trees := w.worktrees.current.Load(); len(*trees) > 0 {
		for i := range next.rows {
			next.rows[i] = next.rows[i].AlsoIn(trees)
		}
	}
	return next
}

func (w *watcher) tell(notice Notice) {
	w.log.WithField("notice", notice.Name).Debug(notice.Sentence)
	if w.notify != nil && !w.notified[notice.Name] {
		w.notified[notice.Name] = true
		w.notify(notice)
	}
}
