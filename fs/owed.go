package fs

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// A folder, or a hard link, can change with no event in the folder that has its name, so it needs a watch of its own.
// A project has both by the thousand, and a watch costs as much as the rest of a lookup.
// So the kernel is answered first, and the watch is owed: it is added while the kernel takes in the answer.

// owe promises n, whose file is i, the watch that it needs, unless there are too few left. The node table is locked.
func (w *watcher) owe(n *node, i *info) {
	others := len(w.owed)
	switch {
	case n.watch != 0, n.owed, n.madeUp(), n.folder == nil && i.Nlink <= 1:
		return
	case n.folder != nil && !host.Holds(w.fs.opts.Project, w.fs.nodes.route(n.parent).path):
		return // It gets one if it is entered.
	case n.folder != nil:
		others += w.budget / 4
	}
	if w.affords(n, others) {
		n.owed, w.owed = true, append(w.owed, n)
		w.owing.Store(true)
	}
}

// settle adds the watches that are owed. It is for a worker, whose thread has a working folder of its own.
func (w *watcher) settle() {
	if !w.owing.Swap(false) {
		return
	}
	w.fs.nodes.Lock()
	nodes := w.owed
	w.owed = nil
	w.fs.nodes.Unlock()
	for len(nodes) > 0 {
		nodes = w.watchSiblings(nodes)
	}
}

// watchSiblings watches the first nodes, as far as they share a folder, and returns the rest.
func (w *watcher) watchSiblings(nodes []*node) []*node {
	t := w.fs.nodes
	t.Lock()
	dir := nodes[0].parent
	path, v := t.route(dir).onDisk(), dir.volume
	t.Unlock()
	var folder info
	fd, err := w.fs.source.open(&folder, v, path, unix.O_PATH)
	if err == nil {
		defer closeFD(fd)
	}
	entered := err == nil && unix.Fchdir(fd) == nil
	if entered {
		defer func() { _ = unix.Chdir("/") }()
	}
	for i, n := range nodes {
		t.Lock()
		if i > 0 && n.parent != dir {
			t.Unlock()
			return nodes[i:]
		}
		var notices []notice
		if n.owed = false; n.known() && (!entered || !w.watchByName(n, fd)) {
			notices = append(notices, n.rewritten())
		}
		t.Unlock()
		w.fs.notifier.now(notices)
	}
	return nil
}

// watchByName watches n in the working folder dir, and reports whether it is still as the kernel knows it. The node table is locked.
func (w *watcher) watchByName(n *node, dir int) bool {
	adding := n.watch == 0
	if adding {
		w.add(n, n.name, unix.IN_DONT_FOLLOW)
	}
	now := info{volume: n.volume}
	same := now.Read(dir, n.name, unix.AT_STATX_DONT_SYNC) == nil && now.key() == n.key && now.stamp() == n.told && (!n.hasPages || n.pages == n.told)
	if adding && !same {
		w.unwatch(n) // The name may have led to another file.
	}
	return same && n.watch != 0
}
