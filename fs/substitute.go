package fs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A ruling can back a name with a substitute. One in a store is a place like any other, which is judged in its turn.
// One that is made up has no descriptor, so no operation can pass it through to a disk.

// redirect follows the ruling to a store at either end, and reports whether the operation must be judged again there.
func (p *pass) redirect() (again bool, err error) {
	if store := storeOf(p.ruling.Substitute); store != "" && p.op.Stored == "" && !p.keepsVerdict() {
		again, err = true, p.at.enterStore(store, &p.op.Subject)
	}
	if store := storeOf(p.ruling.ToSubstitute); store != "" && p.op.To.Stored == "" && p.to.node != nil && err == nil {
		again, err = true, p.to.enterStore(store, &p.op.To)
	}
	return again, err
}

func storeOf(s *tables.Substitute) string {
	if s == nil {
		return ""
	}
	return s.Folder
}

// enterStore moves a place that was resolved by name to the entry of that name in a store's folder.
func (at *place) enterStore(folder string, subject *tables.Subject) error {
	if at.name == "" {
		return unix.ESTALE // The node is the source's file. The kernel looks the name up again.
	}
	at.close()
	source := at.fs.source
	at.store, at.exists, at.unread, at.madeUp = folder, false, false, false
	subject.Stat, subject.File, subject.Unread, subject.Stored = nil, nil, "", host.Join(folder, at.name)
	if n := at.substitute; n != nil && !at.wasMadeUp {
		at.fs.nodes.Lock()
		at.node, at.name, at.substitute = n, "", nil
		if n.folder != nil {
			at.route = at.fs.nodes.route(n)
		}
		want, watch := n.key, at.ref.watch && n.wantsWatch()
		at.fs.nodes.Unlock()
		return at.resolveNode(subject.Stored, want, source.stores, watch, subject)
	}
	fd, err := source.open(&at.info, source.stores, folder, unix.O_PATH|unix.O_DIRECTORY)
	if host.Absent(err) || errors.Is(err, unix.ELOOP) { // A link in a store leads nowhere.
		at.fd, at.madeUp = -1, true
		return nil
	}
	if err != nil {
		return at.lost(err, subject.Path, subject)
	}
	at.fd, at.owned = fd, true
	return at.found(source.statEntry(&at.info, at.info.volume, fd, at.name), subject)
}

// makeUp puts a substitute that is on no disk in the place of what was found.
func (at *place) makeUp(s *tables.Substitute) {
	at.close()
	at.fd, at.madeUp, at.unread, at.exists = -1, true, false, s.Stat != nil
	if at.exists {
		at.info = info{Info: host.Info{Stat: *s.Stat}, volume: noVolume}
	}
}

// madeUpVerdict finishes the verdict on an allowed operation that has no disk behind one of its names.
func (p *pass) madeUpVerdict() fuse.Status {
	at, s := &p.at, p.ruling.Substitute
	switch {
	case p.ruling.ToSubstitute != nil, p.to.madeUp, s != nil && s.Folder != "":
		return fuse.EACCES
	case s == nil && at.store == "", at.name == "":
		return stale // The rules have changed since the node was shown. The kernel looks the path up again.
	case s != nil:
		at.makeUp(s)
	}
	if at.substitute != nil && (!at.wasMadeUp || !at.exists || at.substitute.key != at.info.key()) {
		return stale
	}
	switch p.op.Op {
	case tables.OpLookup, tables.OpList, tables.OpGetxattr, tables.OpUnlink, tables.OpRmdir:
		return fuse.OK
	case tables.OpCreate, tables.OpMkdir:
		return onlyIf(isEmpty(s) && s.Stat.IsDir() == (p.op.Op == tables.OpMkdir))
	case tables.OpOpen:
		if at.substitute == nil { // It is a create, of a name that the source has and the view does not.
			return onlyIf(isEmpty(s) && s.Stat.IsRegular())
		}
		return onlyIf(s.Open != nil && !writes(p.op.Flags))
	default:
		return fuse.EACCES
	}
}

// openMadeUp opens the bytes that p has admitted.
func (p *pass) openMadeUp(out *fuse.OpenOut) error {
	content, err := p.ruling.Substitute.Open()
	if err != nil {
		return err
	}
	n, copied := p.at.substitute, p.fs.openCopy(p.ruling.Substitute.SameAs)
	if copied >= 0 {
		defer closeFD(copied)
	}
	p.fs.nodes.Lock()
	defer p.fs.nodes.Unlock()
	if len(n.handles) == 0 && copied >= 0 {
		n.backing = p.fs.openBacking(copied)
	}
	switch {
	case n.backing != 0:
		out.OpenFlags, out.BackingID = fuse.FOPEN_PASSTHROUGH, n.backing
	case p.at.info.Born.IsZero():
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
	default:
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE // Other bytes would have another node.
	}
	out.OpenFlags |= fuse.FOPEN_NOFLUSH // It has no writes to report and no locks to end.
	out.Fh = p.fs.nodes.register(&handle{fd: -1, content: content, size: p.at.info.Size, node: n, volume: noVolume})
	return nil
}
