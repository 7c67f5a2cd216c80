package twins

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// A scan finds the denied files on one filesystem: in the source, and below the heads of deny rows.
// It lists only the folders that have changed since the last one. Its results are set once done is closed.
type scan struct {
	search  *Search
	on      places.Filesystem
	mounts  *places.Table
	started time.Time
	done    chan struct{}
	// previous is the scan before this one, until this one is done.
	previous atomic.Pointer[scan]
	// helpers has a token for each goroutine that shares the work.
	helpers chan struct{}

	// disturbed is set if a folder changed during the walk, which may then have missed one that moved.
	disturbed atomic.Bool

	took time.Duration
	// roots are the paths where a walk starts, and so where any other stops.
	roots map[string]*scannedFolder
	// mu guards the next two while the scan runs.
	mu       sync.Mutex
	denied   map[tables.Identity][]*deniedFile
	unlisted []closedFolder
	err      error
	// tried has the closed paths that this pass has dealt with.
	tried sync.Map
}

type scannedFolder struct {
	*listing
	children map[string]*scannedFolder
}

func newScan(h *Search, on places.Filesystem) *scan {
	return &scan{
		search: h, on: on, mounts: h.places.Mounts.Table(), started: h.now(), done: make(chan struct{}),
		helpers: make(chan struct{}, min(runtime.GOMAXPROCS(0), maxScanners)-1),
		roots:   map[string]*scannedFolder{},
	}
}

func (s *scan) run() {
	last := s.previous.Load()
	defer func() {
		s.search.findings.Put(s.on, s.denied)
		s.took = s.search.now().Sub(s.started)
		close(s.done)
		s.previous.Store(nil)
	}()
	s.findRoots()
	if last != nil {
		s.pass(last.roots, last.denied)
		return
	}
	// The first scan has no earlier one to tell it what it has missed, so it looks again.
	const mostPasses = 3
	for range mostPasses {
		s.disturbed.Store(false)
		s.pass(maps.Clone(s.roots), s.denied)
		if s.err != nil || s.complete() {
			break
		}
	}
	if !s.complete() {
		s.keep(s.deniedBefore())
	}
}

// deniedBefore returns what the last scan under earlier rules found, as far as these rules deny it.
func (s *scan) deniedBefore() map[tables.Identity][]*deniedFile {
	before, _ := s.search.findings.Get(s.on)
	still := map[tables.Identity][]*deniedFile{}
	for id, files := range before {
		for _, file := range files {
			p := s.search.places.ByName(file.path)
			if now := deniedAt(&p); now != nil {
				now.born, still[id] = file.born, append(still[id], now)
			}
		}
	}
	return still
}

func (s *scan) complete() bool { return s.err == nil && !s.disturbed.Load() }

// pass walks every root. Unless all held still, what was denied before and is not found stays denied.
func (s *scan) pass(roots map[string]*scannedFolder, before map[tables.Identity][]*deniedFile) {
	s.denied, s.unlisted = map[tables.Identity][]*deniedFile{}, nil
	s.tried.Clear()
	for path := range s.roots {
		s.roots[path], s.err = s.root(path, roots[path])
		if s.err != nil {
			break
		}
	}
	if !s.complete() {
		s.keep(before)
	}
}

// keep adds, as lost, those of some files that the scan has not found.
func (s *scan) keep(before map[tables.Identity][]*deniedFile) {
	for id, files := range before {
		for _, file := range files {
			if !slices.ContainsFunc(s.denied[id], func(found *deniedFile) bool { return found.rows == file.rows }) {
				s.note(&deniedFile{path: file.path, id: id, born: file.born, lost: true, rows: file.rows})
			}
		}
	}
}

// workspace is the tree in which every row counts. A view of all of "/" has only its project.
func (h *Search) workspace() string {
	if h.places.Source == "/" {
		return h.places.Project
	}
	return h.places.Source
}

func (s *scan) findRoots() {
	workspace := s.search.workspace()
	trees := map[string]bool{workspace: true}
	for _, head := range s.search.places.Placement.Heads() {
		// A row that starts with a glob at the filesystem's root has no head to speak of.
		if head.Path != "/" && !host.Holds(workspace, head.Path) {
			trees[head.Path] = true
		}
	}
	for path := range trees {
		if s.mounts.Holding(path) == s.on {
			s.roots[path] = nil
		}
	}
	for point, on := range s.mounts.Filesystems {
		for above := point; on == s.on && above != "/"; {
			above, _ = host.Split(above)
			if trees[above] {
				s.roots[point] = nil
			}
		}
	}
}

