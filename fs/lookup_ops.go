package fs

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// quietLookup asks about a node that the kernel has already looked up.
var quietLookup = tables.Operation{Op: tables.OpLookup, Quiet: true}

// Lookup answers a refusal with an error, which the kernel does not cache, so every try is judged and reported.
func (f *filesystem) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	defer f.reopens.lookedUp(opener{in.Pid, in.NodeId, name}, out)
	defer f.retries.lookedUp(in, out)
	p, status := f.admit(cancel, in, tables.Operation{Op: tables.OpLookup}, ref{id: in.NodeId, name: name}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if !p.at.exists {
		return p.absence(out)
	}
	f.nodes.Lock()
	defer f.nodes.Unlock()
	p.introduce(&p.at, &p.ruling, out)
	return fuse.OK
}

func (f *filesystem) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	p, status := f.admit(cancel, &in.InHeader, quietLookup, ref{id: in.NodeId, held: always, watch: true}, ref{})
	switch {
	case status.Ok():
		defer p.close()
		return p.attributes(out)
	case in.NodeId == fuse.FUSE_ROOT_ID:
		// The root always answers, or nobody could read why all else is refused.
		out.Attr = f.present(&f.source.rootInfo, &tables.Ruling{})
		return fuse.OK
	case f.removed(in.NodeId, out):
		return fuse.OK
	}
	return status
}

// removed answers for a node that has lost its name but is still held, with what the kernel knew of it and no links.
func (f *filesystem) removed(id uint64, out *fuse.AttrOut) bool {
	f.nodes.Lock()
	defer f.nodes.Unlock()
	n := f.nodes.byID[id]
	if n == nil || n.madeUp() && len(n.handles) == 0 || !n.madeUp() && n.attached() {
		return false
	}
	last := n.remembered()
	last.Nlink = 0
	out.Attr = f.present(&last, &tables.Ruling{})
	return true
}

// attributes answers with what is at a node's place.
func (p *pass) attributes(out *fuse.AttrOut) fuse.Status {
	t, n := p.fs.nodes, p.at.node
	if h := p.at.handle; h != nil && h.interception.attributes() != nil {
		p.ruling.Stat, p.ruling.Fleeting = h.interception.attributes(), true
	}
	out.Attr = p.fs.present(&p.at.info, &p.ruling)
	t.Lock()
	defer t.Unlock()
	if p.at.madeUp {
		n = p.at.substitute
	} else if !t.adopt(n, &p.at.info) {
		return stale
	}
	n.restated = n.restated || p.ruling.Stat != nil
	out.SetTimeout(t.tell(n, &p.at.info, p.shelfLife(n.parent, n.name, &p.ruling)))
	return fuse.OK
}

// Access gives the source's answer. The kernel does not ask when it checks permissions itself.
func (f *filesystem) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	op := quietLookup
	op.Enters = in.Mask == fuse.X_OK
	p, status := f.admit(cancel, &in.InHeader, op, ref{id: in.NodeId, held: ifOrphan}, ref{})
	if !status.Ok() {
		if in.NodeId == fuse.FUSE_ROOT_ID {
			return onlyIf(in.Mask == fuse.X_OK || in.Mask == fuse.F_OK)
		}
		return status
	}
	catchUp := p.ruling.CatchUp && p.at.info.IsDir()
	status = p.access(in.Mask)
	if status.Ok() && catchUp {
		return statusOf(f.catchUp())
	}
	return status
}

// access closes p.
func (p *pass) access(mask uint32) fuse.Status {
	defer p.close()
	if s := p.ruling.Substitute; p.at.madeUp {
		return onlyIf(mask == fuse.F_OK || mask == fuse.X_OK && s.Stat.IsDir() || mask == fuse.R_OK && (s.Open != nil || s.Listed))
	}
	return statusOf(unix.Faccessat2(p.at.fd, "", mask, unix.AT_EMPTY_PATH|unix.AT_EACCESS))
}

func onlyIf(permitted bool) fuse.Status {
	if permitted {
		return fuse.OK
	}
	return fuse.EACCES
}

func (f *filesystem) Readlink(cancel <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	p, status := f.admit(cancel, in, tables.Operation{Op: tables.OpReadlink}, ref{id: in.NodeId}, ref{})
	if !status.Ok() {
		return nil, status
	}
	defer p.close()
	f.nodes.Lock()
	defer f.nodes.Unlock()
	n := p.at.node
	n.hasPages = true
	if p.shelfLife(n.parent, n.name, &p.ruling) != lasting {
		f.keepPagesBriefly(n)
	}
	return []byte(p.op.Target), fuse.OK
}

func (f *filesystem) StatFs(cancel <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	fd := f.source.root
	if p, status := f.admit(cancel, in, quietLookup, ref{id: in.NodeId, held: always}, ref{}); status.Ok() {
		defer p.close()
		if !p.at.madeUp {
			fd = p.at.fd
		}
	} else if f.source.rootInfo.volume.overdue.Load() > 0 {
		return status
	}
	var disk unix.Statfs_t
	if err := unix.Fstatfs(fd, &disk); err != nil {
		// Never the source's own ENOTCONN, by which this mount would pass for dead.
		return fuse.EIO
	}
	*out = fuse.StatfsOut{
		Blocks: disk.Blocks, Bfree: disk.Bfree, Bavail: disk.Bavail, Files: disk.Files, Ffree: disk.Ffree,
		Bsize: uint32(disk.Bsize), Frsize: uint32(disk.Frsize), NameLen: uint32(disk.Namelen),
	}
	return fuse.OK
}
