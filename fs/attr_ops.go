package fs

import (
	"math"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	ownerFields = fuse.FATTR_UID | fuse.FATTR_GID
	timeFields  = fuse.FATTR_ATIME | fuse.FATTR_MTIME
)

// SetAttr's answer is not to be cached: only a lookup's ruling says how attributes are to be shown.
func (f *filesystem) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if fh, ok := in.GetFh(); ok && in.Valid&(fuse.FATTR_MODE|ownerFields) == 0 {
		if h := f.nodes.handle(fh); h != nil && h.writable() {
			return f.truncateHandle(cancel, in, h, out)
		}
	}
	op := tables.Operation{Op: tables.OpSetattr}
	if size, ok := in.GetSize(); ok {
		op = tables.Operation{Op: tables.OpTruncate, Size: int64(size)}
	}
	p, status := f.admit(cancel, &in.InHeader, op, ref{id: in.NodeId, held: ifWritable}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if p.ruling.Void {
		return f.changed(p.at.node, &p.at.info, out)
	}
	if err := p.done(f.applyAttrs(in, p.at.fd, &p.at.info)); err != nil {
		return statusOf(err)
	}
	if p.at.info.IsDir() && in.Valid&fuse.FATTR_MODE != 0 && p.at.info.Mode&0o500 != 0o500 {
		f.device.DropPages(in.NodeId) // the listing may no longer be read
	}
	return f.changed(p.at.node, &p.at.info, out)
}

func (f *filesystem) truncateHandle(cancel <-chan struct{}, in *fuse.SetAttrIn, h *handle, out *fuse.AttrOut) fuse.Status {
	var status fuse.Status
	if size, ok := in.GetSize(); ok {
		if size == 0 {
			p, refusal := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpFtruncate}, ref{id: h.node.id, held: always}, ref{})
			if !refusal.Ok() {
				return refusal
			}
			p.close()
		}
		status = f.change(cancel, &in.InHeader, h, edit{offset: int64(size), cut: true}, func() error {
			return unix.Ftruncate(h.fd, int64(size))
		})
	}
	if !status.Ok() {
		return status
	}
	rest, now := *in, info{volume: h.volume}
	rest.Valid &^= fuse.FATTR_SIZE
	if in.Valid&fuse.FATTR_SIZE != 0 {
		rest.Valid = rest.Valid&^timeFields | fuse.FATTR_CTIME // the disk has set the times
	}
	if err := f.applyAttrs(&rest, h.fd, &now); err != nil {
		return statusOf(err)
	}
	return f.changed(h.node, &now, out)
}

// applyAttrs changes the file fd, and then reads its attributes into i.
func (f *filesystem) applyAttrs(in *fuse.SetAttrIn, fd int, i *info) (err error) {
	step := func(fields uint32, call func() error) {
		if err == nil && in.Valid&fields != 0 {
			err = call()
		}
	}
	// A request with no fields is how the kernel has privileges dropped before a write that we will not see.
	// It is also what chown(f, -1, -1) sends, which anyone may call.
	bare := in.Valid&^(fuse.FATTR_FH|fuse.FATTR_LOCKOWNER) == 0
	if in.Valid&fuse.FATTR_KILL_SUIDGID != 0 || bare && f.nodes.hasHandle(i.Identity, (*handle).writable) {
		err = f.dropPrivileges(fd)
	}
	step(ownerFields, func() error {
		uid, _ := in.GetUID()
		gid, _ := in.GetGID()
		// Programs that keep a file's owner set the one that they were shown, which must not replace the true one.
		const unchanged = math.MaxUint32
		if f.opts.SoleOwner && uid == f.self.Uid {
			uid = unchanged
		}
		if f.opts.SoleOwner && gid == f.self.Gid {
			gid = unchanged
		}
		return unix.Fchownat(fd, "", int(int32(uid)), int(int32(gid)), unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	})
	step(fuse.FATTR_MODE, func() error { return unix.Chmod(host.ProcPath(fd), in.Mode&0o7777) })
	step(fuse.FATTR_SIZE, func() error { return unix.Truncate(host.ProcPath(fd), int64(in.Size)) })
	step(timeFields, func() error {
		times := []unix.Timespec{
			timeToSet(in.Valid, fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec),
			timeToSet(in.Valid, fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec),
		}
		return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	})
	if err != nil {
		return err
	}
	return i.Read(fd, "", 0)
}

func timeToSet(valid, field, now uint32, sec uint64, nsec uint32) unix.Timespec {
	switch {
	case valid&field == 0:
		return unix.Timespec{Nsec: unix.UTIME_OMIT}
	case valid&now != 0:
		return unix.Timespec{Nsec: unix.UTIME_NOW}
	}
	return unix.Timespec{Sec: int64(sec), Nsec: int64(nsec)}
}

// changed answers with the attributes that a change has left.
func (f *filesystem) changed(n *node, i *info, out *fuse.AttrOut) fuse.Status {
	out.Attr = f.present(i, &tables.Ruling{})
	f.nodes.Lock()
	if f.nodes.adopt(n, i) {
		n.told, n.untouched = i.stamp(), false
	}
	f.nodes.Unlock()
	f.expireTwins(i.Identity, n)
	return fuse.OK
}
