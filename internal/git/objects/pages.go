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
	// maxSlots bounds the pages of one file, and maxPages those of a store.
	maxSlots = 4096
	maxPages = 3 * maxSlots
	// The cache of objects holds up to twice its budget.
	objectBudget = 24 << 20
	maxOpenFiles = 64
)

// An objectCache forgets what has gone unused for longest. The zero value is empty.
type objectCache struct {
	young, old map[spot]whole
	spent      int
}

func (c *objectCache) get(at spot) (whole, bool) {
	object, known := c.young[at]
	if !known {
		if object, known = c.old[at]; known {
			c.put(at, object)
		}
	}
	return object, known
}

func (c *objectCache) put(at spot, object whole) {
	const overhead = 96
	if len(object.data) > objectBudget/2 {
		return
	}
	if c.young == nil || c.spent > objectBudget {
		c.young, c.old, c.spent = make(map[spot]whole, len(c.young)), c.young, 0
	}
	c.young[at] = object
	c.spent += len(object.data) + overhead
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
	objects objectCache
	// paged has the files that hold pages, and pages counts those.
	paged []*file
	pages int
}

func (s *shelf) dropPages() {
	for _, f := range s.paged {
		f.slots = nil
	}
	s.paged, s.pages = nil, 0
}

func (s *shelf) dropCaches() {
	s.dropPages()
	s.objects = objectCache{}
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
	// slots has each page that was read, until another with the same slot is.
	slots []slot
}

type slot struct {
	start int64
	bytes []byte
}

// page returns the bytes from an offset to the end of its page. There is at least one.
func (f *file) page(offset int64) ([]byte, error) {
	if offset < 0 || offset >= f.stat.Size {
		return nil, corrupt("it refers to a place past its end")
	}
	s, number := f.shelf, offset/pageSize
	if s.pages > maxPages {
		s.dropPages()
	}
	if f.slots == nil {
		f.slots, s.paged = make([]slot, min(maxSlots, f.stat.Size/pageSize+1)), append(s.paged, f)
	}
	held, start := &f.slots[number%maxSlots], number*pageSize
	if held.bytes == nil || held.start != start {
		// A caller may still have a part of the old one.
		page := make([]byte, min(pageSize, f.stat.Size-start))
		if err := f.readAt(page, start); err != nil {
			return nil, &fs.PathError{Op: "read", Path: f.path, Err: err}
		}
		if held.bytes == nil {
			s.pages++
		}
		*held = slot{start, page}
	}
	return held.bytes[offset-start:], nil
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
