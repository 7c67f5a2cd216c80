package history

import (
	"strings"

	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/tables"
)

// A cherry-pick or a revert of several commits stops at one whose conflict git could not store.
// It leaves no conflict in the index, so --continue would take that commit for done, and go on without it.

const todoList = "/sequencer/todo"

var dropsACommit = &Refusal{
	Why:    "going on would leave out the commit that conflicts in a withheld file",
	Advice: "Use `--abort`, or `--skip` to do without that commit. " + doItOnTheHost,
}

type picks struct {
	// lists has the list that each caller last saved, which it does before each commit.
	lists cache.Map[uint32, string]
	// stalled has each list as it was when its first commit failed.
	stalled cache.Map[string, *tables.Stat]
}

// followPicks is given each link and rename, with its answer.
func (g *Guard) followPicks(op *tables.Operation, a Answer) {
	if strings.HasSuffix(op.To.Path, todoList) {
		g.picks.lists.Put(op.PID, op.To.Path)
	}
	if a.Refusal != holdsPlaceholder {
		return
	}
	list, picking := g.picks.lists.Get(op.PID)
	if !picking {
		return
	}
	if st, err := g.source.Lstat(list); err == nil {
		g.picks.stalled.Put(list, st)
	}
}

// continuesPastConflict reports whether an operation is the start of such a --continue.
func (g *Guard) continuesPastConflict(op *tables.Operation) bool {
	if op.Op != tables.OpOpen || !strings.HasSuffix(op.Path, todoList) {
		return false
	}
	st, stalled := g.picks.stalled.Get(op.Path)
	return stalled && objects.SameFile(op.Stat, st) && hasOption(g.config.Arguments(op.PID), "--continue")
}
