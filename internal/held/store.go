package held

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	// storeName is the store's place in the state folder. The last name is the format's version.
	storeName = "held/1"
	// counterName is a file whose size counts the records added and removed, so that one stat tells of another process's.
	counterName = "count"
	// A change's record, its mark and its copy of a withheld blob are named for its folder.
	recordSuffix = ".json"
	stagedSuffix = ".staged"
	keptSuffix   = ".kept"
	// lockPatience is how long another process may keep the store locked.
	lockPatience = 10 * time.Second
)

// A Store has a user's held changes. It is safe for concurrent use, also by many processes. The nil Store is empty.
type Store struct {
	dir string
	// folders is the length of byFolder, so that a view with no changes takes no lock.
	folders atomic.Int64

	// writing is held along with the lock on the disk, and is taken before mu.
	writing sync.Mutex
	count   atomic.Int64
	// loads counts the times that other processes' work has been taken in.
	loads atomic.Int64

	mu sync.RWMutex
	// byFolder has the changes by their folder in the source, then by name.
	byFolder map[string]map[string]*Change
}

// Open reads the store in a state folder, and creates nothing.
func Open(stateDir string) (*Store, error) {
	dir, err := host.Canonical(filepath.Join(stateDir, storeName))
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, byFolder: map[string]map[string]*Change{}}
	s.count.Store(-1)
	if _, err := s.Refresh(); err != nil {
		return nil, fmt.Errorf("git's held changes in %s cannot be read: %w", dir, err)
	}
	return s, nil
}

// Empty reports whether nothing is held.
func (s *Store) Empty() bool { return s == nil || s.folders.Load() == 0 }

// Owns reports whether a path lies in the store.
func (s *Store) Owns(path string) bool { return s != nil && host.Holds(s.dir, path) }

// At returns the change to the file at a path, or nil.
func (s *Store) At(path string) *Change {
	if s.Empty() {
		return nil
	}
	folder, name := host.Split(path)
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byFolder[folder][name]
}

// In returns the changes to a folder's entries.
func (s *Store) In(folder string) []*Change {
	if s.Empty() {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.byFolder[folder]))
}