func (s *scan) root(path string, before *scannedFolder) (*scannedFolder, error) {
	st, err := s.search.tree.Lstat(path)
	if err != nil {
		return nil, s.failed(path, err)
	}
	p := s.search.places.Find(s.search.life, path)
	if unread := p.Spot.Unread(); unread != "" {
		return nil, fmt.Errorf("the identity of %s could not be read", unread)
	}
	if !host.Holds(s.search.workspace(), path) {
		p.Spot = p.Spot.Anchored()
	}
	if st.IsDir() {
		return s.walk(s.search.tree.Folder, path, &p, before)
	}
	if file := deniedAt(&p); file != nil {
		file.id, file.born = st.Identity, st.Born
		s.note(file)
	}
	return nil, nil
}

// walk scans a folder, which open knows by name.
func (s *scan) walk(open func(string) (host.Folder, error), name string, p *places.Place, before *scannedFolder) (*scannedFolder, error) {
	if p.Path == s.search.places.Stores || !host.Holds(s.search.workspace(), p.Path) && !p.Spot.AnchoredBelow(tables.Write) {
		return nil, nil
	}
	if before == nil {
		before = &scannedFolder{}
	}
	dir, err := open(name)
	if err != nil {
		return nil, s.missed(p.Path, err)
	}
	defer dir.Close()
	now := &scannedFolder{}
	if now.listing, err = s.search.list(dir, p, before.listing); err != nil {
		return nil, s.failed(p.Path, err)
	}
	if now.ctime.IsZero() || now.ctime.After(s.started.Add(-host.Tick(now.ctime))) {
		s.disturbed.Store(true)
	}
	s.note(now.denied...)
	if len(now.folders) == 0 {
		return now, s.search.life.Err()
	}
	found := make([]*scannedFolder, len(now.folders))
	err = s.share(len(found), func(i int) (err error) {
		found[i], err = s.enter(dir, now.folders[i], p, before.children[now.folders[i]])
		return err
	})
	now.children = make(map[string]*scannedFolder, len(found))
	for i, name := range now.folders {
		now.children[name] = found[i]
	}
	return now, err
}

// share does jobs 0 to count-1, up to the first error. Operations wait for a scan, so idle processors join in.
func (s *scan) share(count int, job func(int) error) error {
	var (
		next    atomic.Int64
		failure atomic.Pointer[error]
		helping sync.WaitGroup
		work    func()
	)
	work = func() {
		for i := int(next.Add(1)) - 1; i < count && failure.Load() == nil; i = int(next.Add(1)) - 1 {
			if i+1 < count {
				select {
				case s.helpers <- struct{}{}:
					helping.Go(func() {
						work()
						<-s.helpers
					})
				default:
				}
			}
			if err := job(i); err != nil {
				failure.Store(&err)
			}
		}
	}
	work()
	helping.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *scan) enter(dir host.Folder, name string, parent *places.Place, before *scannedFolder) (*scannedFolder, error) {
	path := host.Join(parent.Path, name)
	_, isRoot := s.roots[path]
	if _, isMount := s.mounts.Filesystems[path]; isRoot || isMount {
		return nil, nil
	}
	st, err := dir.Stat(name)
	if err != nil {
		return nil, s.missed(parent.Path, err)
	}
	// Most folders hold no other, and have not changed: this one look settles them.
	if before != nil && len(before.folders) == 0 && before.describes(st) {
		s.note(before.denied...)
		return before, nil
	}
	p := s.search.places.Child(parent, path, st.Identity)
	return s.walk(dir.Folder, name, &p, before)
}

func (s *scan) note(files ...*deniedFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range files {
		s.denied[file.id] = append(s.denied[file.id], file)
	}
}

// missed is failed for a folder that has just been listed in its parent.
func (s *scan) missed(path string, err error) error {
	if !errors.Is(err, unix.EACCES) {
		s.disturbed.Store(true)
	}
	return s.failed(path, err)
}

// failed returns nil if the scan can go on without a path.
func (s *scan) failed(path string, err error) error {
	// Where a head crosses a link, another head is at its target.
	if host.Absent(err) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	for closed := path; errors.Is(err, unix.EACCES) && closed != "/"; closed, _ = host.Split(closed) {
		if st, statErr := s.search.tree.Lstat(closed); statErr == nil {
			s.closed(path, closed, st, err)
			return nil
		}
	}
	return s.cannotList(path, err)
}

// cannotList keeps a denied name out of the sentence.
func (s *scan) cannotList(path string, err error) error {
	if p := s.search.places.ByName(path); p.Match(tables.Read, true).Deny != nil {
		path = "a denied folder"
	}
	return fmt.Errorf("%s cannot be listed: %w", path, err)
}
