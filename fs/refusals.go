package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// RefusalsFile is the unlisted, read-only file in which a program can read why it was refused.
// It hides any real file of that name.
const RefusalsFile = ".denyfs-refusals"

const (
	refusalsID    = fuse.FUSE_ROOT_ID + 1
	refusalsInode = 1<<53 - 1
	// maxRefusalsOpen bounds the memory that readers' copies take.
	maxRefusalsOpen = 64
)

func (f *filesystem) isRefusalsFile(dir *route, name string) bool {
	return name == RefusalsFile && f.opts.Refusals != nil && dir.path == f.opts.Project
}

// lookupRefusals answers a lookup, if it is for the refusals file.
func (f *filesystem) lookupRefusals(folder uint64, name string, out *fuse.EntryOut) bool {
	if name != RefusalsFile {
		return false
	}
	f.nodes.Lock()
	dir := f.nodes.byID[folder]
	found := dir != nil && dir.folder != nil && f.isRefusalsFile(f.nodes.route(dir), name)
	f.nodes.Unlock()
	if found {
		out.NodeId, out.Attr = refusalsID, f.refusalsAttr()
	}
	return found
}

func (f *filesystem) refusalsAttr() fuse.Attr {
	now := time.Now()
	attr := fuse.Attr{Ino: refusalsInode, Mode: unix.S_IFREG | 0o444, Nlink: 1, Owner: f.self, Size: uint64(len(f.opts.Refusals()))}
	attr.SetTimes(&now, &now, &now)
	return attr
}

// openRefusals gives the reader a copy of its own, which later refusals do not shift.
func (f *filesystem) openRefusals(flags uint32, out *fuse.OpenOut) fuse.Status {
	if writes(flags) {
		return fuse.EACCES
	}
	fd, err := unix.MemfdCreate(RefusalsFile, unix.MFD_CLOEXEC)
	if err != nil {
		return statusOf(err)
	}
	if _, err := unix.Write(fd, f.opts.Refusals()); err != nil {
		closeFD(fd)
		return statusOf(err)
	}
	f.nodes.Lock()
	defer f.nodes.Unlock()
	if len(f.refusals.handles) >= maxRefusalsOpen {
		closeFD(fd)
		return fuse.Status(unix.EMFILE)
	}
	out.Fh, out.OpenFlags = f.nodes.register(&handle{fd: fd, node: f.refusals, volume: new(volume)}), fuse.FOPEN_DIRECT_IO
	return fuse.OK
}
