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

// Refused returns how many operations have been refused, repeats included.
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

// Summary returns the recent refusals, one a sentence, oldest first.
// After a flood their counts add up to less than Refused.
func (l *Log) Summary() []Refusal {
	l.mu.Lock()
	defer l.mu.Unlock()
	var summary []Refusal
	places := map[string]int{}
	for element := l.recent.Front(); element != nil; element = element.Next() {
		f := element.Value.(*fold)
		if !f.latest.Verdict.Refuses() {
			continue
		}
		if place, seen := places[f.latest.Sentence]; seen {
			summary[place].Count += f.count
			continue
		}
		places[f.latest.Sentence] = len(summary)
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
