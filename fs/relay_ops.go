package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The replayer's requests are answered here, from memory and by quiet lookups. The gate refuses it every change.
//
// A ghost is a node that stands for no file, and that the node table does not have. Its name is never cached,
// so no program can find one. The first is the folder outside, by way of which one half of a move is raised.
const (
	firstGhost             = 1 << 62
	outsideFrom, outsideTo = "from", "to"
	// declined fails a lookup, and unlike most errors leaves the kernel the name that it had.
	declined = fuse.EINTR
)

// relayed is a filesystem with a relay.
type relayed struct{ *filesystem }

func (f *filesystem) operations() fuse.RawFileSystem {
	if f.relay == nil {
		return f
	}
	return relayed{f}
}

// isReplayer reports whether a request is the replayer's. The kernel fills in the thread's id.
func (r *relay) isReplayer(in *fuse.InHeader) bool {
	return r != nil && in.Pid != 0 && in.Pid == r.thread.Load()
}

func (f relayed) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	r := f.relay
	if !r.isReplayer(in) {
		return f.filesystem.Lookup(cancel, in, name, out)
	}
	s := r.current.Load()
	switch {
	case s == nil:
		return declined
	case in.NodeId == fuse.FUSE_ROOT_ID && name == r.proof.Name:
		r.ghost(true, out)
		out.NodeId, out.Ino = firstGhost, r.proof.Inode
		return fuse.OK
	case in.NodeId == firstGhost && name == outsideFrom:
		return r.ghost(s.folder, out)
	case in.NodeId == firstGhost:
		return fuse.ENOENT
	case s.call == replay.Warm:
		return f.filesystem.Lookup(cancel, in, name, out)
	}
	for _, x := range []*end{s.at, s.to} {
		if x != nil && x.part != asItIs && x.dir.id == in.NodeId && x.name == name {
			return r.lookUpEnd(s, x, out)
		}
	}
	return r.lookUpWay(s, in, name, out)
}

func (r *relay) ghost(folder bool, out *fuse.EntryOut) fuse.Status {
	out.NodeId = firstGhost + r.ghosts.Add(1)
	out.Attr = fuse.Attr{Ino: out.NodeId, Mode: unix.S_IFREG | 0o700, Nlink: 1, Owner: r.fs.self}
	if folder {
		out.Mode = unix.S_IFDIR | 0o700
	}
	out.SetAttrTimeout(lasting)
	return fuse.OK
}

// lookUpEnd shows a name as it was before the host's change. The kernel holds its folder's lock from here to the
// end of a call that changes names, so the view cannot make the name anew in between.
func (r *relay) lookUpEnd(s *scene, x *end, out *fuse.EntryOut) fuse.Status {
	t := r.fs.nodes
	t.Lock()
	if r.isOvertaken(x.event) || x.inUse() {
		t.Unlock()
		return declined
	}
	old := x.predecessor(x.now)
	// A node that is in use under any name must not be removed: the kernel would refuse a folder all entries for ever.
	gone := x.part != vacant && r.canRevive(old, x.slot) && (old.folder != nil) == s.folder
	if x.asked, x.revived = true, nil; gone {
		x.revived = old
		r.takeBack(old)
		x.old = old // for the next lookup
		old.dropOrphan()
	}
	t.Unlock()
	switch {
	case gone:
		return r.revive(old, out)
	case x.part == departing:
		return r.ghost(s.folder, out)
	default:
		return fuse.ENOENT
	}
}

// canRevive reports whether the kernel still has n, and last knew it by that name. The node table is locked.
func (r *relay) canRevive(n *node, at slot) bool {
	return n.known() && at == slot{n.parent, n.name} && (n.folder == nil || !n.folder.relayed.buried)
}

// takeBack prepares to give the kernel a node that has lost its name. The node table is locked.
func (r *relay) takeBack(n *node) {
	if n.lookups++; n.attached() {
		r.fs.nodes.orphan(n.parent, n.name)
	}
}

// revive answers with a node that was taken back, so that the watches on it hear.
func (r *relay) revive(n *node, out *fuse.EntryOut) fuse.Status {
	out.NodeId, out.Attr = n.id, r.attributes(n)
	out.Nlink = max(out.Nlink, 1) // or the kernel would tell of its removal at once
	return fuse.OK
}

// attributes returns n's, to be given with no timeout. They have the mtime that the kernel already has:
// it drops a file's old pages when it finds a new one, but not in the answer to a change.
func (r *relay) attributes(n *node) fuse.Attr {
	t := r.fs.nodes
	t.Lock()
	last := n.remembered()
	t.Unlock()
	attr := r.fs.present(&last, &tables.Ruling{})
	p, status := r.fs.admit(nil, new(fuse.InHeader), quietLookup, ref{id: n.id, held: always}, ref{})
	if !status.Ok() {
		return attr
	}
	defer p.close()
	if p.at.exists && p.at.info.key().kind == last.key().kind {
		attr = r.fs.present(&p.at.info, &p.ruling)
		attr.SetTimes(nil, &last.Mtime, nil)
	}
	return attr
}

