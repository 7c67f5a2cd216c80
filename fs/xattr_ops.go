package fs

import (
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// forwarded reports whether an extended attribute passes through the mount. The security and trusted
// ones do not, because the source would weigh this process's privileges and not the caller's.
func forwarded(attr string) bool {
	return strings.HasPrefix(attr, "user.") || attr == "system.posix_acl_access" || attr == "system.posix_acl_default"
}

// maxXattrList is the kernel's limit on the names of one file's attributes.
const maxXattrList = 64 << 10

// readXattrs runs read on a node's file. What is made up has no attributes.
func (f *filesystem) readXattrs(cancel <-chan struct{}, in *fuse.InHeader, none fuse.Status, read func(path string) (int, error)) (uint32, fuse.Status) {
	f.nodes.Lock()
	n := f.nodes.byID[in.NodeId]
	bare := n == nil || n.madeUp()
	f.nodes.Unlock()
	if bare {
		return 0, none
	}
	p, status := f.admit(cancel, in, tables.Operation{Op: tables.OpGetxattr}, ref{id: in.NodeId, held: ifWritable}, ref{})
	if !status.Ok() {
		return 0, status
	}
	defer p.close()
	size, err := read(host.ProcPath(p.at.fd))
	return uint32(max(size, 0)), statusOf(err)
}

func (f *filesystem) GetXAttr(cancel <-chan struct{}, in *fuse.InHeader, attr string, dest []byte) (uint32, fuse.Status) {
	if !forwarded(attr) {
		return 0, fuse.ENODATA
	}
	size, status := f.readXattrs(cancel, in, fuse.ENODATA, func(path string) (int, error) { return unix.Getxattr(path, attr, dest) })
	if !status.Ok() && in.NodeId == fuse.FUSE_ROOT_ID && !strings.HasPrefix(attr, "user.") && status != fuse.ERANGE {
		// The kernel reads the root's ACL to check the way to the refusals file.
		return 0, fuse.ENODATA
	}
	return size, status
}

func (f *filesystem) ListXAttr(cancel <-chan struct{}, in *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	return f.readXattrs(cancel, in, fuse.OK, func(path string) (int, error) {
		size, err := unix.Listxattr(path, nil)
		if size <= 0 {
			return 0, err
		}
		all := make([]byte, maxXattrList)
		if size, err = unix.Listxattr(path, all); err != nil {
			return 0, err
		}
		var kept []byte
		for attr := range strings.SplitSeq(string(all[:size]), "\x00") {
			if forwarded(attr) {
				kept = append(append(kept, attr...), 0)
			}
		}
		if copy(dest, kept) < len(kept) && len(dest) > 0 {
			return 0, unix.ERANGE
		}
		return len(kept), nil
	})
}

func (f *filesystem) SetXAttr(cancel <-chan struct{}, in *fuse.SetXAttrIn, attr string, data []byte) fuse.Status {
	return f.changeXattr(cancel, &in.InHeader, attr, func(path string) error { return unix.Setxattr(path, attr, data, int(in.Flags)) })
}

func (f *filesystem) RemoveXAttr(cancel <-chan struct{}, in *fuse.InHeader, attr string) fuse.Status {
	return f.changeXattr(cancel, in, attr, func(path string) error { return unix.Removexattr(path, attr) })
}

func (f *filesystem) changeXattr(cancel <-chan struct{}, in *fuse.InHeader, attr string, change func(path string) error) fuse.Status {
	p, status := f.admit(cancel, in, tables.Operation{Op: tables.OpSetxattr}, ref{id: in.NodeId, held: ifWritable}, ref{})
	if !status.Ok() {
		return status
	}
	defer p.close()
	if !forwarded(attr) {
		return fuse.ENOTSUP
	}
	err := change(host.ProcPath(p.at.fd))
	f.expireTwins(p.at.info.Identity, nil) // an ACL also sets the mode
	return statusOf(err)
}
