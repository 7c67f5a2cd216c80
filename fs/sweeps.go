package fs

import "time"

// The kernel reports each close(2) so that the process's record locks can end there, which doubles the round trips
// of a search. A thread that is sweeping through files is spared that. Should it lock one of them after all,
// the lock ends when the last descriptor is closed: later only if a child has inherited one, and never sooner.
const (
	sweepOpens = 64                    // this many opens in a row make a sweep
	sweepGap   = 20 * time.Millisecond // if none comes later than this after the one before
)

// sweeps follows the opens of the latest threads. It belongs to the node table's lock.
type sweeps [61]struct {
	thread uint32
	opens  int
	last   time.Time
}

// count notes an open, and reports whether it is part of a sweep.
func (s *sweeps) count(thread uint32, now time.Time) bool {
	run := &s[int(thread)%len(s)]
	if run.thread != thread || now.Sub(run.last) > sweepGap {
		run.thread, run.opens = thread, 0
	}
	run.opens++
	run.last = now
	return thread != 0 && run.opens > sweepOpens // threads in other PID namespaces are all 0
}
