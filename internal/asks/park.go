package asks

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Limits of the park. A full park turns new asks away and evicts none, or a
// flood could wash out a mandate.
const (
	// MaxEntries bounds the paths and faces.
	MaxEntries = 1000
	// MaxAsksPerEntry bounds the sessions, and the sets of changes, that one entry remembers.
	MaxAsksPerEntry = 32
	// MaxChangeBytes bounds the keys and values of one ask, all of which a person must read.
	MaxChangeBytes = 4 << 10
)

var (
	// ErrFull means that an ask was not parked, for lack of room.
	ErrFull = errors.New("too many asks are parked: answer some, or run `denyfs refuse --all`")
	// ErrTooLong means that an ask was not parked, because its changes are over MaxChangeBytes.
	ErrTooLong = fmt.Errorf("the changes are over the limit of %d KiB for one ask: make them in smaller steps", MaxChangeBytes>>10)
)

// Park holds the asks of all of a user's mounts.
type Park struct {
	root string
	mu   sync.Mutex // queues this process's changes, so that only one polls for the lock
}

// NewPark returns the park in a state folder. It touches nothing.
func NewPark(stateDir string) *Park { return &Park{root: filepath.Join(stateDir, "asks")} }

func (p *Park) parkedFolder() string   { return filepath.Join(p.root, "parked") }
func (p *Park) desksFolder() string    { return filepath.Join(p.root, "desks") }
func (p *Park) watchersFolder() string { return filepath.Join(p.root, "watchers") }
func (p *Park) entryFile(a Ask) string { return filepath.Join(p.parkedFolder(), a.entryKey()) }
func (p *Park) nextFolder(session string) string {
	return filepath.Join(p.root, "next", digest(session))
}

// List returns the newest ask of each session, path and face, oldest first.
// Each file that could not be read adds a problem, and hides no other.
func (p *Park) List() (asks []Parked, problems []error) {
	entries, problems := p.entries()
	for _, entry := range entries {
		for i, parked := range entry {
			if !superseded(entry, i) {
				asks = append(asks, parked)
			}
		}
	}
	slices.SortStableFunc(asks, func(a, b Parked) int { return a.Time.Compare(b.Time) })
	return asks, problems
}

func (p *Park) entries() (entries [][]Parked, problems []error) {
	files, err := contents(p.parkedFolder())
	if err != nil {
		return nil, []error{err}
	}
	for _, file := range files {
		entry, err := load(file, Ask.entryKey)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		entries = append(entries, entry.Asks)
	}
	return entries, problems
}

// Parked reports whether any session's ask for this path and face is still
// unanswered. An entry that cannot be read counts, so damage lifts no mandate.
func (p *Park) Parked(a Ask) bool {
	_, err := os.Lstat(p.entryFile(a))
	return !errors.Is(err, fs.ErrNotExist)
}

// Unanswered reports whether this very ask of a session is still parked.
func (p *Park) Unanswered(session string, a Ask) bool {
	entry, err := load(p.entryFile(a), Ask.entryKey)
	return err == nil && find(entry.Asks, session, a) >= 0
}

// superseded reports whether the same session has since asked for other changes.
// Such an ask is no longer listed, but its id still approves what it showed.
func superseded(entry []Parked, i int) bool {
	return slices.ContainsFunc(entry[i+1:], func(later Parked) bool { return later.Session == entry[i].Session })
}

// find returns the place in an entry of a session's ask, or -1.
func find(entry []Parked, session string, a Ask) int {
	return slices.IndexFunc(entry, func(parked Parked) bool {
		return parked.Session == session && slices.Equal(parked.Changes, a.Changes)
	})
}

// add parks an ask and returns its id. Raising it again costs one read.
func (p *Park) add(session string, a Ask) (id string, err error) {
	if changeBytes(a) > MaxChangeBytes {
		return "", ErrTooLong
	}
	file := p.entryFile(a)
	if entry, err := load(file, Ask.entryKey); err == nil {
		if i := find(entry.Asks, session, a); i >= 0 && !superseded(entry.Asks, i) && !a.outdates(entry.Asks[i].Ask) {
			return entry.Asks[i].ID, nil
		}
	}
	err = p.exclusively(func() error {
		entry, err := p.entryToExtend(file)
		if err != nil {
			return err
		}
		if entry, err = extended(entry, Parked{ID: newID(), Ask: a, Session: session, Time: time.Now()}); err != nil {
			return err
		}
		id = entry[len(entry)-1].ID
		return save(file, stored{Asks: entry})
	})
	return id, err
}

// entryToExtend reads an entry, or makes sure of room for a new one.
func (p *Park) entryToExtend(file string) ([]Parked, error) {
	entry, err := load(file, Ask.entryKey)
	if errors.Is(err, errCorrupt) {
		// A second name keeps it in List's problems once it has been replaced.
		aside := file + ".corrupt"
		return nil, errors.Join(os.RemoveAll(aside), os.Link(file, aside))
	}
	if err != nil || len(entry.Asks) > 0 {
		return entry.Asks, err
	}
	files, err := contents(p.parkedFolder())
	switch {
	case err != nil:
		return nil, err
	case len(files) >= MaxEntries:
		return nil, ErrFull
	case len(files) == 0:
		return nil, makeFolder(p.parkedFolder())
	}
	return nil, nil
}

// extended makes an ask the newest of its entry. One raised before keeps its id and class.
func extended(entry []Parked, newest Parked) ([]Parked, error) {
	if i := find(entry, newest.Session, newest.Ask); i >= 0 {
		if newest.outdates(entry[i].Ask) {
			entry[i].Diff, entry[i].Program, entry[i].Op = newest.Diff, newest.Program, newest.Op
		}
		newest = entry[i]
		entry = slices.Delete(entry, i, i+1)
	}
	entry = append(entry, newest)
	if len(entry) <= MaxAsksPerEntry {
		return entry, nil
	}
	for i := range entry {
		if superseded(entry, i) {
			return slices.Delete(entry, i, i+1), nil
		}
	}
	return nil, ErrFull
}

func changeBytes(a Ask) (n int) {
	for _, change := range a.Changes {
		n += len(change.Key) + len(change.Value)
	}
	return n
}

func newID() string {
	var id [5]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}
