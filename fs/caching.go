package fs

import (
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// How long the kernel may cache an answer.
const (
	lasting = 24 * time.Hour         // we will hear if it changes
	brief   = 500 * time.Millisecond // we may not
)

// maxAbsent bounds the missing names that are cached for long, since the kernel never says that it has forgotten one.
const maxAbsent = 100_000

// readUnderLock reports whether SQLite or git looks at name as soon as it holds a lock, or has missed an object.
// An answer that is a millisecond old would then lose commits.
func readUnderLock(dir *node, name string) bool {
	return strings.HasSuffix(name, "-journal") || strings.HasSuffix(name, "-wal") || strings.HasSuffix(name, "-shm") ||
		name == "packed-refs" || name == "tables.list" || name == "pack" && dir.name == "objects"
}

// gitActsOnAbsence reports whether git draws a conclusion from a missing name at a time when no catching up covers it:
// that a ref is packed, once it has locked that, or that a folder is no repository, before it opens anything.
func (p *pass) gitActsOnAbsence(dir *node, name string) bool {
	if name == ".git" {
		return dir.folder.gitLooked || p.at.route.path == p.fs.opts.Project
	}
	_, inGit, _ := strings.Cut(p.at.route.path, ".git/")
	return inGit != "" && strings.Contains("/"+inGit+"/", "/refs/")
}

func isSteady(ruling *tables.Ruling) bool {
	return ruling.Substitute != nil && ruling.Substitute.Steady || ruling.Substitute == nil && ruling.Steady
}

// shelfLife notes that an answer about name in dir is being given, and returns how long it may be cached. The node table is locked.
func (p *pass) shelfLife(dir *node, name string, ruling *tables.Ruling) time.Duration {
	if dir != nil {
		dir.folder.answered = time.Now()
	}
	steady := isSteady(ruling)
	switch {
	case ruling.Fleeting, ruling.Substitute != nil && !steady, readUnderLock(dir, name):
		return 0
	case p.epoch != p.fs.watcher.epoch.Load(): // the notice of a change may have passed this answer by
		return 0
	case ruling.Brief, dir != nil && !dir.attached():
		return brief
	case dir != nil && dir.watch == 0 && (!steady || !dir.madeUp()): // A made-up folder has no disk to watch.
		return brief
	}
	return lasting
}

// wantsWatch reports whether n can change with no event in its folder, and has no watch of its own:
// a folder changes with its entries, and a hard link through its other names.
func (n *node) wantsWatch() bool {
	return n.watch == 0 && (n.folder != nil || n.told.links > 1) && !n.madeUp() && n.volume.local.Load()
}

// tell records the attributes that the kernel is about to get, and returns how long it may keep them.
func (t *nodeTable) tell(n *node, i *info, limit time.Duration) time.Duration {
	n.untouched = n.untouched && (n.told.links == 0 || n.told.size == i.Size)
	n.told, n.expired = i.stamp(), false
	switch {
	case !n.attached():
		return 0
	case limit == brief:
		t.noteBrief(cached{node: n, name: true})
	case limit == lasting && !n.madeUp() && (!n.volume.local.Load() || n.wantsWatch() && !n.owed || n.store != "" && !n.steady):
		t.noteBrief(cached{node: n})
		return brief
	}
	return limit
}

// keepPagesBriefly is for a listing or a link's text, which have no timeout. The node table is locked.
func (f *filesystem) keepPagesBriefly(n *node) {
	f.notifier.later(notice{id: n.id, pages: true})
	f.nodes.noteBrief(cached{node: n, pages: true})
}

// introduce gives the kernel the node for what was found at a name. The node table is locked.
func (p *pass) introduce(at *place, ruling *tables.Ruling, out *fuse.EntryOut) *node {
	t, k := p.fs.nodes, at.info.key()
	if old := at.node.folder.children[at.name]; old != nil && k.kind == unix.S_IFLNK && old.told != at.info.stamp() {
		// A new symlink often gets the inode number of the one before, whose text the kernel has cached.
		t.detach(at.node, at.name)
	}
	n := t.child(at.node, at.name, &at.info)
	n.store = at.store
	n.hidden = ruling.Substitute != nil && !shows(ruling)
	n.steady = isSteady(ruling)
	n.restated = n.restated || ruling.Stat != nil
	p.fs.relay.met(n)
	life := p.shelfLife(at.node, at.name, ruling)
	if !n.madeUp() && !n.volume.local.Load() || at.store != "" && !n.steady { // No event in this folder tells of a store.
		life = min(life, brief)
	}
	out.NodeId, out.Attr = n.id, p.fs.present(&at.info, ruling)
	out.SetEntryTimeout(life)
	if life == lasting {
		p.fs.watcher.owe(n, &at.info)
	}
	out.SetAttrTimeout(t.tell(n, &at.info, life))
	return n
}

// absence tells the kernel that an allowed name is not there.
func (p *pass) absence(out *fuse.EntryOut) fuse.Status {
	t, dir := p.fs.nodes, p.at.node
	t.Lock()
	defer t.Unlock()
	t.orphan(dir, p.at.name)
	t.dropAbsent(dir, p.at.name)
	life := p.shelfLife(dir, p.at.name, &p.ruling)
	if p.gitActsOnAbsence(dir, p.at.name) {
		life = 0
	}
	if p.at.name == "HEAD" && !dir.folder.gitLooked {
		dir.folder.gitLooked = true
		p.fs.notifier.enqueue(notice{id: dir.id, name: ".git"})
	}
	if life == lasting && p.at.store == "" && t.absent < maxAbsent {
		if dir.folder.absent == nil {
			dir.folder.absent = map[string]bool{}
		}
		dir.folder.absent[p.at.name] = false
		t.absent++
	} else {
		life = min(life, brief)
	}
	if life == 0 {
		return fuse.ENOENT
	}
	if life == brief {
		t.noteBrief(cached{node: dir, absent: p.at.name})
	}
	out.SetEntryTimeout(life)
	return fuse.OK
}

// expireTwins is called when the file id has changed through the mount: the kernel updates only the name that was used.
func (f *filesystem) expireTwins(id tables.Identity, except *node) {
	var twins []uint64
	f.nodes.Lock()
	for n := range f.nodes.twins(id) {
		if n != except && !n.expired {
			n.expired = true
			twins = append(twins, n.id)
		}
	}
	f.nodes.Unlock()
	for _, twin := range twins {
		f.device.ExpireAttrs(twin)
	}
}
