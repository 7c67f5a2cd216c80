package fs

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
)

// The first search or git status in a new view pays for a listing of each folder. Only a call through the mount
// fills the kernel's cache of names, so the replayer makes those calls beforehand, while no program is using the view.
const (
	// warmAfter is how long the view must have been idle. A short command ends first.
	warmAfter = 300 * time.Millisecond
	// maxWarmed bounds the nodes, and so the memory, that are spent on a guess.
	maxWarmed = 20_000
	// slowWarming is a time that a folder takes only if the processor or the disk is wanted elsewhere.
	slowWarming = 20 * time.Millisecond
)

// warming belongs to the goroutine that plays, but for used.
type warming struct {
	// used is set by each request of a program's.
	used atomic.Bool
	// cold has the folders to list, the shallowest first.
	cold []*node
}

// noteUse is told of each request that comes to the gate.
func (r *relay) noteUse() {
	if r != nil && !r.used.Load() {
		r.used.Store(true)
	}
}

// warm lists folders until something else needs doing. It returns when to go on, or nil if all is done.
func (r *relay) warm() <-chan time.Time {
	if used := r.used.Swap(false); used {
		return time.After(warmAfter)
	}
	if r.cold == nil {
		r.cold = r.projectFolder()
	}
	for len(r.cold) > 0 && r.life.Err() == nil {
		dir, began := r.cold[0], time.Now()
		r.cold = r.cold[1:]
		if r.isWorthWarming(dir) {
			r.play(&scene{call: replay.Warm, at: &end{event: &event{slot: slot{dir, "."}}}})
			r.cold = append(r.cold, r.searchedFolders(dir)...)
		}
		if len(r.cold) > 0 && (r.used.Load() || len(r.queued) > 0 || time.Since(began) > slowWarming) {
			return time.After(warmAfter)
		}
	}
	return nil
}

// projectFolder returns the project's node, if the kernel knows it.
func (r *relay) projectFolder() []*node {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	n := r.fs.nodes.root
	rest, _ := host.Below(r.fs.opts.Source, r.fs.opts.Project)
	for name := range strings.FieldsFuncSeq(rest, func(c rune) bool { return c == '/' }) {
		if n = n.folder.children[name]; n == nil || n.folder == nil {
			return nil
		}
	}
	return []*node{n}
}

// isWorthWarming reports whether the kernel could keep a folder's names, and they take nothing that a program needs.
func (r *relay) isWorthWarming(dir *node) bool {
	t, w := r.fs.nodes, r.fs.watcher
	t.Lock()
	defer t.Unlock()
	return len(t.byID) < maxWarmed && dir.known() && dir.attached() && r.covers(dir) && !dir.isHidden() &&
		dir.volume.local.Load() && w.affords(dir, w.budget/2)
}

// searchedFolders returns the folders in dir, but for those that searches pass over.
func (r *relay) searchedFolders(dir *node) (folders []*node) {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	for name, n := range dir.folder.children {
		if n.folder != nil && name[0] != '.' && name != "node_modules" && name != "target" && name != "venv" {
			folders = append(folders, n)
		}
	}
	return folders
}
