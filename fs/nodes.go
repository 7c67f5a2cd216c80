package fs

import (
	"cmp"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// node is one path that the kernel knows. The names of a hard link are separate nodes, called twins,
// because each is judged by its own path. A node holds no descriptor.
// Its fields, but for id, belong to the table's lock.
type node struct {
	id     uint64
	parent *node
	name   string
	key    key // what is made up has no identity
	volume *volume
	// store is the folder that has its file, if a ruling led there. The nodes below it follow by their routes.
	store   string
	lookups uint64
	// twin and prior link the nodes of one file.
	twin, prior *node
	// told is the state of the file that the kernel was last given.
	told stamp
	// expired is set from a notice about a twin until the kernel is told again, so that many links cost one notice each.
	expired bool
	// pages is the state of the file that the kernel's cached data belongs to, if hasPages.
	pages     stamp
	hasPages  bool
	hidden    bool  // the last ruling on it denied it, or made it a stand-in
	forgotten bool  // the kernel has it no more
	untouched bool  // it has never been opened, and the kernel has been told of one size only
	restated  bool  // a ruling has had other attributes shown than its own
	steady    bool  // it is made up or in a store, and the kernel may keep it
	owed      bool  // a watch is about to follow
	watch     int32 // inotify's descriptor, or 0
	backing   int32 // the passthrough id that all of handles share, or 0
	handles   []*handle
	folder    *folder
	own       ownChanges
}

// folder is the part of a node that only folders have.
type folder struct {
	children map[string]*node
	// lent says that a survey has children too, so a change is made to a copy.
	lent bool
	// absent has the names that the kernel was told, for long, are not there. It is true for one that the mount has set about making.
	absent map[string]bool
	// listing is kept while a program is part of the way through it.
	listing []dirent
	// given is set once the kernel has had the whole listing.
	given bool
	// irregular is set once the kernel may have a listing that is not just children, so that no ruling on those covers it.
	irregular bool
	// answered is when the kernel was last told of the folder's listing, or of a name in it.
	answered time.Time
	route    *route
	// gitLooked is set once git has asked whether this is a repository.
	gitLooked bool
	relayed   relayedFolder
}

// route is how the judge knows a folder.
type route struct {
	path    string
	stored  string            // where it lies in a store, if it does
	folders []tables.Identity // from the source down to this folder
	moves   uint64
}

type nodeTable struct {
	sync.Mutex
	// shared is set if the kernel checks other users' permissions, by the attributes that it was told.
	shared    bool
	root      *node
	byID      map[uint64]*node
	byFile    map[tables.Identity]*node
	handles   map[uint64]*handle
	lastID    uint64
	moves     uint64 // folder renames so far; each one outdates every route
	absent    int
	briefs    []briefAnswer
	peak      int
	shrinking bool
}

func newNodeTable(path string, root *info, shared bool) *nodeTable {
	n := &node{id: fuse.FUSE_ROOT_ID, key: root.key(), volume: root.volume, lookups: 1}
	n.folder = &folder{route: &route{path: path, folders: []tables.Identity{root.Identity}}}
	return &nodeTable{
		shared:  shared,
		root:    n,
		byID:    map[uint64]*node{n.id: n},
		byFile:  map[tables.Identity]*node{root.Identity: n},
		handles: map[uint64]*handle{},
		lastID:  n.id,
	}
}

func (n *node) madeUp() bool { return n.key.Identity == tables.Identity{} }

// foundByName reports whether a request must ask the judge anew what backs n. An open handle keeps its file.
func (n *node) foundByName(held fallback) bool {
	return n.madeUp() || n.store != "" && n.attached() && (held != always || len(n.handles) == 0)
}

// attached reports whether n is still what its folder has under its name.
func (n *node) attached() bool { return n.parent == nil || n.parent.folder.children[n.name] == n }

// canBecome reports whether n may stand for the file i in place of its own. That spares an open from
// failing while the host keeps saving a file by rename, and no program can tell unless it holds n open.
func (t *nodeTable) canBecome(n *node, i *info) bool {
	return n.key.kind == unix.S_IFREG && i.IsRegular() && len(n.handles) == 0 && n.watch == 0 && !n.madeUp() && !i.madeUp() && t.checked(n, i)
}

// checked reports whether what the kernel permits on n is permitted on the file i.
func (t *nodeTable) checked(n *node, i *info) bool { return !t.shared || n.told.rights == i.rights() }

// adopt reports whether n stands, or can now stand, for the file i.
func (t *nodeTable) adopt(n *node, i *info) bool {
	if n.key != i.key() && t.canBecome(n, i) {
		t.rekey(n, i.key())
	}
	return n.key == i.key()
}

func (t *nodeTable) route(dir *node) *route {
	if r := dir.folder.route; r != nil && (r.moves == t.moves || dir == t.root) {
		return r
	}
	at := t.route(dir.parent).subject(dir.name)
	if dir.store != "" {
		at.Stored = host.Join(dir.store, dir.name)
	}
	dir.folder.route = &route{at.Path, at.Stored, append(slices.Clip(at.Folders), dir.key.Identity), t.moves}
	return dir.folder.route
}

func (r *route) onDisk() string { return cmp.Or(r.stored, r.path) }

// subject describes an entry, as far as that takes no look at the disk.
func (r *route) subject(name string) tables.Subject {
	s := tables.Subject{Path: host.Join(r.path, name), Folders: r.folders}
	if r.stored != "" {
		s.Stored = host.Join(r.stored, name)
	}
	return s
}

// child returns the node for the file i at name, and counts one more reference from the kernel.
func (t *nodeTable) child(dir *node, name string, i *info) *node {
	n, k := dir.folder.children[name], i.key()
	if n != nil && !t.adopt(n, i) {
		t.orphan(dir, name)
	}
	if n == nil || n.key != k {
		t.lastID++
		n = &node{id: t.lastID}
		if k.kind == unix.S_IFDIR {
			n.folder = new(folder)
		}
		t.byID[n.id] = n
		t.peak = max(t.peak, len(t.byID))
		t.rekey(n, k)
		t.attach(n, dir, name)
		n.untouched = true
	}
	n.volume = i.volume
	n.lookups++
	return n
}

func (t *nodeTable) attach(n, dir *node, name string) {
	n.parent, n.name = dir, name
	dir.folder.changeChildren()[name] = n
	t.dropAbsent(dir, name)
}

// detach takes the node at name, if any, out of its folder. It keeps its last path, to be judged by.
func (t *nodeTable) detach(dir *node, name string) *node {
	n := dir.folder.children[name]
	if n != nil {
		delete(dir.folder.changeChildren(), name)
		dir.folder.irregular = true
	}
	return n
}

// changeChildren returns the children, for a change to them.
func (f *folder) changeChildren() map[string]*node {
	if f.lent {
		f.children, f.lent = maps.Clone(f.children), false
	}
	if f.children == nil {
		f.children = map[string]*node{}
	}
	return f.children
}

func (t *nodeTable) dropAbsent(dir *node, name string) {
	if _, had := dir.folder.absent[name]; had {
		delete(dir.folder.absent, name)
		t.absent--
	}
}

// superseded reports whether the name in a notice has since been given another node, so that the notice is not about it.
func (t *nodeTable) superseded(what notice) bool {
	t.Lock()
	defer t.Unlock()
	dir := t.byID[what.id]
	if dir == nil {
		return true
	}
	n := dir.folder.children[what.name]
	return n != nil && n.id != what.child
}

// nameOf returns the notice for the name that the node id has, if it has one.
func (t *nodeTable) nameOf(id uint64) (notice, bool) {
	t.Lock()
	defer t.Unlock()
	n := t.byID[id]
	if n == nil || n.parent == nil || !n.attached() {
		return notice{}, false
	}
	return notice{id: n.parent.id, name: n.name, child: id}, true
}

// isRemembered reports whether n is a file of the source that the kernel has been told of. The table is locked.
func (n *node) isRemembered() bool { return n.told.links > 0 && n.store == "" && !n.madeUp() }

// remembered returns n's file as the kernel was last told of it. The table is locked.
func (n *node) remembered() info {
	i := info{volume: n.volume}
	i.Stat = tables.Stat{
		Identity: n.key.Identity, Mode: n.told.mode, Nlink: n.told.links, UID: n.told.uid, GID: n.told.gid, Size: n.told.size,
		Mtime: time.Unix(0, n.told.mtime), Ctime: time.Unix(0, n.told.ctime),
	}
	if n.key.born != 0 {
		i.Born = time.Unix(0, n.key.born)
	}
	return i
}

// rekey makes n stand for the file k, or with the zero key for none.
func (t *nodeTable) rekey(n *node, k key) {
	if n.twin != nil {
		n.twin.prior = n.prior
	}
	switch {
	case n.prior != nil:
		n.prior.twin = n.twin
	case n.twin != nil:
		t.byFile[n.key.Identity] = n.twin
	default:
		delete(t.byFile, n.key.Identity)
	}
	n.key, n.twin, n.prior, n.told, n.pages = k, nil, nil, stamp{rights: n.told.rights}, stamp{}
	n.untouched = false
	if n.madeUp() {
		return
	}
	if n.twin = t.byFile[k.Identity]; n.twin != nil {
		n.twin.prior = n
	}
	t.byFile[k.Identity] = n
}

// twins yields every node of one file.
func (t *nodeTable) twins(id tables.Identity) func(func(*node) bool) {
	return func(yield func(*node) bool) {
		for n := t.byFile[id]; n != nil && yield(n); {
			n = n.twin
		}
	}
}

// Forget drops references that the kernel had to a node.
func (f *filesystem) Forget(id, lookups uint64) {
	t := f.nodes
	t.Lock()
	defer t.Unlock()
	n := t.byID[id]
	if n == nil || n == t.root {
		return
	}
	if n.lookups -= min(lookups, n.lookups); n.lookups > 0 {
		return
	}
	if n.attached() {
		t.detach(n.parent, n.name)
	}
	n.dropOrphan()
	if n.folder != nil {
		t.absent -= len(n.folder.absent)
		n.folder.absent = nil
	}
	if len(n.parent.folder.children) == 0 {
		n.parent.folder.children = nil
	}
	f.watcher.unwatch(n)
	t.rekey(n, key{})
	delete(t.byID, id)
	n.forgotten = true
	t.shrink()
}

// shrink gives memory back when half the nodes are forgotten, once the rest have had a moment to follow.
// A Go map never gets smaller by itself, and an idle process collects no garbage.
func (t *nodeTable) shrink() {
	const worthwhile = 5_000
	if t.peak >= worthwhile && len(t.byID) <= t.peak/2 {
		t.shrinkSoon()
	}
}

func (t *nodeTable) shrinkSoon() {
	if t.shrinking {
		return
	}
	t.shrinking = true
	time.AfterFunc(2*time.Second, func() {
		t.Lock()
		t.peak, t.shrinking = len(t.byID), false
		t.byID, t.byFile = maps.Collect(maps.All(t.byID)), maps.Collect(maps.All(t.byFile))
		t.Unlock()
		debug.FreeOSMemory()
	})
}