// lookUpWay answers as for any program, but that a folder which has gone still leads to a name that was removed from it.
func (r *relay) lookUpWay(s *scene, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	t := r.fs.nodes
	p, status := r.fs.admit(nil, new(fuse.InHeader), quietLookup, ref{id: in.NodeId, name: name}, ref{})
	var now key
	if status.Ok() && p.at.exists {
		now = p.at.info.key()
	}
	t.Lock()
	way := s.folderOnWay(in.NodeId, name)
	gone := way != nil && way.key != now && r.canRevive(way, slot{way.parent, name}) && (way.attached() || slot{way.parent, name}.occupant() == nil)
	switch {
	case gone:
		r.takeBack(way)
	case now != key{}:
		p.introduce(&p.at, &p.ruling, out)
	}
	t.Unlock()
	if status.Ok() {
		p.close()
	}
	switch {
	case gone:
		return r.revive(way, out)
	case now == key{}:
		return declined
	default:
		return fuse.OK
	}
}

// folderOnWay returns the node that had a name on the way to the scene's departure, if any. The node table is locked.
func (s *scene) folderOnWay(dir uint64, name string) *node {
	if s.at == nil || s.at.part != departing {
		return nil
	}
	for n := s.at.dir; n.parent != nil; n = n.parent {
		if n.parent.id == dir && n.name == name {
			return n
		}
	}
	return nil
}

// act answers a request for the call that the replayer was ordered to make, by running do with the node table locked.
// It refuses if the kernel had a name cached, since the call would then fall on a node that is in use.
func (r *relay) act(call replay.Call, do func(*scene)) fuse.Status {
	s := r.current.Load()
	if s == nil || s.call != call {
		return fuse.EPERM
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	for _, x := range []*end{s.at, s.to} {
		if x != nil && x.part != asItIs && !x.asked {
			return fuse.EPERM
		}
	}
	do(s)
	return fuse.OK
}

func (x *end) bury() {
	if x.revived != nil && x.revived.folder != nil {
		x.revived.folder.relayed.buried = true
	}
}

func (f relayed) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	if !f.relay.isReplayer(&in.InHeader) {
		return f.filesystem.Mknod(cancel, in, name, out)
	}
	return f.relay.act(replay.Create, func(*scene) { f.relay.ghost(false, out) })
}

func (f relayed) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	if !f.relay.isReplayer(&in.InHeader) {
		return f.filesystem.Mkdir(cancel, in, name, out)
	}
	return f.relay.act(replay.CreateFolder, func(*scene) { f.relay.ghost(true, out) })
}

func (f relayed) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if !f.relay.isReplayer(in) {
		return f.filesystem.Unlink(cancel, in, name)
	}
	return f.relay.act(replay.Delete, func(*scene) {})
}

func (f relayed) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	if !f.relay.isReplayer(in) {
		return f.filesystem.Rmdir(cancel, in, name)
	}
	return f.relay.act(replay.DeleteFolder, func(s *scene) { s.at.bury() })
}

// Rename has the node that the host moved take its new name, so that the watches on it and below it follow.
func (f relayed) Rename(cancel <-chan struct{}, in *fuse.RenameIn, name, newName string) fuse.Status {
	if !f.relay.isReplayer(&in.InHeader) {
		return f.filesystem.Rename(cancel, in, name, newName)
	}
	return f.relay.act(replay.Move, func(s *scene) {
		if s.to == nil {
			return
		}
		s.to.bury()
		if s.at == nil || !s.at.revived.known() {
			return
		}
		if n := s.at.revived; n.key == s.to.now && !n.madeUp() && s.to.occupant() == nil {
			if f.nodes.attach(n, s.to.dir, s.to.name); n.folder != nil {
				f.nodes.moves++
				f.watcher.epoch.Add(1)
			}
		}
	})
}

func (f relayed) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !f.relay.isReplayer(&in.InHeader) {
		return f.filesystem.SetAttr(cancel, in, out)
	}
	f.nodes.Lock()
	s, n := f.relay.current.Load(), f.nodes.byID[in.NodeId]
	f.nodes.Unlock()
	if s == nil || n == nil {
		return fuse.EPERM
	}
	s.resizing.Store(n.id)
	out.Attr = f.relay.attributes(n)
	return fuse.OK
}

// Open gives the replayer a handle that nothing can use.
func (f relayed) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if f.relay.isReplayer(&in.InHeader) {
		return f.relay.act(replay.CloseWrite, func(*scene) { out.OpenFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_DIRECT_IO | fuse.FOPEN_NOFLUSH })
	}
	f.relay.awaitResize(in.NodeId)
	// A program cannot be run while the replayer has it open for writing.
	if s := f.relay.current.Load(); s != nil && s.call == replay.CloseWrite && in.Flags&openedToRun != 0 {
		s.await()
	}
	return f.filesystem.Open(cancel, in, out)
}

func (f relayed) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	if !f.relay.isReplayer(&in.InHeader) {
		f.relay.awaitResize(in.NodeId)
	}
	return f.filesystem.GetAttr(cancel, in, out)
}

// awaitResize comes before the kernel is told of a node's size. It takes the size in SetAttr's
// answer however late that comes, which would cut a read short, or fault a mapping.
func (r *relay) awaitResize(id uint64) {
	if r == nil {
		return
	}
	if s := r.current.Load(); s != nil && s.resizing.Load() == id {
		s.await()
	}
}

func (s *scene) await() {
	select {
	case <-s.over:
	case <-time.After(host.Patience):
	}
}

// Access is the only sign of a chdir.
func (f relayed) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	if in.Mask == fuse.X_OK {
		f.nodes.Lock()
		if n := f.nodes.byID[in.NodeId]; n != nil && n.folder != nil {
			n.folder.relayed.entered = true
		}
		f.nodes.Unlock()
	}
	return f.filesystem.Access(cancel, in)
}
