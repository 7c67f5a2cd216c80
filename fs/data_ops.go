package fs

import (
	"errors"
	"io"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// The operations here act on a handle, which the gate admitted for reading or for writing.
// The source refuses a change through a descriptor that was opened for reading.

func (f *filesystem) Read(cancel <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return nil, fuse.EBADF
	}
	if h.content != nil {
		n, err := h.content.ReadAt(buf, int64(in.Offset))
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return fuse.ReadResultData(buf[:n]), statusOf(err)
	}
	if h.screened {
		return f.readScreened(cancel, in, h, buf)
	}
	return fuse.ReadResultFd(uintptr(h.fd), int64(in.Offset), len(buf)), fuse.OK
}

// readScreened asks the judge after it has read, so that the ruling is on those bytes or on later ones.
func (f *filesystem) readScreened(cancel <-chan struct{}, in *fuse.ReadIn, h *handle, buf []byte) (fuse.ReadResult, fuse.Status) {
	n, err := unix.Pread(h.fd, buf, int64(in.Offset))
	if err != nil {
		return nil, statusOf(err)
	}
	p, status := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpOpen}, ref{id: h.node.id, held: always}, ref{})
	if !status.Ok() {
		return nil, fuse.EACCES
	}
	p.close()
	return fuse.ReadResultData(buf[:n]), fuse.OK
}

// Write returns only when the data is in the source, so killing denyfs loses nothing.
func (f *filesystem) Write(cancel <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return 0, fuse.EBADF
	}
	if taken, err := h.interception.takes(h.fd, data); taken || err != nil {
		name, _ := f.nodes.nameOf(h.node.id) // The name is no longer this file's.
		f.notifier.now([]notice{{id: h.node.id}, name})
		return uint32(len(data)), statusOf(err)
	}
	e, flags := edit{offset: int64(in.Offset), data: data}, 0
	if in.Flags&unix.O_APPEND != 0 && in.WriteFlags&fuse.WRITE_CACHE == 0 {
		e.appends, flags = true, unix.RWF_APPEND
	}
	var written int
	status := f.change(cancel, &in.InHeader, h, e, func() (err error) {
		if in.WriteFlags&fuse.WRITE_KILL_SUIDGID != 0 {
			if err := f.dropPrivileges(h.fd); err != nil {
				return err
			}
		}
		return host.Uninterrupted(func() error {
			written, err = unix.Pwritev2(h.fd, [][]byte{data}, e.offset, flags)
			return err
		})
	})
	return uint32(max(written, 0)), status
}

// edit is a write at offset, or with cut set a truncation to it.
type edit struct {
	offset  int64
	data    []byte
	appends bool
	cut     bool
}

// change makes an edit through h by calling apply. If h is screened, the judge first rules on the file as it would be.
func (f *filesystem) change(cancel <-chan struct{}, who *fuse.InHeader, h *handle, e edit, apply func() error) fuse.Status {
	if !h.direct {
		h.wroteAt.Store(time.Now().UnixNano())
	}
	if h.screened {
		f.screening.Lock()
		defer f.screening.Unlock()
		op, err := e.outcome(h.fd)
		if err != nil {
			return statusOf(err)
		}
		p, status := f.admit(cancel, who, op, ref{id: h.node.id, held: always}, ref{})
		h.rewrite.note(e, status.Ok())
		if !status.Ok() {
			return status
		}
		defer p.close()
	}
	return statusOf(apply())
}

// outcome describes the file fd as e would leave it.
func (e edit) outcome(fd int) (tables.Operation, error) {
	op := tables.Operation{Op: tables.OpWrite}
	reader, err := host.Reopen(fd, unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		op.Size = tables.MaxScreened + 1 // as for any content that cannot be shown
		return op, nil
	}
	if err != nil {
		return op, err
	}
	defer closeFD(reader)
	content := make([]byte, tables.MaxScreened+1)
	size, err := unix.Read(reader, content)
	if err != nil {
		return op, err
	}
	if e.appends {
		e.offset = int64(size)
	}
	if op.Size = e.offset + int64(len(e.data)); !e.cut {
		op.Size = max(op.Size, int64(size))
	}
	if 0 <= op.Size && op.Size <= tables.MaxScreened {
		copy(content[e.offset:], e.data)
		op.Content = content[:op.Size]
	}
	return op, nil
}

func (f *filesystem) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	const dataOnly = 1
	h := f.nodes.handle(in.Fh)
	switch {
	case h == nil:
		return fuse.EBADF
	case h.content != nil:
		return fuse.OK
	case in.FsyncFlags&dataOnly != 0:
		return statusOf(unix.Fdatasync(h.fd))
	}
	return statusOf(unix.Fsync(h.fd))
}

func (f *filesystem) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	h := f.nodes.handle(in.Fh)
	switch {
	case h == nil:
		return fuse.EBADF
	case h.screened:
		return fuse.ENOTSUP
	}
	return statusOf(unix.Fallocate(h.fd, in.Mode, int64(in.Offset), int64(in.Length)))
}

// Lseek finds data and holes.
func (f *filesystem) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	if h.content != nil { // It is all data.
		if int64(in.Offset) >= h.size {
			return fuse.Status(unix.ENXIO)
		}
		if out.Offset = in.Offset; in.Whence == unix.SEEK_HOLE {
			out.Offset = uint64(h.size)
		}
		return fuse.OK
	}
	offset, err := unix.Seek(h.fd, int64(in.Offset), int(in.Whence))
	out.Offset = uint64(offset)
	return statusOf(err)
}

// CopyFileRange copies within the source. On EOPNOTSUPP or EXDEV the kernel reads and writes instead.
func (f *filesystem) CopyFileRange(_ <-chan struct{}, in *fuse.CopyFileRangeIn) (uint32, fuse.Status) {
	const mostAtOnce = 1 << 30
	from, to := f.nodes.handle(in.FhIn), f.nodes.handle(in.FhOut)
	switch {
	case from == nil, to == nil:
		return 0, fuse.EBADF
	case to.screened, from.content != nil:
		return 0, fuse.ENOTSUP
	}
	offsetIn, offsetOut := int64(in.OffIn), int64(in.OffOut)
	copied, err := unix.CopyFileRange(from.fd, &offsetIn, to.fd, &offsetOut, int(min(in.Len, mostAtOnce)), 0)
	return uint32(max(copied, 0)), statusOf(err)
}

// Ioctl forwards nothing: a request's number does not say whether it changes the file.
func (f *filesystem) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(unix.ENOTTY)
}
