package confine

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/denyfs/denyfs/internal/host"
)

var streamNames = [...]string{"standard input", "standard output", "standard error"}

// checkStreams refuses a folder on a standard stream: through it, the command could walk the host's tree.
func checkStreams(streams [3]*os.File) error {
	for i, stream := range streams {
		info, err := stream.Stat()
		if err != nil {
			return fmt.Errorf("cannot tell what %s is: %w", streamNames[i], err)
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder, which would lead round the view: redirect it to a file, a pipe or a terminal", streamNames[i])
		}
	}
	return nil
}

// console returns a mount for the terminal that one of the streams is, if any. The sandbox's
// /dev/pts has no such device, and ttyname(3) finds it at /dev/console instead.
func console(streams [3]*os.File) []Mount {
	for _, stream := range streams {
		fd := int(stream.Fd())
		path, err := os.Readlink(host.ProcPath(fd))
		if err != nil || !term.IsTerminal(fd) {
			continue
		}
		named, _ := os.Lstat(path)
		if held, err := stream.Stat(); err == nil && os.SameFile(named, held) {
			return []Mount{{Kind: MountDevice, Path: "/dev/console", From: path}}
		}
	}
	return nil
}

// stdio has the descriptor that the command gets for each standard stream.
type stdio []int

// guardStdio replaces each file that was given for reading by the same file on a
// read-only mount. Otherwise /proc/self/fd would open it for writing, round the view.
func guardStdio() (stdio, error) {
	streams := stdio{0, 1, 2}
	for fd, name := range streamNames {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return nil, err
		}
		if !needsGuard(fd, &stat) {
			continue
		}
		guarded, err := reopenReadOnly(fd, &stat)
		if err != nil {
			return nil, fmt.Errorf("cannot keep the file on %s from being written: %w; pipe it in instead", name, err)
		}
		streams[fd] = guarded
	}
	return streams, nil
}

func needsGuard(fd int, stat *unix.Stat_t) bool {
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink == 0 {
		return false
	}
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
		return false
	}
	return int(stat.Uid) == os.Geteuid() || unix.Access(host.ProcPath(fd), unix.W_OK) == nil
}

func reopenReadOnly(fd int, want *unix.Stat_t) (int, error) {
	path, err := os.Readlink(host.ProcPath(fd))
	if err != nil {
		return 0, err
	}
	file, err := cloneTree(path, readOnlyAttrs)
	if err != nil {
		return 0, err
	}
	defer unix.Close(int(file))
	var got unix.Stat_t
	if err := unix.Fstat(int(file), &got); err != nil || got.Dev != want.Dev || got.Ino != want.Ino {
		return 0, errors.New("it has been replaced")
	}
	guarded, err := host.Reopen(int(file), unix.O_RDONLY)
	if err != nil {
		return 0, err
	}
	return guarded, copyOffset(fd, guarded)
}

func (s stdio) files() []uintptr { return []uintptr{uintptr(s[0]), uintptr(s[1]), uintptr(s[2])} }

// restoreOffsets lets the caller read on from where the command stopped.
func (s stdio) restoreOffsets() {
	for fd, guarded := range s {
		if guarded != fd {
			_ = copyOffset(guarded, fd) // It worked in the other direction.
		}
	}
}

func copyOffset(from, to int) error {
	offset, err := unix.Seek(from, 0, io.SeekCurrent)
	if err == nil {
		_, err = unix.Seek(to, offset, io.SeekStart)
	}
	return err
}
