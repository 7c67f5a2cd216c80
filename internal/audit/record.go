// Package audit tells of refusals and notices: in the audit file, in the log,
// and in the text of .denyfs-refusals. Telling never fails or delays the
// operation that it tells of, and takes bounded memory.
package audit

import "time"

// Verdict is what became of an operation.
type Verdict string

// The verdicts. Allow appears only in the answer to a check.
const (
	Allow    Verdict = "allow"
	Admit    Verdict = "admit"
	Ask      Verdict = "ask"
	Deny     Verdict = "deny"
	Unread   Verdict = "unread"
	NotReady Verdict = "not_ready"
)

// Refuses reports whether v stops an operation, as the zero Verdict does.
func (v Verdict) Refuses() bool { return v != Allow && v != Admit }

// Record is one line of the audit file: a verdict or, if Notice is set, a notice.
type Record struct {
	Time    time.Time `json:"time,omitzero"`
	Verdict Verdict   `json:"verdict,omitempty"`
	Face    string    `json:"face,omitempty"`
	Op      string    `json:"op,omitempty"`
	Path    string    `json:"path,omitempty"`
	Rule    string    `json:"rule,omitempty"`
	Source  string    `json:"source,omitempty"`
	Class   string    `json:"class,omitempty"`
	PID     uint32    `json:"pid,omitempty"`
	Notice  string    `json:"notice,omitempty"`
	// Sentence is for people, and has its names already escaped.
	Sentence string `json:"sentence,omitempty"`
	// Rows are the rule rows that a notice is about.
	Rows []string `json:"rows,omitempty"`
	// Repeats, if set, is how many more times an earlier line happened.
	Repeats int `json:"repeats,omitempty"`
}
