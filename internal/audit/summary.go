package audit

import (
	"bytes"
	"slices"
)

// Refusal is a refused record, with how often its sentence was given.
type Refusal struct {
	Record
	Count int
}

// Refused returns how many operations have been refused, with repeats and without the reads of absent names.
func (l *Log) Refused() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refused
}

// Notices returns the notices so far, oldest first.
func (l *Log) Notices() []Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.notices)
}

// Tried returns, for the person, the distinct refusals of what exists or was to be made, oldest first.
func (l *Log) Tried() []Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.tried)
}

// Summary returns the recent refusals, one a sentence, oldest first. Which there are does not depend on which names exist.
func (l *Log) Summary() (summary []Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.sentences.all() {
		summary = append(summary, Refusal{f.latest, f.count})
	}
	return summary
}

// Refusals returns the text of .denyfs-refusals. The confined program reads it,
// so it has sentences only: an operation or a count could show that a name exists.
func (l *Log) Refusals() []byte {
	var text bytes.Buffer
	for _, refusal := range l.Summary() {
		text.WriteString(refusal.Sentence)
		text.WriteByte('\n')
	}
	return text.Bytes()
}
