package audit

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// maxSpooled is how many bytes may wait for a slow writer.
	maxSpooled = 4 << 20
	// drainFor is how long Close waits for a slow writer.
	drainFor = 2 * time.Second
)

var errTooSlow = errors.New("it takes lines more slowly than they come")

// Spool stands between the operations of a mount and a writer that may be slow,
// full or stuck. It keeps the lines in order, and loses those that it cannot pass on.
type Spool struct {
	out     io.Writer
	report  func(Outage)
	drained chan struct{}

	mu      sync.Mutex
	changed sync.Cond // of waiting and closed
	waiting []byte
	lost    int // lines, in the present outage
	closed  bool
}

// Outage is a spell in which a Spool loses lines. It is reported twice:
// with Cause when it starts, and with Lost when it ends or the Spool is closed.
type Outage struct {
	Cause error
	Lost  int
}

// NewSpool returns a Spool that writes to out. report must not block.
func NewSpool(out io.Writer, report func(Outage)) *Spool {
	s := &Spool{out: out, report: report, drained: make(chan struct{})}
	s.changed.L = &s.mu
	go s.drain()
	return s
}

// Write takes whole lines. It neither waits nor fails.
func (s *Spool) Write(lines []byte) (int, error) {
	if !s.enqueue(lines) {
		s.lose(lines, errTooSlow)
	}
	return len(lines), nil
}

func (s *Spool) enqueue(lines []byte) (fits bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting)+len(lines) > maxSpooled {
		return false
	}
	s.waiting = append(s.waiting, lines...)
	s.changed.Signal()
	return true
}

// Close passes on what is waiting, unless the writer is stuck.
func (s *Spool) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.changed.Signal()
	select {
	case <-s.drained:
	case <-time.After(drainFor):
	}
	s.endOutage()
}

func (s *Spool) drain() {
	defer close(s.drained)
	for lines := s.next(); lines != nil; lines = s.next() {
		if _, err := s.out.Write(lines); err != nil {
			s.lose(lines, err)
		} else {
			s.endOutage()
		}
	}
}

// next waits for lines. It returns nil once the Spool is closed and has none.
func (s *Spool) next() (lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.waiting == nil && !s.closed {
		s.changed.Wait()
	}
	lines, s.waiting = s.waiting, nil
	return lines
}

func (s *Spool) lose(lines []byte, cause error) {
	s.mu.Lock()
	starts := s.lost == 0
	s.lost += bytes.Count(lines, []byte{'\n'})
	s.mu.Unlock()
	if starts {
		s.report(Outage{Cause: cause})
	}
}

func (s *Spool) endOutage() {
	s.mu.Lock()
	lost := s.lost
	s.lost = 0
	s.mu.Unlock()
	if lost > 0 {
		s.report(Outage{Lost: lost})
	}
}
