package judge

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// A new alias is caught within scanLasts + vouchLasts, which must stay under 2 s.
	scanLasts  = 1400 * time.Millisecond
	vouchLasts = 500 * time.Millisecond
	// scanPatience is how long operations wait for one scan.
	scanPatience = 30 * time.Second
	maxScanners  = 8
)

var errScanSlow = fmt.Errorf("the search for denied files has taken over %v", scanPatience)

// hardLinks knows the denied files by identity. Nothing is looked at until a file with a second name is met.
type hardLinks struct {
	mu sync.Mutex
	// scans has the latest of each filesystem, since no link leaves its own. It may still be running.
	scans map[filesystem]*scan
	// moves counts the folders that wait to be moved. No scan starts until moved is closed, after the last.
	moves int
	moved chan struct{}

	// beside has the folders that were listed because a link in them was newer than the scan.
	beside  cache[string, *listing]
	vouched cache[version, voucher]
}

// A version is one file with one content. The identity alone could be that of a later file.
type version struct {
	tables.Identity
	born, mtime int64
}

// A voucher says that a file was just allowed, and how many names the mount left it with.
type voucher struct {
	names uint32
	until time.Time
}

func versionOf(st *tables.Stat) version {
	return version{st.Identity, st.Born.UnixNano(), st.Mtime.UnixNano()}
}

// vouch spares a file the search that the mount's own change to its names would set off.
func (t *trial) vouch(st *tables.Stat, moreNames int) {
	if st == nil || st.IsDir() || int(st.Nlink)+moreNames < 2 {
		return
	}
	vouched, now := &t.epoch.links.vouched, t.judge.options.Now()
	v, _ := vouched.get(versionOf(st))
	if !now.Before(v.until) {
		v.until = now.Add(vouchLasts)
	}
	v.names = uint32(int(st.Nlink) + moreNames)
	vouched.put(versionOf(st), v)
}

// deniedTwin returns the row that denies another name of a subject's file.
func (t *trial) deniedTwin(at *subject, face tables.Face) (*tables.Row, error) {
	if at.Stat == nil || at.Stat.Nlink < 2 || at.Stat.IsDir() || !at.offered() {
		return nil, nil
	}
	now := t.judge.options.Now()
	if v, ok := t.epoch.links.vouched.get(versionOf(at.Stat)); ok && at.Stat.Nlink <= v.names && now.Before(v.until) {
		return nil, nil
	}
	if !t.deferral.since.IsZero() {
		now = t.deferral.since
	}
	twin, err := t.twinSince(now.Add(-scanLasts), at, face)
	if twin != nil && twin.gone() {
		// It has moved, or its inode number has passed to this file.
		twin, err = t.twinSince(now, at, face)
	}
	if twin == nil {
		return nil, err
	}
	return twin.rows[face], nil
}

func (t *trial) twinSince(since time.Time, at *subject, face tables.Face) (*deniedFile, error) {
	s, err := t.scanSince(t.judge.mounts.Load().holding(at.path), since)
	if err != nil {
		return nil, err
	}
	if twin := t.twinAmong(s.denied[at.Stat.Identity], at, face); twin != nil {
		return twin, nil
	}
	for _, folder := range s.unlisted {
		if folder.mayHold(at.Stat) {
			return nil, folder.err
		}
	}
	// Making a link moves the file's ctime, so an older one has no name that the scan missed.
	if at.Stat.Ctime.Before(s.started.Add(-host.Tick(at.Stat.Ctime))) {
		return nil, nil
	}
	beside, err := t.listBeside(at)
	if err != nil {
		return nil, err
	}
	return t.twinAmong(beside.denied, at, face), nil
}

func (t *trial) twinAmong(files []*deniedFile, at *subject, face tables.Face) *deniedFile {
	for _, file := range files {
		row := file.rows[face]
		if row == nil || file.id != at.Stat.Identity || file.path == at.path || file.lost && !file.born.IsZero() && !file.born.Equal(at.Stat.Born) {
			continue
		}
		if face == tables.Write || row.Group != tables.GroupEnv || !t.committed(file.path, at.Subject) {
			return file
		}
	}
	return nil
}

func (f *deniedFile) gone() bool {
	st, err := lstat(f.path)
	return absent(err) || err == nil && st.Identity != f.id
}

// listBeside lists the folder that holds a subject.
func (t *trial) listBeside(at *subject) (*listing, error) {
	path, _ := split(at.path)
	dir, err := openFolder(unix.AT_FDCWD, path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", path, err)
	}
	defer dir.Close()
	last, _ := t.epoch.links.beside.get(path)
	l, err := t.epoch.list(dir, t.epoch.folder(t.ctx, path, at.Folders), last)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", path, err)
	}
	t.epoch.links.beside.put(path, l)
	return l, nil
}

// scanSince returns a finished scan that started no earlier than since. Only one runs at a time.
func (t *trial) scanSince(on filesystem, since time.Time) (*scan, error) {
	for {
		s, moved := t.epoch.latestScan(on, since)
		if s == nil {
			if err := t.await(moved, t.judge.options.Now()); err != nil {
				return nil, err
			}
			continue
		}
		if err := t.await(s.done, s.started); err != nil {
			return nil, err
		}
		if !s.started.Before(since) {
			return s, s.err
		}
	}
}

func (l *hardLinks) latest() []*scan {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.scans))
}

// latestScan returns a finished scan that will do, or else the one to wait for.
// One that is about to expire has its successor started, so that steady work does not stop for it.
// If none may start yet, it returns what to wait for instead.
func (e *epoch) latestScan(on filesystem, since time.Time) (_ *scan, moved chan struct{}) {
	links := &e.links
	links.mu.Lock()
	defer links.mu.Unlock()
	last := links.scans[on]
	needed := last == nil || finished(last.done) && last.started.Before(since)
	if needed && links.moves > 0 {
		return nil, links.moved
	}
	if needed || links.moves == 0 && finished(last.done) && last.expiring() {
		next := newScan(e, on)
		next.previous.Store(last)
		if links.scans == nil {
			links.scans = map[filesystem]*scan{}
		}
		links.scans[on], last = next, next
		go next.run()
	}
	if previous := last.previous.Load(); previous != nil && !previous.started.Before(since) {
		return previous, nil
	}
	return last, nil
}

func (s *scan) expiring() bool {
	return s.epoch.judge.options.Now().Sub(s.started) > max(scanLasts-2*s.took, scanLasts/2)
}

func finished(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
