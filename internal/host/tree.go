package host

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// The reasons, besides the kernel's, for which a file is not read.
var (
	ErrNotRegular = errors.New("it is not a regular file")
	ErrReplaced   = errors.New("it was replaced meanwhile")
)

// A Tree reaches files by absolute, clean paths that cross no link. Those at or under its folder are reached
// from its descriptor, whatever has become of the folder's name. The nil Tree reaches all by their names.
type Tree struct {
	root *os.File
	path string
}

// OpenTree opens a folder by its canonical path.
func OpenTree(path string) (*Tree, error) {
	root, err := Machine.Open(path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	return &Tree{os.NewFile(uintptr(root), path), path}, nil
}

// Close makes later calls fail. Those that are under way end first.
func (t *Tree) Close() error { return t.root.Close() }

// Open returns a descriptor that the caller closes.
func (t *Tree) Open(path string, flags int) (fd int, err error) {
	if t == nil || !Holds(t.path, path) {
		root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(root)
		return Beneath(root, cmp.Or(path[1:], "."), flags, 0)
	}
	rest, _ := Below(t.path, path)
	conn, closed := t.root.SyscallConn()
	if closed == nil {
		closed = conn.Control(func(root uintptr) { fd, err = Beneath(int(root), cmp.Or(rest, "."), flags, 0) })
	}
	return fd, cmp.Or(closed, err)
}

// Lstat describes what is at path.
func (t *Tree) Lstat(path string) (*tables.Stat, error) {
	fd, err := t.Open(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return statAt(fd, "")
}

// Find is Lstat, but returns nil if nothing is at path, or if a file or a symlink is on the way.
func (t *Tree) Find(path string) (*tables.Stat, error) {
	st, err := t.Lstat(path)
	if Absent(err) || errors.Is(err, unix.ELOOP) {
		return nil, nil
	}
	return st, err
}

// Has reports whether something is known to be at path.
func (t *Tree) Has(path string) bool {
	_, err := t.Lstat(path)
	return err == nil
}

// Readlink returns the text of the symlink at path.
func (t *Tree) Readlink(path string) (string, error) {
	fd, err := t.Open(path, unix.O_PATH)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	return LinkText(fd)
}

// Subject describes a file that Lstat has found, or with a nil st its absence, as a filesystem would to a judge.
func (t *Tree) Subject(path string, st *tables.Stat) *tables.Subject {
	if st == nil {
		return &tables.Subject{Path: path}
	}
	return &tables.Subject{Path: path, Stat: st, File: foundFile{t, path, st}}
}

type foundFile struct {
	tree *Tree
	path string
	stat *tables.Stat
}

func (f foundFile) Open() (io.ReadCloser, error) { return f.tree.OpenFile(f.path, f.stat) }

// Writing cannot be known from outside the filesystem, so it is assumed.
func (foundFile) Writing() bool { return true }

// OpenFile opens for reading the regular file at path that st describes, and no other.
func (t *Tree) OpenFile(path string, st *tables.Stat) (*os.File, error) {
	if !st.IsRegular() {
		return nil, ErrNotRegular
	}
	fd, err := t.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	// A FIFO can take over the inode number of a file that was just deleted.
	if now, err := statAt(fd, ""); err != nil || now.Identity != st.Identity || !now.IsRegular() {
		unix.Close(fd)
		return nil, ErrReplaced
	}
	return os.NewFile(uintptr(fd), path), nil
}

// ReadFile reads a whole regular file of at most limit bytes.
func (t *Tree) ReadFile(path string, limit int64) ([]byte, error) {
	st, err := t.Lstat(path)
	if err != nil {
		return nil, err
	}
	return Content(t.Subject(path, st), limit)
}

// Bytes returns a subject's content, or its text if it is a symlink.
func (t *Tree) Bytes(s *tables.Subject, limit int64) ([]byte, error) {
	if s.Stat.IsSymlink() {
		text, err := t.Readlink(s.Path)
		return []byte(text), err
	}
	return Content(s, limit)
}

// Reader is [Tree.Bytes] for a file of any size.
func (t *Tree) Reader(s *tables.Subject) (io.ReadCloser, error) {
	if s.Stat.IsRegular() {
		return s.File.Open()
	}
	text, err := t.Bytes(s, 0)
	return io.NopCloser(bytes.NewReader(text)), err
}

// Digest returns the SHA-256 of [Tree.Bytes] in hexadecimal, or "" if they cannot be read.
func (t *Tree) Digest(s *tables.Subject) string {
	content, err := t.Reader(s)
	if err != nil {
		return ""
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Content reads the whole of a subject's regular file, of at most limit bytes.
func Content(s *tables.Subject, limit int64) ([]byte, error) {
	if !s.Stat.IsRegular() {
		return nil, ErrNotRegular
	}
	if s.Stat.Size > limit {
		return nil, fmt.Errorf("it is over the limit of %d KiB", limit>>10)
	}
	r, err := s.File.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, s.Stat.Size+1)
	n, err := io.ReadFull(r, data)
	switch {
	case err == nil:
		return nil, ErrReplaced
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return data[:n], nil
	}
	return nil, err
}

// A Folder is open for listing, until it is closed.
type Folder struct{ file *os.File }

// Folder opens the folder at path.
func (t *Tree) Folder(path string) (Folder, error) {
	return asFolder(t.Open(path, unix.O_RDONLY|unix.O_DIRECTORY))
}

// List returns the first entries of the folder at path, as [Folder.Entries] does.
func (t *Tree) List(path string, limit int) ([]fs.DirEntry, error) {
	folder, err := t.Folder(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Entries(limit)
}

func asFolder(fd int, err error) (Folder, error) {
	if err != nil {
		return Folder{}, err
	}
	return Folder{os.NewFile(uintptr(fd), ".")}, nil
}

// Folder opens an entry.
func (f Folder) Folder(name string) (Folder, error) {
	return asFolder(Beneath(int(f.file.Fd()), name, unix.O_RDONLY|unix.O_DIRECTORY, 0))
}

// Stat describes an entry or, given no name, the folder itself.
func (f Folder) Stat(name string) (*tables.Stat, error) { return statAt(int(f.file.Fd()), name) }

// Entries returns the next entries: up to limit, or all if that is negative. Use Stat, and not their Info.
func (f Folder) Entries(limit int) ([]fs.DirEntry, error) {
	entries, err := f.file.ReadDir(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

// Close can lose nothing.
func (f Folder) Close() { _ = f.file.Close() }
