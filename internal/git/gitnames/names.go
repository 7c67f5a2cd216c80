// Package gitnames knows the names that git makes for itself, and those that it runs. It does no I/O.
package gitnames

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// oneOf matches a whole name against expressions that are set apart by spaces. It compiles them at the first use.
func oneOf(expressions string) func(name string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:` + strings.Join(strings.Fields(expressions), "|") + `)$`)
	})
	return func(name string) bool { return compiled().MatchString(name) }
}

// The names that git makes, from 2.39 to 2.56. \w{6} is the random part of a temporary name.
var (
	// isFileName is for the files of a git folder, and of its info and hooks.
	// git init makes tXXXXXX and looks for CoNfIg, to learn what the disk can do.
	isFileName = oneOf(`HEAD [A-Z_]+_(HEAD|EDITMSG) (MERGE|BISECT|NOTES|SQUASH)_[A-Z_]+ AUTO_MERGE EDIT_DESCRIPTION
		index index\.stash\.\d+ next-index-\d+ sharedindex[._]\w+ (ADD_EDIT|addp-hunk-edit)\.(patch|diff)
		packed-refs(\.new)? refs_\w{6} shallow(_\w{6})? gc\.(pid|log) description rebased-patches gitdir commondir locked
		attributes exclude grafts sparse-checkout [a-z0-9-]+\.sample t[a-zA-Z0-9]{6} CoNfIg fsmonitor--daemon\.ipc`)
	// isStoreName is for what lies in objects and reftable.
	isStoreName = oneOf(`info pack packs(_\w{6})? (http-)?alternates tmp_(obj|pack|idx|rev|bitmap|mtimes|graph|midx)_\w{6} tmp_objdir-[\w-]+
		(\.tmp-\d+-)?(pack|loose|graph|multi-pack-index)-[0-9a-f]+\.(pack|idx|rev|bitmap|mtimes|keep|promisor|graph|midx)(\.temp)?
		multi-pack-index(\.d|-chain)? commit-graph(s|-chain)? bitmap-ref-tips_\w{6} loose-object-idx [0-9a-f]+\.temp
		tables\.list 0x[0-9a-f]+-0x[0-9a-f]+-[0-9a-f]+\.(ref|log|temp)(\.\w{6})?`)
	isRefKind = oneOf(`heads tags remotes notes stash bisect replace rewritten worktree prefetch namespaces original`)
	// isStepName is for the notes of a rebase, a cherry-pick or rerere.
	isStepName = oneOf(`[a-z0-9_-]+ git-rebase-todo\.(backup|new) (pre|post|this)image\.\d+`)
)

// Hooks is a glob for what git would run from a folder, which may hold other things too.
const Hooks = "{pre-*,post-*,p4-*,*-msg,update,proc-receive,reference-transaction,push-to-checkout,sendemail-validate,fsmonitor-watchman}"

// IsHookName reports whether git might run a file of that name in a folder of hooks.
func IsHookName(name string) bool {
	return doublestar.MatchUnvalidated(Hooks, name) && !strings.Contains(name, ".")
}
