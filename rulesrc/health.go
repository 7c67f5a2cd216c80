package rulesrc

import (
	"fmt"
	"slices"
)

// State is how a source is doing.
type State string

// The states.
const (
	Read     State = "read"     // its rows are in force
	Absent   State = "absent"   // it has never been there
	Settling State = "settling" // it has changed, and what that lets through is waiting
	Failing  State = "failing"  // it allows nothing, and denies and asks as it last did
)

// SourceHealth is the state of one source. Its JSON is that of denyfs status.
type SourceHealth struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Rows is how many rows from it are in force.
	Rows int `json:"rows"`
	// Error is why it is failing.
	Error string `json:"error,omitempty"`
}

func (s *source) health() SourceHealth {
	h := SourceHealth{Name: s.store.Name(), State: Read, Rows: len(s.held)}
	switch {
	case s.failure != nil:
		h.State, h.Error = Failing, s.failure.Error()
	case s.last == nil:
		h.State = Absent
	case s.pending:
		h.State = Settling
	}
	return h
}

// The names of the notices.
const (
	NoticeStoreUnavailable = "permission.rule_store_unavailable"
	NoticeRowDropped       = "permission.rule_row_dropped"
	NoticeRunLeftOut       = "permission.run_options_left_out"
)

// Notice tells a person that rules are not in force as they are written. Its text is not escaped.
type Notice struct {
	Name     string
	Sentence string
	Rows     []string
}

func storeUnavailable(failure error) Notice {
	return Notice{Name: NoticeStoreUnavailable, Sentence: fmt.Sprintf(
		"A rule source cannot be read (%v). Until it can, it allows nothing, and its old deny and ask rows still apply, even one that was just deleted.",
		failure)}
}

// tellOfDropped keeps the rows out of the sentence, which is shown where rule text should not be.
func (w *watcher) tellOfDropped(s *source, c *content) {
	var rows []string
	for _, left := range c.leftOut {
		if left.Reason == relativeKey {
			rows = append(rows, left.Rule)
		}
	}
	if rows != nil {
		w.tell(Notice{Name: NoticeRowDropped, Rows: rows, Sentence: fmt.Sprintf(
			`Rows of %s are not in force, as their key under "projects" is not an absolute path. Write the project's root there, starting with /.`,
			s.store.Name())})
	}
	if at := slices.IndexFunc(c.leftOut, func(left LeftOut) bool { return left.Rule == `"run"` }); at >= 0 {
		w.tell(Notice{Name: NoticeRunLeftOut, Sentence: fmt.Sprintf(`"run" at %s is left out: %s.`, c.leftOut[at].Source, c.leftOut[at].Reason)})
	}
}
