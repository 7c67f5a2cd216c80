package history

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/host"
)

// The notes of a memory. Each is one of these, which are stored, and then a path.
const (
	// noteTop is a work tree that the store has had, or that of a repository which borrows from it.
	noteTop = "top "
	// noteSeen is a path in a work tree at which a hidden, untracked file was seen.
	noteSeen = "seen "
	// noteLender is a store that this one has borrowed from.
	noteLender = "lender "
	// noteAt is where the store has been.
	noteAt = "at "
	// noteMade says that the view made the store, or with a path a file beside it.
	noteMade = "made "
)

const (
	// maxNotes bounds a memory, since the agent can make any number of hidden files.
	maxNotes = 100_000
	// keptFor is how long the books of a store that has gone are kept, in case it has only moved.
	keptFor = 90 * 24 * time.Hour
	// scanSuffix ends the name of a scan's book, which lies beside the memory's.
	scanSuffix = "-scan"
)

var errMemoryFull = errors.New("too many hidden files have been seen in its work tree")

// A memory has what no scan of a store could find again. It is safe for concurrent use.
type memory struct {
	mu   sync.Mutex
	book *factbook.Book
	err  error
}

// sync saves the notes, and reads those of other views. It returns how many there are.
func (m *memory) sync() (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.syncLocked()
	return len(m.book.Notes()), m.err
}

func (m *memory) syncLocked() {
	notes := m.book.Notes()
	if m.err = m.book.Sync(); errors.Is(m.err, factbook.ErrRestarted) {
		for _, note := range notes {
			m.book.Note(note)
		}
		m.err = m.book.Sync()
	}
	if len(m.book.Notes()) >= maxNotes {
		m.err = errMemoryFull
	}
}

// add keeps some notes. If they cannot be saved, the next sync says so.
func (m *memory) add(kind string, paths ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.book.Notes())
	for _, path := range paths {
		if len(m.book.Notes()) < maxNotes {
			m.book.Note(kind + path)
		}
	}
	if len(m.book.Notes()) > before {
		m.syncLocked()
	}
}

func (m *memory) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.book.Notes())
}

func (m *memory) has(kind, path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.book.Noted(kind + path)
}

func (m *memory) all(kind string) (paths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, note := range m.book.Notes() {
		if path, ok := strings.CutPrefix(note, kind); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

func (m *memory) remove() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.book.Remove()
}

// bookAt returns one of the guard's books, unread.
func (g *Guard) bookAt(name string) *factbook.Book {
	if g.config.Folder == "" {
		return factbook.Open("")
	}
	return factbook.Open(filepath.Join(g.config.Folder, name))
}

// sweep removes the books of the stores that are long gone.
func (g *Guard) sweep() {
	for _, folder := range factbook.Idle(g.config.Folder, time.Now().Add(-keptFor)) {
		if strings.HasSuffix(folder, scanSuffix) {
			continue
		}
		m := memory{book: factbook.Open(folder)}
		_, err := m.sync()
		gone := err == nil
		for _, path := range m.all(noteAt) {
			st, err := g.source.Lstat(path)
			gone = gone && (host.Absent(err) || err == nil && nameOf(st) != filepath.Base(folder))
		}
		if gone {
			factbook.Open(folder + scanSuffix).Remove()
			m.remove()
		}
	}
}
