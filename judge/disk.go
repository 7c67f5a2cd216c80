package judge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// The agent can plant a link or a FIFO at any name that the judge reads.
// So every look at the disk goes through this file, which follows no link
// and opens nothing but folders and regular files.

const (
	// patience is how long the judge waits for a disk that the filesystem has not just touched.
	patience = 5 * time.Second
	// maxLooks bounds the threads that a hung disk can hold.
	maxLooks = 32
)

var (
	errNotRegular = errors.New("it is not a regular file")
	errReplaced   = errors.New("it was replaced meanwhile")
	errSlow       = fmt.Errorf("the disk did not answer in %v", patience)
)

// absent reports whether err says that nothing is at a path.
func absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENAMETOOLONG)
}

func openAt(dir int, name string, flags uint64) (*os.File, error) {
	// The disk holds longer paths than one call takes.
	if len(name) >= unix.PathMax {
		cut := strings.LastIndexByte(name[:unix.PathMax], '/')
		if cut <= 0 {
			return nil, unix.ENAMETOOLONG
		}
		step, err := openAt(dir, name[:cut], unix.O_PATH)
		if err != nil {
			return nil, err
		}
		defer step.Close()
		return openAt(descriptor(step), name[cut+1:], flags)
	}
	how := unix.OpenHow{Flags: flags | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	for {
		fd, err := unix.Openat2(dir, name, &how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func descriptor(f *os.File) int { return int(f.Fd()) }

func openFolder(dir int, name string) (*os.File, error) {
	return openAt(dir, name, unix.O_RDONLY|unix.O_DIRECTORY)
}

// statAt describes one name in a folder, or with an empty name the descriptor itself.
func statAt(dir int, name string) (*tables.Stat, error) {
	var x unix.Statx_t
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_EMPTY_PATH | unix.AT_NO_AUTOMOUNT
	if err := unix.Statx(dir, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x); err != nil {
		return nil, err
	}
	at := func(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }
	st := &tables.Stat{
		Identity: tables.Identity{Dev: unix.Mkdev(x.Dev_major, x.Dev_minor), Ino: x.Ino},
		Mode:     uint32(x.Mode), Nlink: x.Nlink, UID: x.Uid, GID: x.Gid,
		Size: int64(x.Size), Mtime: at(x.Mtime), Ctime: at(x.Ctime),
	}
	if x.Mask&unix.STATX_BTIME != 0 {
		st.Born = at(x.Btime)
	}
	return st, nil
}

// lstat describes what is at a path that crosses no link.
func lstat(path string) (*tables.Stat, error) {
	f, err := openAt(unix.AT_FDCWD, path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return statAt(descriptor(f), "")
}

func readlink(path string) (string, error) {
	f, err := openAt(unix.AT_FDCWD, path, unix.O_PATH)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(descriptor(f), "", text)
	if err != nil {
		return "", err
	}
	return string(text[:n]), nil
}

// touch marks a file as just read, which moves its ctime, and sets its mtime unless that is UTIME_OMIT.
func touch(path string, mtime unix.Timespec) error {
	f, err := openAt(unix.AT_FDCWD, path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer f.Close()
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, mtime}
	return unix.UtimesNanoAt(descriptor(f), "", times, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
}

// hostFile is a tables.File that the judge found by itself.
type hostFile struct {
	path string
	stat *tables.Stat
}

func (h hostFile) Open() (io.ReadCloser, error) {
	if !h.stat.IsRegular() {
		return nil, errNotRegular
	}
	f, err := openAt(unix.AT_FDCWD, h.path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	// A FIFO can take over the inode number of a file that was just deleted.
	if st, err := statAt(descriptor(f), ""); err != nil || st.Identity != h.stat.Identity || !st.IsRegular() {
		f.Close()
		return nil, errReplaced
	}
	return f, nil
}

// Writing cannot be known from outside the filesystem, so it is assumed.
func (hostFile) Writing() bool { return true }

// content reads a whole file of at most limit bytes.
func content(file tables.File, st *tables.Stat, limit int64) ([]byte, error) {
	if st.Size > limit {
		return nil, fmt.Errorf("it is over the limit of %d KiB", limit>>10)
	}
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, st.Size+1)
	n, err := io.ReadFull(r, data)
	switch {
	case err == nil:
		return nil, errReplaced
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return data[:n], nil
	}
	return nil, err
}

func readFile(path string, limit int64) ([]byte, error) {
	st, err := lstat(path)
	if err != nil {
		return nil, err
	}
	return content(hostFile{path, st}, st, limit)
}

// bounded runs look, which may hang, and gives up on it in time.
func bounded[T any](ctx context.Context, looks chan struct{}, look func() (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSlow)
	defer cancel()
	select {
	case looks <- struct{}{}:
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	var found T
	done := make(chan error, 1)
	go func() {
		defer func() { <-looks }()
		var err error
		found, err = look()
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// below returns the part of p under folder, which is empty for folder itself.
func below(folder, p string) (rest string, ok bool) {
	if folder == "/" {
		return p[1:], true
	}
	rest, ok = strings.CutPrefix(p, folder)
	if !ok || rest == "" {
		return "", ok
	}
	return strings.CutPrefix(rest, "/")
}

// split is path.Dir and path.Base for a path that is already absolute and clean.
func split(p string) (folder, name string) {
	slash := strings.LastIndexByte(p, '/')
	return p[:max(slash, 1)], p[slash+1:]
}

func join(folder, name string) string {
	if folder == "/" {
		return folder + name
	}
	return folder + "/" + name
}
