// Package device is the connection to the kernel through /dev/fuse, and the threads that answer its requests.
package device

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// Device is the connection to the kernel. Once it is closed, every call fails with ENODEV.
type Device struct {
	// fd is no os.File, whose calls allocate, and whose poller each request would wake.
	fd int
	// users counts the calls that are using fd, and has closedMark added at the end. The last of them runs closeFD.
	users   atomic.Int64
	closeFD func()
	// closed wakes whoever sleeps in await.
	closed     *latch
	mapsDirect atomic.Bool
}

const closedMark = 1 << 62

// Open takes over a descriptor that has been mounted.
func Open(fd int) (*Device, error) {
	d := &Device{fd: fd, closeFD: sync.OnceFunc(func() { _ = unix.Close(fd) })}
	err := unix.SetNonblock(fd, true)
	if err == nil {
		d.closed, err = newLatch()
	}
	if err != nil {
		d.closeFD()
		return nil, fmt.Errorf("cannot set up /dev/fuse: %w", err)
	}
	return d, nil
}

// MapsDirect reports whether the kernel lets a handle that bypasses its cache be mapped, as from Linux 6.6.
func (d *Device) MapsDirect() bool { return d.mapsDirect.Load() }

// AwaitOther waits until another descriptor can be read, and reports false if the connection ends first.
func (d *Device) AwaitOther(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, d.closed.pollFD()}
	_, _ = unix.Poll(fds, -1)
	return fds[1].Revents == 0
}

func (d *Device) use(call func(fd int) error) error {
	users := d.users.Add(1)
	defer d.leave()
	if users >= closedMark {
		return unix.ENODEV
	}
	return call(d.fd)
}

func (d *Device) leave() {
	if d.users.Add(-1) == closedMark {
		d.closeFD()
	}
}

// take reads one request, or fails with EAGAIN.
func (d *Device) take(buf []byte) (n int, err error) {
	err = d.use(func(fd int) error {
		n, err = transfer(unix.SYS_READ, fd, buf)
		return err
	})
	if hello := (*fuse.InitIn)(unsafe.Pointer(&buf[0])); err == nil && hello.Opcode == opInit {
		d.mapsDirect.Store(hello.Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0)
	}
	return n, err
}

// transfer reads a request or writes a reply, neither of which sleeps. Go's scheduler is not told: a reply hands the
// processor to its caller, which would pass for a slow call and keep the runtime's monitor thread awake.
func transfer(call uintptr, fd int, buf []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// await reports whether there is something to take within the given milliseconds. A negative time is for ever.
func (d *Device) await(ms int) (ready bool) {
	err := d.use(func(fd int) error {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, d.closed.pollFD()}, ms)
		ready = n > 0
		return nil
	})
	return ready || err != nil
}

func (d *Device) reply(message []byte) {
	// This fails only if the caller or the connection is gone.
	_ = d.use(func(fd int) error {
		_, err := transfer(unix.SYS_WRITE, fd, message)
		return err
	})
}

func (d *Device) notify(code int32, body, payload []byte) error {
	header := fuse.OutHeader{Status: -code}
	header.Length = uint32(int(unsafe.Sizeof(header)) + len(body) + len(payload))
	return d.use(func(fd int) error {
		_, err := unix.Writev(fd, [][]byte{bytesOf(&header), body, payload})
		return err
	})
}

// ExpireAttrs makes the kernel ask for the attributes of nodes again, and returns those that it does not have.
// It takes no lock in the kernel, so a handler may call it.
func (d *Device) ExpireAttrs(ids ...uint64) (unknown []uint64) {
	var message struct {
		fuse.OutHeader
		fuse.NotifyInvalInodeOut
	}
	message.OutHeader = fuse.OutHeader{Length: uint32(unsafe.Sizeof(message)), Status: -fuse.NOTIFY_INVAL_INODE}
	message.Off = -1
	_ = d.use(func(fd int) error {
		for _, message.Ino = range ids {
			if _, err := unix.Write(fd, bytesOf(&message)); err != nil {
				unknown = append(unknown, message.Ino)
			}
		}
		return nil
	})
	return unknown
}

// DropPages also drops a node's data, listing or link text. It waits for reads and writes of that data.
func (d *Device) DropPages(id uint64) {
	_ = d.notify(fuse.NOTIFY_INVAL_INODE, bytesOf(&fuse.NotifyInvalInodeOut{Ino: id}), nil)
}

// ExpireName makes the kernel look a name up again. It waits for the folder's lock, so no handler may call it.
// If the name is gone the kernel drops it, as kernels before 6.2 always do. That frees its node,
// but takes the path of any working folder below it, and any mount on it.
func (d *Device) ExpireName(folder uint64, name string, gone bool) {
	body := fuse.NotifyInvalEntryOut{Parent: folder, NameLen: uint32(len(name))}
	if !gone {
		body.Flags = fuse.EXPIRE_ONLY
	}
	_ = d.notify(fuse.NOTIFY_INVAL_ENTRY, bytesOf(&body), append([]byte(name), 0))
}

// Store puts data in a node's page cache, and raises the kernel's idea of its size to the end of that data.
func (d *Device) Store(id, offset uint64, data []byte) {
	body := fuse.NotifyStoreOut{Nodeid: id, Offset: offset, Size: uint32(len(data))}
	_ = d.notify(fuse.NOTIFY_STORE_CACHE, bytesOf(&body), data)
}

const (
	ioctlBackingOpen  = 0x4010e501
	ioctlBackingClose = 0x4004e502
)

// OpenBacking returns the kernel's id for a file that it is to read and write by itself.
func (d *Device) OpenBacking(fd int) (int32, error) {
	id, err := d.ioctl(ioctlBackingOpen, unsafe.Pointer(&fuse.BackingMap{Fd: int32(fd)}))
	return int32(id), err
}

// CloseBacking gives up an id from OpenBacking.
func (d *Device) CloseBacking(id int32) {
	_, _ = d.ioctl(ioctlBackingClose, unsafe.Pointer(&id)) // fails only with the connection gone
}

// ioctl makes a request whose argument is a pointer.
func (d *Device) ioctl(request uintptr, arg unsafe.Pointer) (result uintptr, err error) {
	err = d.use(func(fd int) error {
		var errno unix.Errno
		if result, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg)); errno != 0 {
			return errno
		}
		return nil
	})
	return result, err
}

// close ends the connection as soon as no call is using it. It is called once.
func (d *Device) close() {
	d.users.Add(closedMark + 1)
	d.leave()
	d.closed.set()
}

func bytesOf[T any](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}

// latch wakes a thread that sleeps in poll(2). It stays set.
type latch struct {
	file *os.File // closed by the garbage collector, when nobody can be polling it
	fd   int
}

func newLatch() (*latch, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &latch{os.NewFile(uintptr(fd), "latch"), fd}, nil
}

func (l *latch) pollFD() unix.PollFd { return unix.PollFd{Fd: int32(l.fd), Events: unix.POLLIN} }

func (l *latch) set() {
	one := uint64(1)
	_, _ = l.file.Write(bytesOf(&one))
}
