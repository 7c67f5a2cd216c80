package fs

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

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
	cold    []*node
	errands chan errand
}

// errand has folders to list at once, for a program that waits.
type errand struct {
	folders []string
	done    chan struct{}
}

// listAhead has folders listed, which costs less than the lookups of their names would.
// It returns at once if the replayer is busy, and holds no lock of the kernel's while it waits.
func (r *relay) listAhead(folders []string) {
	if r == nil || len(folders) == 0 {
		return
	}
	e := errand{folders, make(chan struct{})}
	select {
	case r.errands <- e:
	case <-time.After(slowWarming):
		return
	}
	select {
	case <-e.done:
	case <-time.After(host.Patience):
	}
}

// isLister reports whether a request is made for an errand.
func (r *relay) isLister(in *fuse.InHeader) bool {
	if r == nil {
		return false
	}
	s := r.current.Load()
	return s != nil && slices.Contains(s.listers, in.Pid)
}

// run lists an errand's folders for as long as the kernel could keep their names, and no watcher waits for news.
func (r *relay) run(e errand) {
	const stride = 256
	defer close(e.done)
	t, w := r.fs.nodes, r.fs.watcher
	for some := range slices.Chunk(e.folders, stride) {
		var cold []string
		t.Lock()
		keeps := t.root.volume.local.Load() && w.affords(t.root, w.budget/2)
		for _, folder := range some {
			if n := r.nodeAt(folder); n == nil || !n.folder.given {
				cold = append(cold, r.fromRoot(folder))
			}
		}
		t.Unlock()
		if !keeps || len(r.queued) > 0 || r.life.Err() != nil {
			return
		}
		if len(cold) > 0 {
			r.hire()
			r.play(&scene{call: replay.List, folders: cold, listers: r.threads.Listers})
		}
	}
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
	if n := r.nodeAt(r.fs.opts.Project); n != nil {
		return []*node{n}
	}
	return nil
}

// nodeAt returns a folder's node, or nil if the kernel does not know it. The node table is locked.
func (r *relay) nodeAt(folder string) *node {
	n := r.fs.nodes.root
	for name := range strings.FieldsFuncSeq(r.fromRoot(folder), func(c rune) bool { return c == '/' }) {
		if n = n.folder.children[name]; n == nil || n.folder == nil {
			return nil
		}
	}
	return n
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
