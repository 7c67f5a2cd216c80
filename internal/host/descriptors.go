package host

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// Beneath opens a relative path of any length under the folder dir, and fails if any part of the way is a symlink.
// With O_PATH, a symlink at the end is itself opened. The mode is for O_CREAT.
func Beneath(dir int, path string, flags int, mode uint32) (fd int, err error) {
	if path == "." && flags == unix.O_PATH { // A lookup would need the right to search dir, which chmod does not.
		return Dup(dir)
	}
	if cut := strings.LastIndexByte(path[:min(len(path), unix.PathMax)], '/'); len(path) >= unix.PathMax && cut > 0 {
		step, err := Beneath(dir, path[:cut], unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(step)
		return Beneath(step, path[cut+1:], flags, mode)
	}
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC),
		Mode:    uint64(mode),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	// The kernel also says EXDEV of a folder that is moved out of dir during the lookup. Another try finds what is there now.
	const tries = 8
	for range tries {
		err = Uninterrupted(func() error {
			fd, err = unix.Openat2(dir, path, &how)
			return err
		})
		if !errors.Is(err, unix.EXDEV) {
			break
		}
	}
	return fd, err
}

// Reopen opens the very file that fd holds, whatever has become of its name.
func Reopen(fd, flags int) (fresh int, err error) {
	err = Uninterrupted(func() error {
		fresh, err = unix.Open(ProcPath(fd), flags|unix.O_CLOEXEC, 0)
		return err
	})
	return fresh, err
}

// Dup returns a second descriptor of an open file.
func Dup(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

// Receive reads one byte from a socket, and returns the descriptor that came with it, or -1.
func Receive(socket int) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, err
}

// Abandon lets go of a file whose last close is slow, and leaves that close to a thread of the kernel's. fd then stands for
// something useless, which the caller closes. The file is sent to a socket that nobody has but itself, and so is collected as garbage.
func Abandon(fd int) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	_ = unix.Sendmsg(ends[0], nil, unix.UnixRights(fd, ends[1]), nil, 0) // If it fails, the next call is the slow one.
	_ = unix.Dup3(ends[0], fd, unix.O_CLOEXEC)
	unix.Close(ends[1])
	unix.Close(ends[0])
}

// ProcPath names a descriptor's file for the calls that take no descriptor.
func ProcPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// LinkText reads the symlink that fd holds.
func LinkText(fd int) (string, error) {
	text := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", text)
	return string(text[:max(n, 0)]), err
}

// Uninterrupted repeats a call that one of the Go runtime's own signals cut short.
func Uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Info is a file's attributes, as the disk gave them.
type Info struct {
	tables.Stat
	Atime           unix.StatxTimestamp
	Blocks, MountID uint64
	BlockSize, Rdev uint32
}

// Read fills in i from name in the folder fd, or from fd itself if name is empty. It follows no link.
func (i *Info) Read(fd int, name string, flags int) error {
	var s unix.Statx_t
	flags |= unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_EMPTY_PATH
	err := Uninterrupted(func() error {
		return unix.Statx(fd, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME|unix.STATX_MNT_ID, &s)
	})
	if err != nil {
		return err
	}
	i.Stat = tables.Stat{
		Identity: tables.Identity{Dev: unix.Mkdev(s.Dev_major, s.Dev_minor), Ino: s.Ino},
		Mode:     uint32(s.Mode), Nlink: s.Nlink, UID: s.Uid, GID: s.Gid, Size: int64(s.Size),
		Mtime: time.Unix(s.Mtime.Sec, int64(s.Mtime.Nsec)), Ctime: time.Unix(s.Ctime.Sec, int64(s.Ctime.Nsec)),
	}
	if s.Mask&unix.STATX_BTIME != 0 {
		i.Born = time.Unix(s.Btime.Sec, int64(s.Btime.Nsec))
	}
	i.Atime, i.Blocks, i.BlockSize, i.MountID = s.Atime, s.Blocks, s.Blksize, s.Mnt_id
	i.Rdev = uint32(unix.Mkdev(s.Rdev_major, s.Rdev_minor))
	return nil
}

func statAt(dir int, name string) (*tables.Stat, error) {
	var i Info
	if err := i.Read(dir, name, 0); err != nil {
		return nil, err
	}
	return &i.Stat, nil
}

// Tick is how long a filesystem may go on giving a time stamp like this one: whole seconds, or the kernel's coarse clock.
func Tick(stamp time.Time) time.Duration {
	if stamp.Nanosecond() == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}
