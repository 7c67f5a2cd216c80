package judge

import (
	"sync"
	"time"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/hook"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxScreened bounds the paths whose decision is kept. Past it, they are screened afresh.
	maxScreened = 200_000
	// failureLasts is how long a hook's crash or silence stands as its answer.
	failureLasts = 5 * time.Second
	// maxHooksRunning bounds the processes and descriptors that a burst of writes can cost. Further paths wait their turn.
	maxHooksRunning = 16
)

// screenings has the hook's decisions under one set of rows.
type screenings struct {
	mu        sync.Mutex
	placement *homeview.Placement
	byPath    map[string]*screening
	// running has a token for each run of the hook that is under way.
	running chan struct{}
}

// drain waits a moment for the runs that have been cancelled, or the process could end before it has killed them.
func (all *screenings) drain() {
	for deadline := time.Now().Add(time.Second); len(all.running) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// A screening is one run of the hook. Its decision is set once done is closed.
type screening struct {
	done     chan struct{}
	decision hook.Decision
	ended    time.Time
}

// screen returns the hook's run for a path, and starts one if need be. The run belongs to no operation.
func (j *Judge) screen(placement *homeview.Placement, path string) *screening {
	all := &j.screenings
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.placement == nil || !placement.SameRows(all.placement) || len(all.byPath) > maxScreened {
		all.byPath = map[string]*screening{}
	}
	all.placement = placement
	s := all.byPath[path]
	if s == nil || host.Closed(s.done) && s.decision.Failed && j.options.Now().Sub(s.ended) > failureLasts {
		s = &screening{done: make(chan struct{})}
		all.byPath[path] = s
		go func() {
			defer close(s.done)
			all.running <- struct{}{}
			defer func() { <-all.running }()
			s.decision = hook.Run(j.life, j.options.Env, j.options.Hook, j.options.Project, path)
			s.ended = j.options.Now()
		}()
	}
	return s
}

// screenPaths puts the paths that are about to be written to the hook.
func (t *trial) screenPaths(paths ...string) *verdict {
	if t.judge.options.Hook == "" {
		return nil
	}
	runs := make([]*screening, len(paths))
	for i, path := range paths {
		runs[i] = t.judge.screen(t.snapshot.Placement, path)
	}
	for i, run := range runs {
		if !host.Closed(run.done) {
			return waitFor(func() {
				for _, run := range runs {
					<-run.done
				}
			})
		}
		row := &tables.Row{Rule: t.judge.options.Hook, Source: "--hook"}
		switch run.decision.Verdict {
		case hook.Allow:
		case hook.Ask:
			t.raise(ask{path: paths[i], face: tables.Write, class: classHook, row: row, reason: run.decision.Reason})
		default:
			return t.hookRefused(paths[i], row, run.decision)
		}
	}
	return nil
}
