package confine

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NestingNotice explains a refusal of the kernel's, which comes with no sentence.
const NestingNotice = "The command tried to build a sandbox of its own, as bubblewrap does, and its mounts were refused. " +
	"--nested allows them, at the cost of a weaker guard on sockets in system folders."

// offsetMountFlags is the low half of mount(2)'s flags, in struct seccomp_data.
const offsetMountFlags = 40

// notification and response are the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id uint64
		_  [9]uint64
	}
	response struct {
		id    uint64
		_     [3]uint32
		flags uint32
	}
)

// watchNesting sets tried when anything that this thread starts takes the first step
// towards a sandbox, which is to cut its mounts off from its parent's. It refuses
// nothing, so it is no loss that it cannot be had under a container that has a listener of its own.
func watchNesting(tried *atomic.Bool) {
	listener, err := installFilter(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, []unix.SockFilter{
		load(offsetNumber), skipIfEqual(unix.SYS_MOUNT, 0, 3),
		load(offsetMountFlags), skipIf(unix.BPF_JSET, unix.MS_SLAVE|unix.MS_PRIVATE, 0, 1),
		answer(unix.SECCOMP_RET_USER_NOTIF),
		answer(unix.SECCOMP_RET_ALLOW),
	})
	if err != nil {
		return
	}
	go func() {
		for awaitCall(listener) {
			var call notification
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
				continue // A signal took the caller away.
			}
			tried.Store(true)
			goOn := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&goOn)))
		}
	}()
}

// awaitCall reports false once no process is left to make one.
func awaitCall(listener uintptr) bool {
	for {
		fds := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) && fds[0].Revents != unix.POLLERR {
			return fds[0].Revents&unix.POLLIN != 0
		}
	}
}
