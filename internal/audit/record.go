// Package audit tells of refusals and notices: in the audit file, in the log,
// and in the text of .denyfs-refusals. Telling never fails or delays the
// operation that it tells of, and takes bounded memory.
package audit

import "time"

// Verdict is what became of an operation.
type Verdict string

// The verdicts. Allow and Mask appear only in the answer to a check.
const (
	Allow    Verdict = "allow"
	Mask     Verdict = "mask"
	Admit    Verdict = "admit"
	Held     Verdict = "held"
	Ask      Verdict = "ask"
	Deny     Verdict = "deny"
	Unread   Verdict = "unread"
	NotReady Verdict = "not_ready"
)

// Refuses reports whether v stops an operation, as the zero Verdict does.
func (v Verdict) Refuses() bool { return v != Allow && v != Mask && v != Admit && v != Held }

// Cause is the kind of reason for a verdict, so that no program need read a sentence.
type Cause string

// The causes. An Allow has none.
const (
	CauseRule          Cause = "rule"           // the row matches the path itself
	CauseMask          Cause = "mask"           // the row masks the file, which cannot be changed or has no mask to show
	CauseHardLink      Cause = "hard_link"      // the row denies another name of the file
	CauseLinkTarget    Cause = "link_target"    // the row denies where the link leads
	CauseSymlink       Cause = "symlink"        // a symlink there would divert the row
	CauseFolderContent Cause = "folder_content" // the row denies something in the folder
	CauseDatabase      Cause = "database"       // the row denies the database that the file is part of
	CauseOutOfScope    Cause = "out_of_scope"   // the sandbox does not show the path, or not as writable
	CausePinned        Cause = "pinned"         // the change would alter what the sandbox shows
	CauseRepository    Cause = "repository"     // git or jj would lose what it cannot see
	CauseWeakens       Cause = "weakens"        // an agent's lent settings would guard less than the host's, or its login would run a program
	CauseHistory       Cause = "history"        // a denied file's past would be read, or harmed
	CauseHook          Cause = "hook"
	CauseReadOnly      Cause = "read_only"
	CauseUnchecked     Cause = "unchecked" // the verdict is Unread or NotReady
)

// Record is one line of the audit file: a verdict or, if Notice is set, a notice.
type Record struct {
	Time    time.Time `json:"time,omitzero"`
	Verdict Verdict   `json:"verdict,omitempty"`
	Cause   Cause     `json:"cause,omitempty"`
	Face    string    `json:"face,omitempty"`
	Op      string    `json:"op,omitempty"`
	Path    string    `json:"path,omitempty"`
	Rule    string    `json:"rule,omitempty"`
	Source  string    `json:"source,omitempty"`
	Class   string    `json:"class,omitempty"`
	PID     uint32    `json:"pid,omitempty"`
	Program string    `json:"program,omitempty"`
	Project string    `json:"project,omitempty"`
	Session string    `json:"session,omitempty"`
	Notice  string    `json:"notice,omitempty"`
	// Sentence is for people, and has its names already escaped.
	Sentence string `json:"sentence,omitempty"`
	// Asks has the ids of the parked asks that a person must approve.
	Asks []string `json:"asks,omitempty"`
	// Rows are the rule rows that a notice is about.
	Rows []string `json:"rows,omitempty"`
	// Repeats, if set, is how many more times an earlier line happened.
	Repeats int `json:"repeats,omitempty"`

	// Absent marks a denied read of a name at which there is nothing. The confined program must not learn that,
	// so it is told as of any other. The person is not told at all.
	Absent bool `json:"-"`
	// Group is the row's built-in group, if any.
	Group string `json:"-"`
	// Why and Advice are the parts of a refusal's sentence that follow the path, if it has those.
	Why    string `json:"-"`
	Advice string `json:"-"`
}
