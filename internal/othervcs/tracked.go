// Package othervcs knows as much of Mercurial and jujutsu as it takes to keep them from recording a denied file wrongly.
// Both go by listings, so unlike git they cannot be shown a stand-in. It does no I/O.
package othervcs

import (
	"cmp"
	"strings"
)

// A Reader returns a file's content, by its path from the top of the work tree.
type Reader func(path string) ([]byte, error)

// A Tool records a work tree while it holds a lock file.
type Tool struct {
	// Command is its name, and Advice says what to do in place of what was refused.
	Command, Advice string
	lock            string
	// FollowsGit says that it also expects what git tracks in the same work tree.
	FollowsGit bool
	// Tracked returns the paths that it expects in the work tree.
	Tracked func(Reader) ([]string, error)
	// RecordsMissing reports whether a command line would record a missing file as deleted.
	RecordsMissing func(arguments []string) bool
}

var tools = []Tool{
	{
		Command: "jj", lock: "/.jj/working_copy/working_copy.lock", FollowsGit: true,
		Tracked: jujutsuTracked, RecordsMissing: func([]string) bool { return true },
		Advice: "Use `jj --ignore-working-copy`, or git where there is a `.git`; or a person can untrack that file.",
	},
	{
		Command: "hg", lock: "/.hg/wlock", Tracked: mercurialTracked, RecordsMissing: mercurialRecordsMissing,
		Advice: "Use `hg add` and `hg remove` with names, and a plain `hg commit`; or a person can untrack that file.",
	},
}

// OfLock returns the tool whose lock is at path, and the top of its work tree. The tool is nil for any other path.
func OfLock(path string) (_ *Tool, top string) {
	for i := range tools {
		if top, isLock := strings.CutSuffix(path, tools[i].lock); isLock {
			return &tools[i], cmp.Or(top, "/")
		}
	}
	return nil, ""
}
