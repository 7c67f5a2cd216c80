package judge

import (
	"context"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/privatehome"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// Record explains one verdict, or gives a notice. It is a line of the audit file.
type Record = audit.Record

// Rules supplies the rules in force. A *rulesrc.Rules is one, and the judge keeps it, or a type that embeds it,
// up to date. Any other kind must follow its sources, and have the caches dropped, by itself.
type Rules interface {
	// Current returns the same pointer for as long as nothing has changed.
	Current(context.Context) (*rulesrc.Snapshot, error)
}

// Options configures a Judge. Source and Rules are required.
type Options struct {
	// Source is the folder being served. It, Project and Mountpoint may be in any spelling.
	Source string
	// Project is the project root. The default is the rules' root if Source holds that, or else Source.
	Project string
	// Mountpoint is where the view is mounted. The judge needs it to
	// tell where a link leads, and never looks inside it. A mount sets it, if it is empty.
	Mountpoint string
	Rules      Rules
	// Scope narrows the view. If it is nil, every path is shown and writable.
	Scope func(path string) tables.Scope
	// Home is the private home of a Scope that has one.
	Home *privatehome.Store
	// ReadOnly says that the view refuses every change, so the judge moves no time on the disk for git either.
	ReadOnly bool
	// SoleUser says that nobody but this process's user can use the view.
	SoleUser bool
	// Sandbox admits an operation whose asks are all sandbox_local.
	Sandbox bool
	// Hook is a program that screens each path about to be written.
	Hook string
	// StateDir holds the parked asks and the approvals of Session.
	// If it is empty, an ask is a refusal that nobody can approve, and no change of git's is held.
	StateDir, Session string
	// CheckOnly makes a judge that serves no mount, and so leaves the session's approvals for one that does.
	CheckOnly bool
	// Proc returns the path of the proc filesystem that knows the callers of operations.
	// The default is /proc, or none if Scope is set: a sandbox has process ids of its own.
	Proc func() string
	// Env is the environment of the hook, and the one in which git's configuration is found. The default is this process's.
	Env []string
	// SecretVariable says whose values the masks of shell files leave out. The default goes by the name and the value.
	SecretVariable func(name, value string) bool
	// Refusals returns the text of [RefusalsFile]. If it is nil, there is no such file.
	Refusals func() []byte
	// Added has files for the view that the source does not, by their canonical paths.
	Added map[string]AddedFile
	// LoginPrograms, if set, picks from the strings in a shared login those that name a program. No write may add one.
	LoginPrograms func(values []string) []string
	// MountPoints are the names of empty files that the agent makes for its own sandbox. Under a Scope, a guarded one
	// is on no disk, like each that bubblewrap makes.
	MountPoints []string
	// Report is told of each refusal, admission and notice. It must not block.
	Report func(Record)
	// Unlisted is told of each name that a deny row of the person's, borrowed or not, keeps out of a listing. It must not block.
	Unlisted func(path, rule, source string)
	// Progress is told how far a scan of git's history has got, while git has been waiting for it for over a second.
	Progress func(sentence string)
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}
