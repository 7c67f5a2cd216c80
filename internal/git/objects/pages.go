package objects

import (
	"errors"
	"io"
	"io/fs"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	pageSize = 8 << 10
	// Each cache holds up to twice its budget.
	pageBudget   = 32 << 20
	objectBudget = 24 << 20
	maxOpenFiles = 64
)

// A budgeted cache forgets what has gone unused for longest. The zero value is empty.
type budgeted[K comparable, V any] struct {
	young, old map[K]V
	spent      int
}

func (c *budgeted[K, V]) put(key K, value V, size, budget int) {
	const overhead = 96
	if c.young == nil || c.spent > budget {
		c.young, c.old, c.spent = map[K]V{}, c.young, 0
	}
	c.young[key] = value
	c.spent += size + overhead
}

// A spot is a place in a file.
type spot struct {
	file   *file
	offset int64
}

type whole struct {
	kind Kind
	data []byte
}

// A shelf has the open files of a store, and what was last read from them.
type shelf struct {
	tree    *host.Tree
	open    map[*file]tables.Content
	pages   budgeted[spot, []byte]
	objects budgeted[spot, whole]
}

func (s *shelf) closeFiles() {
	for _, open := range s.open {
		_ = open.Close() // It was only read.
	}
	s.open = nil
}

// A file is one version of a pack or of its index. It is opened when it is needed.
type file struct {
	shelf *shelf
	path  string
	stat  *tables.Stat
}

// page returns the bytes from an offset to the end of its page. There is at least one.
func (f *file) page(offset int64) ([]byte, error) {
	if offset < 0 || offset >= f.stat.Size {
		return nil, corrupt("it refers to a place past its end")
	}
	at, pages := spot{f, offset - offset%pageSize}, &f.shelf.pages
	page, ok := pages.young[at]
	if !ok {
		if page, ok = pages.old[at]; !ok {
			page = make([]byte, min(pageSize, f.stat.Size-at.offset))
			if err := f.readAt(page, at.offset); err != nil {
				return nil, &fs.PathError{Op: "read", Path: f.path, Err: err}
			}
		}
		pages.put(at, page, len(page), pageBudget)
	}
	return page[offset-at.offset:], nil
}

func (f *file) readAt(p []byte, offset int64) error {
	s := f.shelf
	if s.open[f] == nil {
		open, err := s.tree.OpenFile(f.path, f.stat)
		if err != nil {
			return err
		}
		if s.open == nil || len(s.open) == maxOpenFiles {
			s.closeFiles()
			s.open = map[*file]tables.Content{}
		}
		s.open[f] = open
	}
	_, err := s.open[f].ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return host.ErrReplaced
	}
	return err
}

// bytes returns a short stretch of the file, which the caller must not change.
func (f *file) bytes(offset int64, size int) ([]byte, error) {
	page, err := f.page(offset)
	if len(page) >= size || err != nil {
		return page[:min(size, len(page))], err
	}
	joined := make([]byte, size)
	_, err = io.ReadFull(&cursor{f, offset}, joined)
	return joined, err
}

// A cursor reads a file from a spot on.
type cursor spot

func (c *cursor) Read(p []byte) (int, error) {
	page, err := c.file.page(c.offset)
	n := copy(p, page)
	c.offset += int64(n)
	return n, err
}
