package fs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

func (f *filesystem) Mkdir(cancel <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	p, status := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpMkdir}, ref{id: in.NodeId, name: name}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if p.at.madeUp {
		p.makeMadeUp(out)
		return fuse.OK
	}
	err := f.asCaller(in.Caller, in.Umask, func() error { return unix.Mkdirat(p.at.fd, name, in.Mode) })
	return p.made(&p.at, unix.S_IFDIR, err, out)
}

func (f *filesystem) Mknod(cancel <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	p, status := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpMknod}, ref{id: in.NodeId, name: name}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	err := f.asCaller(in.Caller, in.Umask, func() error {
		return unix.Mknodat(p.at.fd, name, f.modeFor(in.Caller, in.Mode), int(in.Rdev))
	})
	return p.made(&p.at, in.Mode&unix.S_IFMT, err, out)
}

func (f *filesystem) Symlink(cancel <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	p, status := f.admit(cancel, in, tables.Operation{Op: tables.OpSymlink, Target: target}, ref{id: in.NodeId, name: name}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	err := f.asCaller(in.Caller, 0, func() error { return unix.Symlinkat(target, p.at.fd, name) })
	return p.made(&p.at, unix.S_IFLNK, err, out)
}

func (f *filesystem) Link(cancel <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	p, status := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpLink}, ref{id: in.Oldnodeid}, ref{id: in.NodeId, name: name})
	if !status.Ok() {
		return status
	}
	defer p.close()
	err := unix.Linkat(unix.AT_FDCWD, host.ProcPath(p.at.fd), p.to.fd, name, unix.AT_SYMLINK_FOLLOW)
	f.expireTwins(p.at.info.Identity, nil)
	return p.made(&p.to, p.at.info.key().kind, err, out)
}

// made answers an operation that has tried to make a file of the given kind.
func (p *pass) made(at *place, kind uint32, err error, out *fuse.EntryOut) fuse.Status {
	if p.done(err) == nil {
		err = p.fs.source.statEntry(&at.info, at.info.volume, at.fd, at.name)
	}
	if err != nil {
		return statusOf(err)
	}
	if at.info.key().kind != kind {
		return fuse.Status(unix.EEXIST) // the host has already replaced it, with something that was not judged
	}
	p.fs.nodes.Lock()
	defer p.fs.nodes.Unlock()
	p.fs.nodes.detach(at.node, at.name)
	p.introduce(at, &tables.Ruling{Fleeting: p.ruling.Fleeting}, out)
	return fuse.OK
}

func (f *filesystem) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.remove(cancel, in, tables.OpUnlink, name, 0)
}

func (f *filesystem) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return f.remove(cancel, in, tables.OpRmdir, name, unix.AT_REMOVEDIR)
}

func (f *filesystem) remove(cancel <-chan struct{}, in *fuse.InHeader, op tables.Op, name string, flags int) fuse.Status {
	p, status := f.admit(cancel, in, tables.Operation{Op: op}, ref{id: in.NodeId, name: name}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if !p.at.exists {
		return fuse.ENOENT
	}
	var err error
	if !p.at.madeUp {
		err = f.freeing.around(&p.at, func() error { return unix.Unlinkat(p.at.fd, name, flags) })
	}
	if p.done(err) != nil {
		return statusOf(err)
	}
	f.nodes.Lock()
	gone := f.nodes.detach(p.at.node, name)
	f.nodes.Unlock()
	f.expireTwins(p.at.info.Identity, gone)
	return fuse.OK
}

func (f *filesystem) Rename(cancel <-chan struct{}, in *fuse.RenameIn, name, newName string) fuse.Status {
	if in.Flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return fuse.EINVAL // RENAME_WHITEOUT would make a file that nobody judged
	}
	op := tables.Operation{Op: tables.OpRename, Flags: in.Flags}
	p, status := f.admit(cancel, &in.InHeader, op, ref{id: in.NodeId, name: name}, ref{id: in.Newdir, name: newName})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if err := p.done(p.rename()); err != nil {
		return statusOf(err)
	}
	moved := p.moveNodes()
	f.expireTwins(p.at.info.Identity, moved)
	if p.to.exists {
		f.expireTwins(p.to.info.Identity, nil)
	}
	return fuse.OK
}

func (p *pass) rename() error {
	from, to, flags := &p.at, &p.to, uint(p.op.Flags)
	switch {
	case !from.exists, !to.exists && flags == unix.RENAME_EXCHANGE:
		return unix.ENOENT
	case p.ruling.RenamedAs != nil:
		return p.renameAs(p.ruling.RenamedAs)
	case to.exists || flags != 0:
		return unix.Renameat2(from.fd, from.name, to.fd, to.name, flags)
	}
	// The judge saw nothing at the new name, so what the host has put there since must not be replaced.
	err := unix.Renameat2(from.fd, from.name, to.fd, to.name, unix.RENAME_NOREPLACE)
	switch {
	case errors.Is(err, unix.EEXIST):
		return unix.ESTALE // the kernel tries again
	case errors.Is(err, unix.EINVAL): // NFS has no such flag
		return unix.Renameat(from.fd, from.name, to.fd, to.name)
	}
	return err
}

// moveNodes does in the node table what a rename has done on the disk.
func (p *pass) moveNodes() *node {
	t := p.fs.nodes
	t.Lock()
	defer t.Unlock()
	moved, other := t.detach(p.at.node, p.at.name), t.detach(p.to.node, p.to.name)
	p.settle(moved, &p.to)
	if p.op.Flags == unix.RENAME_EXCHANGE {
		p.settle(other, &p.at)
	}
	return moved
}

func (p *pass) settle(n *node, at *place) {
	if n == nil {
		// The kernel has moved a node that was already out of date.
		p.fs.notifier.send([]notice{{id: at.node.id, name: at.name}})
		return
	}
	p.fs.nodes.attach(n, at.node, at.name)
	n.store = at.store
	if n.folder != nil {
		p.fs.nodes.moves++
	}
	// The kernel carries the old name's timeout over to the new one.
	if p.shelfLife(at.node, at.name, &p.ruling) != lasting || at.store != "" {
		p.fs.notifier.later(notice{id: at.node.id, name: at.name, child: n.id})
		p.fs.nodes.noteBrief(cached{node: n, name: true})
	}
}
