package rulesrc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/tables"
)

// Store is somewhere that rules are kept.
type Store interface {
	// Name is what refusals, notices and errors call the store.
	Name() string
	// Read returns what the store holds now, in the format of a rule file.
	//
	// It is called five times a second, so a remote store should answer from a copy that it keeps
	// up to date. A call that is slow may be overlapped by another, and after 5 s it counts as failed.
	Read(ctx context.Context) (Document, error)
}

// Document is one answer of a Store.
type Document struct {
	// Text must not be changed once it has been returned.
	Text []byte
	// Revision, if the store has one, changes with every write.
	// It tells a store that is stable from one that keeps returning to the same text.
	Revision string
}

// MaxFileBytes is the size of the largest rule file.
const MaxFileBytes = 4 << 20

var errTooLarge = fmt.Errorf("%w of 4 MiB a file: use fewer rows, with wildcards", tables.ErrLimit)

// coarsestClock is the longest for which a filesystem gives different writes the same time.
const coarsestClock = 2 * time.Second

// fileStore is a regular file. It is polled, as no watch hears of everything that changes
// where a path leads: a link swapped in any folder on the way, a mount, another host's write.
type fileStore struct {
	path string
	last atomic.Pointer[fileCopy]
}

// fileCopy spares reading a file that has not changed.
type fileCopy struct {
	Document
	firstSeen time.Time
	// trusted is set if the text was read so long after firstSeen that another write must change the revision.
	trusted bool
}

func (f *fileStore) Name() string { return f.path }

func (f *fileStore) Read(context.Context) (Document, error) {
	file, info, err := openRegular(f.path)
	if err != nil {
		return Document{}, err
	}
	defer file.Close()
	next := &fileCopy{Document: Document{Revision: revisionOf(info)}, firstSeen: time.Now()}
	if last := f.last.Load(); last != nil && last.Revision == next.Revision {
		if last.trusted {
			return last.Document, nil
		}
		next.firstSeen, next.trusted = last.firstSeen, time.Since(last.firstSeen) > coarsestClock
	}
	if next.Text, err = io.ReadAll(io.LimitReader(file, MaxFileBytes+1)); err != nil {
		return Document{}, withoutPath(err)
	}
	f.last.Store(next)
	return next.Document, nil
}

// openRegular looks before it opens, since opening a device can have effects, and again after,
// since the name may have been swapped in between.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		if info, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil, nil, errors.New("it is a link that leads to no file: create that file, or remove the link")
		}
	}
	if _, err := regular(info, err); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, withoutPath(err)
	}
	if info, err = regular(file.Stat()); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func regular(info fs.FileInfo, err error) (fs.FileInfo, error) {
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file: put a plain file in its place")
	case info.Size() > MaxFileBytes:
		return nil, errTooLarge
	}
	return info, nil
}

func revisionOf(info fs.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
}

var errNoFile error = noFileError{}

type noFileError struct{}

func (noFileError) Error() string {
	return "there is no such file: correct the path, or create it (an empty one has no rows)"
}

func (noFileError) Unwrap() error { return fs.ErrNotExist }

// withoutPath gives the cause and the fix. The source's name is put before them later.
func withoutPath(err error) error {
	var errno syscall.Errno
	switch {
	case !errors.As(err, &errno):
		return err
	case errno == syscall.ENOENT, errno == syscall.ENOTDIR:
		return errNoFile
	}
	return fmt.Errorf("%w: make it readable", errno)
}

// folderStore is a folder of rule files. Its text is their names, each ended by a NUL.
type folderStore string

func (f folderStore) Name() string { return string(f) }

func (f folderStore) Read(context.Context) (Document, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil {
		return Document{}, withoutPath(err)
	}
	var names []byte
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			names = append(names, name+"\x00"...)
		}
	}
	return Document{Text: names}, nil
}
