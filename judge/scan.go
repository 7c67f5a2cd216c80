package judge

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A scan finds the denied files on one filesystem: in the source, and below the heads of deny rows.
// It lists only the folders that have changed since the last one. Its results are set once done is closed.
type scan struct {
	epoch   *epoch
	on      filesystem
	mounts  *mountTable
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

func newScan(e *epoch, on filesystem) *scan {
	return &scan{
		epoch: e, on: on, mounts: e.judge.mounts.Load(), started: e.judge.options.Now(), done: make(chan struct{}),
		helpers: make(chan struct{}, min(runtime.GOMAXPROCS(0), maxScanners)-1),
		roots:   map[string]*scannedFolder{},
	}
}

func (s *scan) run() {
	last := s.previous.Load()
	defer func() {
		s.epoch.judge.lastDenied.put(s.on, s.denied)
		s.took = s.epoch.judge.options.Now().Sub(s.started)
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
	for i := 0; i == 0 || i < mostPasses && s.err == nil && s.disturbed.Swap(false); i++ {
		s.pass(maps.Clone(s.roots), s.denied)
	}
	if !s.complete() {
		s.keep(s.deniedBefore())
	}
}

// deniedBefore returns what an earlier epoch's last scan found, as far as this epoch's rows deny it.
func (s *scan) deniedBefore() map[tables.Identity][]*deniedFile {
	before, _ := s.epoch.judge.lastDenied.get(s.on)
	still := map[tables.Identity][]*deniedFile{}
	for id, files := range before {
		for _, file := range files {
			p := s.epoch.byName(file.path)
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
		if s.roots[path], s.err = s.root(path, roots[path]); s.err != nil {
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
func (j *Judge) workspace() string {
	if j.options.Source == "/" {
		return j.options.Project
	}
	return j.options.Source
}

func (s *scan) findRoots() {
	workspace := s.epoch.judge.workspace()
	trees := map[string]bool{workspace: true}
	for _, head := range s.epoch.placement.Heads() {
		// A row that starts with a glob at the filesystem's root has no head to speak of.
		if head.Path != "/" && !host.Holds(workspace, head.Path) {
			trees[head.Path] = true
		}
	}
	for path := range trees {
		if s.mounts.holding(path) == s.on {
			s.roots[path] = nil
		}
	}
	for point, on := range s.mounts.filesystems {
		for above := point; on == s.on && above != "/"; {
			if above, _ = split(above); trees[above] {
				s.roots[point] = nil
			}
		}
	}
}

func (s *scan) root(path string, before *scannedFolder) (*scannedFolder, error) {
	st, err := lstat(path)
	if err != nil {
		return nil, s.failed(path, err)
	}
	p := s.epoch.find(s.epoch.judge.life, path)
	if unread := p.spot.Unread(); unread != "" {
		return nil, fmt.Errorf("the identity of %s could not be read", unread)
	}
	if !host.Holds(s.epoch.judge.workspace(), path) {
		p.spot = p.spot.Anchored()
	}
	if st.IsDir() {
		return s.walk(unix.AT_FDCWD, path, &p, before)
	}
	if file := deniedAt(&p); file != nil {
		file.id, file.born = st.Identity, st.Born
		s.note(file)
	}
	return nil, nil
}

// walk scans a folder, which is called name in the open folder parent.
func (s *scan) walk(parent int, name string, p *place, before *scannedFolder) (*scannedFolder, error) {
	if !host.Holds(s.epoch.judge.workspace(), p.path) && !p.spot.AnchoredBelow(tables.Write) {
		return nil, nil
	}
	if before == nil {
		before = &scannedFolder{}
	}
	dir, err := openFolder(parent, name)
	if err != nil {
		return nil, s.missed(p.path, err)
	}
	defer dir.Close()
	now := &scannedFolder{}
	if now.listing, err = s.epoch.list(dir, p, before.listing); err != nil {
		return nil, s.failed(p.path, err)
	}
	if now.ctime.IsZero() || now.ctime.After(s.started.Add(-host.Tick(now.ctime))) {
		s.disturbed.Store(true)
	}
	s.note(now.denied...)
	if len(now.folders) == 0 {
		return now, s.epoch.judge.life.Err()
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

func (s *scan) enter(dir *os.File, name string, parent *place, before *scannedFolder) (*scannedFolder, error) {
	path := join(parent.path, name)
	_, isRoot := s.roots[path]
	if _, isMount := s.mounts.filesystems[path]; isRoot || isMount {
		return nil, nil
	}
	st, err := statAt(descriptor(dir), name)
	if err != nil {
		return nil, s.missed(parent.path, err)
	}
	// Most folders hold no other, and have not changed: this one look settles them.
	if before != nil && len(before.folders) == 0 && before.describes(st) {
		s.note(before.denied...)
		return before, nil
	}
	p := s.epoch.child(parent, path, st.Identity)
	return s.walk(descriptor(dir), name, &p, before)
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
	if absent(err) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	for closed := path; errors.Is(err, unix.EACCES) && closed != "/"; closed, _ = split(closed) {
		if st, statErr := lstat(closed); statErr == nil {
			s.closed(path, closed, st, err)
			return nil
		}
	}
	return s.cannotList(path, err)
}

// cannotList keeps a denied name out of the sentence.
func (s *scan) cannotList(path string, err error) error {
	if p := s.epoch.byName(path); p.match(tables.Read, true).Deny != nil {
		path = "a denied folder"
	}
	return fmt.Errorf("%s cannot be listed: %w", path, err)
}
