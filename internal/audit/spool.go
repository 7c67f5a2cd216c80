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
	wake    chan struct{}
	drained chan struct{}

	mu      sync.Mutex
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
	s := &Spool{out: out, report: report, wake: make(chan struct{}, 1), drained: make(chan struct{})}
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
	s.signal()
	return true
}

func (s *Spool) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Close passes on what is waiting, unless the writer is stuck.
func (s *Spool) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.signal()
	select {
	case <-s.drained:
	case <-time.After(drainFor):
	}
	s.endOutage()
}

func (s *Spool) drain() {
	defer close(s.drained)
	for range s.wake {
		s.mu.Lock()
		lines, closed := s.waiting, s.closed
		s.waiting = nil
		s.mu.Unlock()
		if len(lines) > 0 {
			s.pass(lines)
		}
		if closed {
			return
		}
	}
}

func (s *Spool) pass(lines []byte) {
	if _, err := s.out.Write(lines); err != nil {
		s.lose(lines, err)
		return
	}
	s.endOutage()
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
