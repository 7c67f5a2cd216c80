// Package twins finds out whether a file is a hard link to a denied one.
//
// It only reads: folders and attributes, in the source and below the heads of deny rows.
package twins

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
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

// Findings carries what the last scans found over to the search under the next rules.
type Findings = cache.Map[places.Filesystem, map[tables.Identity][]*deniedFile]

// A Search knows the denied files by identity, under one set of rules.
// Nothing is looked at until a file with a second name is met.
type Search struct {
	life     context.Context
	tree     *host.Tree
	places   *places.Map
	findings *Findings
	now      func() time.Time

	mu sync.Mutex
	// scans has the latest of each filesystem, since no link leaves its own. It may still be running.
	scans map[places.Filesystem]*scan
	// moves counts the folders that wait to be moved. No scan starts until moved is closed, after the last.
	moves int
	moved chan struct{}

	// beside has the folders that were listed because a link in them was newer than the scan.
	beside  cache.Map[string, *listing]
	vouched cache.Map[version, voucher]
}

// New returns a search whose scans end with life.
func New(life context.Context, tree *host.Tree, m *places.Map, findings *Findings, now func() time.Time) *Search {
	return &Search{life: life, tree: tree, places: m, findings: findings, now: now, scans: map[places.Filesystem]*scan{}}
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

// Vouch spares a file the search that the mount's own change to its names would set off.
func (h *Search) Vouch(st *tables.Stat, moreNames int) {
	if st == nil || st.IsDir() || int(st.Nlink)+moreNames < 2 {
		return
	}
	now := h.now()
	v, _ := h.vouched.Get(versionOf(st))
	if !now.Before(v.until) {
		v.until = now.Add(vouchLasts)
	}
	v.names = uint32(int(st.Nlink) + moreNames)
	h.vouched.Put(versionOf(st), v)
}

// Denied returns the row that denies another name of a subject's file.
// spares reports whether a row leaves the file alone under one of its names.
func (h *Search) Denied(w *Waiter, at *tables.Subject, face tables.Face, spares func(row *tables.Row, path string) bool) (*tables.Row, error) {
	if at.Stat == nil || at.Stat.Nlink < 2 || at.Stat.IsDir() {
		return nil, nil
	}
	now := h.now()
	if v, ok := h.vouched.Get(versionOf(at.Stat)); ok && at.Stat.Nlink <= v.names && now.Before(v.until) {
		return nil, nil
	}
	if !w.since.IsZero() {
		now = w.since
	}
	among := func(files []*deniedFile) *deniedFile {
		for _, file := range files {
			row := file.rows[face]
			if row != nil && file.isOtherNameOf(at) && !spares(row, file.path) {
				return file
			}
		}
		return nil
	}
	twin, err := h.twinSince(w, now.Add(-scanLasts), at, among)
	if twin != nil && h.gone(twin) {
		// It has moved, or its inode number has passed to this file.
		twin, err = h.twinSince(w, now, at, among)
	}
	if twin == nil {
		return nil, err
	}
	return twin.rows[face], nil
}

func (h *Search) twinSince(w *Waiter, since time.Time, at *tables.Subject, among func([]*deniedFile) *deniedFile) (*deniedFile, error) {
	s, err := h.scanSince(w, h.places.Mounts.Table().Holding(at.Path), since)
	if err != nil {
		return nil, err
	}
	if twin := among(s.denied[at.Stat.Identity]); twin != nil {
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
	folder, _ := host.Split(at.Path)
	beside, err := h.listBeside(w.ctx, folder, at.Folders)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", folder, err)
	}
	return among(beside.denied), nil
}

func (f *deniedFile) isOtherNameOf(at *tables.Subject) bool {
	reused := f.lost && !f.born.IsZero() && !f.born.Equal(at.Stat.Born)
	return f.id == at.Stat.Identity && f.path != at.Path && !reused
}

func (h *Search) gone(f *deniedFile) bool {
	st, err := h.tree.Lstat(f.path)
	return host.Absent(err) || err == nil && st.Identity != f.id
}

// listBeside lists the folder that holds a subject.
func (h *Search) listBeside(ctx context.Context, path string, chain []tables.Identity) (*listing, error) {
	dir, err := h.tree.Folder(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	last, _ := h.beside.Get(path)
	l, err := h.list(dir, h.places.Folder(ctx, path, chain), last)
	if err == nil {
		h.beside.Put(path, l)
	}
	return l, err
}

// scanSince returns a finished scan that started no earlier than since. Only one runs at a time.
func (h *Search) scanSince(w *Waiter, on places.Filesystem, since time.Time) (*scan, error) {
	for {
		s, moved := h.latestScan(on, since)
		if s == nil {
			if err := h.await(w, moved, h.now()); err != nil {
				return nil, err
			}
			continue
		}
		if err := h.await(w, s.done, s.started); err != nil {
			return nil, err
		}
		if !s.started.Before(since) {
			return s, s.err
		}
	}
}

func (h *Search) latest() []*scan {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.scans))
}

// latestScan returns a finished scan that will do, or else the one to wait for.
// One that is about to expire has its successor started, so that steady work does not stop for it.
// If none may start yet, it returns what to wait for instead.
func (h *Search) latestScan(on places.Filesystem, since time.Time) (_ *scan, moved chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.scans[on]
	needed := last == nil || host.Closed(last.done) && last.started.Before(since)
	if needed && h.moves > 0 {
		return nil, h.moved
	}
	if needed || h.moves == 0 && host.Closed(last.done) && last.expiring() {
		next := newScan(h, on)
		next.previous.Store(last)
		h.scans[on], last = next, next
		go next.run()
	}
	if previous := last.previous.Load(); previous != nil && !previous.started.Before(since) {
		return previous, nil
	}
	return last, nil
}

func (s *scan) expiring() bool {
	return s.search.now().Sub(s.started) > max(scanLasts-2*s.took, scanLasts/2)
}