// Below returns the changes at any depth in a folder, ordered by path.
func (s *Store) Below(folder string) (all []*Change) {
	if s.Empty() {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for parent, changes := range s.byFolder {
		if host.Holds(folder, parent) {
			all = slices.AppendSeq(all, maps.Values(changes))
		}
	}
	slices.SortFunc(all, func(a, b *Change) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// Refresh takes in the work of other processes. It returns a number that changes whenever there has been any.
func (s *Store) Refresh() (loads int64, err error) {
	count, err := s.counted()
	if err == nil && count != s.count.Load() {
		err = s.locked(func() error { return nil })
	}
	return s.loads.Load(), err
}

// counted is -1 if there is no store yet.
func (s *Store) counted() (int64, error) {
	info, err := os.Stat(host.Join(s.dir, counterName))
	switch {
	case host.Absent(err):
		return -1, nil
	case err != nil:
		return 0, err
	}
	return info.Size(), nil
}

// Hold returns the change to a record's file, and starts one if there is none. In a new one, git has removed the file.
func (s *Store) Hold(r Record) (c *Change, err error) {
	err = s.locked(func() error {
		if c = s.At(r.Path); c != nil {
			return nil
		}
		c = s.changeFor(r)
		return s.add(c, func() error { return os.Mkdir(c.Folder, 0o700) })
	})
	return c, err
}

// End forgets changes, so that the view shows the source's files again.
func (s *Store) End(changes ...*Change) error {
	if len(changes) == 0 {
		return nil
	}
	return s.locked(func() (err error) {
		for _, c := range changes {
			if s.At(c.Path) == c {
				err = errors.Join(err, s.remove(c))
			}
		}
		return err
	})
}

// Move has the changes in a folder follow it to its new name.
func (s *Store) Move(from, to string) error {
	follow := func(path string) string {
		if host.Holds(from, path) {
			return to + path[len(from):]
		}
		return path
	}
	return s.locked(func() error {
		for _, old := range s.Below(from) {
			r := old.Record
			if r.Path, r.WorkTree, r.GitDir = follow(r.Path), follow(r.WorkTree), follow(r.GitDir); host.Holds(r.WorkTree, r.Path) {
				c := s.changeFor(r)
				if err := s.add(c, func() error { return c.takeOver(old) }); err != nil {
					return err
				}
			}
			if err := s.remove(old); err != nil {
				return err
			}
		}
		return nil
	})
}

// takeOver moves all but the record from the change that a file had under its old name.
func (c *Change) takeOver(old *Change) error {
	if err := os.Rename(old.Kept(), c.Kept()); err != nil && !host.Absent(err) {
		return err
	}
	return errors.Join(os.Rename(old.Folder, c.Folder), c.NoteStaged(old.WasStaged()))
}

func (s *Store) changeFor(r Record) *Change {
	sum := sha256.Sum256([]byte(r.Path))
	return &Change{Record: r, store: s, Folder: fmt.Sprintf("%s/%x", s.dir, sum[:16])}
}

// locked runs work with the store to itself, and up to date.
func (s *Store) locked(work func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return dirs.Locked(s.dir, time.Now().Add(lockPatience), func() error {
		count, err := s.counted()
		if err == nil && count != s.count.Load() {
			err = s.load(count)
		}
		if err != nil {
			return err
		}
		return work()
	})
}

// load reads every record. One that a power cut has damaged holds nothing, and its file reads as the source's.
func (s *Store) load(count int64) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	loaded := map[string]map[string]*Change{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		data, err := os.ReadFile(host.Join(s.dir, entry.Name()))
		if err != nil {
			return err
		}
		r, err := decodeRecord(data)
		if err != nil {
			continue
		}
		c := s.At(r.Path)
		if c == nil || c.Record != r {
			c = s.changeFor(r)
		}
		file(loaded, c)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byFolder = loaded
	s.folders.Store(int64(len(s.byFolder)))
	s.count.Store(count)
	s.loads.Add(1)
	return nil
}

func file(byFolder map[string]map[string]*Change, c *Change) {
	folder, name := host.Split(c.Path)
	if byFolder[folder] == nil {
		byFolder[folder] = map[string]*Change{}
	}
	byFolder[folder][name] = c
}

// announce comes before each record's coming or going, so that a kill in between costs others only a needless reading.
func (s *Store) announce() error {
	counter, err := os.OpenFile(host.Join(s.dir, counterName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	next := max(s.count.Load(), 0) + 1
	if err := errors.Join(counter.Truncate(next), counter.Close()); err != nil {
		return err
	}
	s.count.Store(next)
	return nil
}

// add writes the record last, by a rename. Like git with the files of a work tree, it does not wait for the disk.
func (s *Store) add(c *Change, makeFolder func() error) error {
	if err := s.remove(c); err != nil {
		return err
	}
	data, err := c.encode()
	if err != nil {
		return err
	}
	if err := makeFolder(); err != nil {
		return err
	}
	draft := host.Join(s.dir, "draft")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, c.Folder+recordSuffix); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	file(s.byFolder, c)
	s.folders.Store(int64(len(s.byFolder)))
	return nil
}

// remove takes away whatever the store has for a change's path, the record first.
func (s *Store) remove(c *Change) error {
	if err := s.announce(); err != nil {
		return err
	}
	if err := errors.Join(removeIfThere(c.Folder+recordSuffix), c.NoteStaged(false), removeIfThere(c.Kept())); err != nil {
		return err
	}
	folder, name := host.Split(c.Path)
	s.mu.Lock()
	delete(s.byFolder[folder], name)
	if len(s.byFolder[folder]) == 0 {
		delete(s.byFolder, folder)
	}
	s.folders.Store(int64(len(s.byFolder)))
	s.mu.Unlock()
	return os.RemoveAll(c.Folder)
}
