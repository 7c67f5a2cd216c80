package rulesrc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/host"
)

const (
	// answerWithin is how long a source has to answer.
	answerWithin = host.Patience
	// stableFor is how long a source must stay the same before it may widen access.
	stableFor = time.Second
)

// overlapAfter says how long the newest read may hang before another starts, when one, two or more are hanging.
// A new read may find a working disk where an old one never will. But each one that hangs holds a thread,
// so at the end of the list none starts until one comes back.
var overlapAfter = [...]time.Duration{500 * time.Millisecond, answerWithin, answerWithin, time.Minute}

var errNoAnswer = errors.New("it did not answer in 5 s: check the filesystem or service that holds it")

// source is one store, with the rows that are in force from it.
// Only the goroutine that runs Open or Watch touches it.
type source struct {
	store Store
	place string // the path to guard, if there is one
	parse func(name string, text []byte) (content, error)
	// optional makes it an answer that the store has never been there.
	optional  bool
	ofSession bool
	// leadsTo, if set, returns the new sources that a text names.
	leadsTo func(text []byte) []*source

	started    int     // reads so far, which numbers them
	unanswered []*read // those that have not come back, oldest first
	settled    int     // no read up to this number counts any more

	last    *reading  // the newest text, whether it parsed or not
	since   time.Time // when last was first seen, or zero if there has been a failure since
	held    []entry
	leftOut []LeftOut
	pending bool  // held or failure is to change once the source is stable
	failure error // the newest one, until the source has been read and is stable
}

// reading is one document of a source, parsed.
type reading struct {
	Document
	content *content // nil if the text is unreadable
	err     error
}

// read is one call of a store. Once it is back it has a reading or an error.
type read struct {
	source  *source
	number  int
	start   time.Time
	reading *reading
	err     error
}

// begin starts a read, unless too many are hanging, and sends it to answers when it is back.
func (s *source) begin(ctx context.Context, now time.Time, answers chan<- *read) {
	if n := len(s.unanswered); n > 0 {
		newest := s.unanswered[n-1]
		if n > len(overlapAfter) || newest.number == s.started && now.Sub(newest.start) < overlapAfter[n-1] {
			return
		}
	}
	s.started++
	r := &read{source: s, number: s.started, start: now}
	s.unanswered = append(s.unanswered, r)
	go func(last *reading) {
		r.reading, r.err = s.fetch(ctx, last)
		select {
		case answers <- r:
		case <-ctx.Done():
		}
	}(s.last)
}

// fetch runs on a goroutine of its own, and parses only a text that differs from the last.
func (s *source) fetch(ctx context.Context, last *reading) (*reading, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	document, err := s.store.Read(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", s.store.Name(), errNoAnswer)
	case errors.Is(err, errNoFile) && s.optional && last == nil:
		return nil, err // This is every poll of most places, so it is kept cheap.
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.store.Name(), err)
	case last != nil && bytes.Equal(document.Text, last.Text):
		return &reading{document, last.content, last.err}, nil
	}
	parsed, err := s.parse(s.store.Name(), document.Text)
	if err != nil {
		return &reading{Document: document, err: err}, nil
	}
	return &reading{Document: document, content: &parsed}, nil
}

// outcome is what a read did to its source.
type outcome struct {
	changed bool     // the rows or the health may differ
	failure error    // it failed
	content *content // it brought new content
}

// take applies a read that has come back. Of two reads the one that started later wins.
func (s *source) take(r *read, now time.Time) outcome {
	s.unanswered = slices.DeleteFunc(s.unanswered, func(other *read) bool { return other == r })
	if r.number <= s.settled {
		return outcome{}
	}
	s.settled = r.number
	switch {
	case errors.Is(r.err, fs.ErrNotExist) && s.optional && s.last == nil:
		recovered := s.failure != nil
		s.failure = nil
		return outcome{changed: recovered}
	case r.err != nil:
		return s.fail(r.err)
	case r.reading.err != nil:
		rewritten := s.last == nil || s.last.Revision != r.reading.Revision
		s.last = r.reading
		o := s.fail(r.reading.err)
		o.changed = o.changed || rewritten
		return o
	}
	return s.accept(r, now)
}

// expire fails the source if the oldest read that still counts has had its time.
func (s *source) expire(now time.Time) outcome {
	at := slices.IndexFunc(s.unanswered, func(r *read) bool { return r.number > s.settled })
	if at < 0 || now.Sub(s.unanswered[at].start) < answerWithin {
		return outcome{}
	}
	s.settled = s.unanswered[at].number
	return s.fail(fmt.Errorf("%s: %w", s.store.Name(), errNoAnswer))
}

// fail applies the failure law.
func (s *source) fail(err error) outcome {
	changed := !s.since.IsZero() || s.failure == nil || s.failure.Error() != err.Error()
	if changed {
		s.held = withoutAllows(s.held)
	}
	s.failure, s.since, s.pending = err, time.Time{}, false
	return outcome{changed: changed, failure: err}
}

func (s *source) accept(r *read, now time.Time) outcome {
	next, before := r.reading, s.last
	s.last = next
	switch {
	case before == nil || before.content != next.content || s.since.IsZero():
		s.since = now
		s.held, s.leftOut = narrowest(s.held, next.content.entries), next.content.leftOut
		s.pending = s.failure != nil || !slices.Equal(s.held, next.content.entries)
		return outcome{changed: true, content: next.content}
	case before.Revision != next.Revision:
		s.since = now
	case s.pending && r.start.Sub(s.since) >= stableFor:
		s.settle()
		return outcome{changed: true}
	}
	return outcome{}
}

// settle puts the newest content in force as it stands.
func (s *source) settle() {
	s.held, s.pending, s.failure = s.last.content.entries, false, nil
}
