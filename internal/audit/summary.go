package audit

import (
	"slices"
)

// Refusal is a refused record, with how often its sentence was given.
type Refusal struct {
	Record
	Count int
}

// Tally is what a Log remembers for the person.
type Tally struct {
	// Refused counts the refused operations, with repeats and without the reads of absent names.
	Refused int
	// Tried has the distinct refusals of what exists or was to be made. It and Notices start with the oldest.
	Tried, Notices []Record
	// Unlisted has the rows that have kept names out of listings, the latest first.
	Unlisted []Unlisted
}

// Tally returns a copy of the one so far.
func (l *Log) Tally() Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Tally{l.tally.Refused, slices.Clone(l.tally.Tried), slices.Clone(l.tally.Notices), slices.Clone(l.tally.Unlisted)}
}

// Summary returns the recent refusals, one a sentence, oldest first. Which there are does not depend on which names exist.
func (l *Log) Summary() (summary []Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.sentences.recent {
		summary = append(summary, Refusal{f.latest, f.count})
	}
	return summary
}

// Refusals returns the text of .denyfs-refusals. The confined program reads it,
// so it has sentences only: an operation or a count could show that a name exists.
func (l *Log) Refusals() (text []byte) {
	for _, refusal := range l.Summary() {
		text = append(append(text, refusal.Sentence...), '\n')
	}
	return text
}
