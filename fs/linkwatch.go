package fs

import "golang.org/x/sys/unix"

// A hard link can change through a name that no watched folder has, so it needs a watch of its own.
// A package store brings links by the thousand, and a watch costs as much as the rest of a lookup.
// So the kernel is answered first, and the watch is owed: it is added while the kernel takes in the answer.

// owe promises a watch on the hard link n, unless there are too few left. The node table is locked.
func (w *watcher) owe(n *node) {
	if w.affords(n, len(w.owed)) {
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
	links := w.owed
	w.owed = nil
	w.fs.nodes.Unlock()
	for len(links) > 0 {
		links = w.watchSiblings(links)
	}
}

// watchSiblings watches the first links, as far as they share a folder, and returns the rest.
func (w *watcher) watchSiblings(links []*node) []*node {
	t := w.fs.nodes
	t.Lock()
	dir := links[0].parent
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
	for i, n := range links {
		t.Lock()
		if i > 0 && n.parent != dir {
			t.Unlock()
			return links[i:]
		}
		var notices []notice
		if n.owed = false; n.known() && n.watch == 0 && (!entered || !w.watchLink(n, fd)) {
			notices = append(notices, n.rewritten())
		}
		t.Unlock()
		w.fs.notifier.now(notices)
	}
	return nil
}

// watchLink watches n by its name in the working folder dir, if it is still as the kernel knows it. The node table is locked.
func (w *watcher) watchLink(n *node, dir int) bool {
	w.add(n, n.name, unix.IN_DONT_FOLLOW)
	now := info{volume: n.volume}
	if now.Read(dir, n.name, unix.AT_STATX_DONT_SYNC) != nil || now.key() != n.key || now.stamp() != n.told || n.hasPages && n.pages != n.told {
		w.unwatch(n)
	}
	return n.watch != 0
}
