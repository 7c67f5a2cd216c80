package judge

import (
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// No event tells that another view has changed git's version of a file, or that the host's index has dropped one.
// So the judge notes how it found each held change that it lets the kernel keep, and looks again whenever it follows the store.

// keptChanges has the held changes of which the kernel may have kept a name or a listing.
type keptChanges struct {
	mu   sync.Mutex
	kept map[*held.Change]keptChange
	// lapses counts those that have turned out to be otherwise.
	lapses int64
}

type keptChange struct {
	found heldFacts
	look  func() heldFacts
}

// heldFacts is what a ruling on a held name depends on, besides the rules and the source's folder.
type heldFacts struct {
	git           tables.Stat
	ended, unread bool
	// tracked matters only where the source has no file.
	tracked bool
}

// keep reports whether a change is as the kernel may know it already, and is still so once it has been noted.
func (k *keptChanges) keep(c *held.Change, git tables.Stat, look func() heldFacts) bool {
	found := look()
	k.mu.Lock()
	if _, noted := k.kept[c]; !noted {
		k.kept[c] = keptChange{found, look}
	}
	found = k.kept[c].found
	k.mu.Unlock()
	return found.git == git && !found.ended && !found.unread && look() == found
}

// forget is for a name that is being removed through the kernel, which then drops it and the listing by itself.
func (k *keptChanges) forget(c *held.Change) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.kept, c)
}

// check returns a number that rises whenever the kernel may have kept what is no longer so.
func (k *keptChanges) check() int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	for c, kept := range k.kept {
		if kept.look() != kept.found {
			delete(k.kept, c)
			k.lapses++
		}
	}
	return k.lapses
}

// heldState takes in what has happened to the held changes outside this view. Its number then changes.
func (j *Judge) heldState() (int64, error) {
	loads, err := j.held.Refresh()
	return loads + j.keptHeld.check(), err
}

// isSteady reports whether the kernel may keep what is shown at a held name: that is the same for every caller,
// and any change to it will be noticed.
func (t *trial) isSteady(h *heldFile) bool {
	// The source's folder hears nothing of what is deep in a folder, or of a change through another name.
	unheard := h.Source.IsDir() || h.Source != nil && h.Source.Nlink > 1
	byCaller := h.obeyed && (h.Git == nil || h.hidden || !h.Same(h.denied))
	// git may still be writing, and a second change within the clock's tick could leave the same times.
	inFlux := h.ClaimedBy(t.op.PID) || h.Git != nil && time.Since(h.Git.Ctime) < host.Tick(h.Git.Ctime)
	if h.unsure || unheard || byCaller || inFlux || !h.hidden && h.Withheld() != "" {
		return false
	}
	j, git, c, isAddition := t.judge, t.epoch.git, h.Change, h.Source == nil
	return j.keptHeld.keep(c, statOrZero(h.Git), func() heldFacts {
		st, err := c.Stat()
		return heldFacts{statOrZero(st), j.held.At(c.Path) != c, err != nil, isAddition && git.Tracks(j.life, c.Path)}
	})
}

func statOrZero(st *tables.Stat) tables.Stat {
	if st == nil {
		return tables.Stat{}
	}
	return *st
}
