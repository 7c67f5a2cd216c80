package homeview

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/denyfs/denyfs/tables"
)

// accountLookup stands for the account lookup among a machine's faults.
const accountLookup = "account"

var (
	// errHang makes a lookup wait until the machine is mended.
	errHang = errors.New("hang")
	// errSlow makes a lookup take slowLookup.
	errSlow = errors.New("slow")
)

const slowLookup = 1500 * time.Millisecond

// machine is a filesystem and an account in memory, with a project at /p and a home at /users/me.
// Its clock is synctest's, so waiting takes no time.
type machine struct {
	*testing.T
	config    Config
	placer    *Placer
	rows      []tables.Row
	placement *Placement
	remounts  atomic.Int32

	mu      sync.Mutex
	entries map[string]Entry
	account string
	faults  map[string]error
	mended  chan struct{}
	calls   int
	hung    int
}

func onMachine(t *testing.T, body func(*machine)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := &machine{T: t, entries: map[string]Entry{}, faults: map[string]error{}, mended: make(chan struct{})}
		m.config = Config{Project: "/p", Home: "/users/me", System: System{
			Look:    m.look,
			List:    func(string, int) ([]fs.DirEntry, error) { return nil, syscall.EACCES },
			Mounts:  func(string) string { return fmt.Sprint(m.remounts.Load()) },
			Account: func() (string, error) { return m.account, m.suffer(accountLookup) },
		}}
		m.mkdir("/p", "/users/me")
		defer m.mend()
		body(m)
	})
}

func (m *machine) suffer(at string) error {
	m.mu.Lock()
	m.calls++
	fault, mended := m.faults[at], m.mended
	if errors.Is(fault, errHang) {
		m.hung++
	}
	m.mu.Unlock()
	switch {
	case errors.Is(fault, errHang):
		<-mended
	case errors.Is(fault, errSlow):
		select {
		case <-mended:
		case <-time.After(slowLookup):
		}
	default:
		return fault
	}
	return nil
}

func (m *machine) look(at string) (Entry, error) {
	if err := m.suffer(at); err != nil {
		return Entry{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, there := m.entries[at]; there {
		return entry, nil
	}
	return Entry{}, syscall.ENOENT
}

func (m *machine) fail(at string, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults[at] = fault
}

func (m *machine) mend() {
	m.mu.Lock()
	clear(m.faults)
	close(m.mended)
	m.mended = make(chan struct{})
	m.mu.Unlock()
	synctest.Wait()
}

func (m *machine) mkdir(folders ...string) {
	for _, folder := range folders {
		if _, there := m.entries[folder]; !there {
			m.entries[folder] = Entry{Folder: tables.Identity{Dev: 1, Ino: uint64(len(m.entries) + 1)}}
			m.mkdir(path.Dir(folder))
		}
	}
}

func (m *machine) put(at string, entry Entry) {
	m.mkdir(path.Dir(at))
	m.entries[at] = entry
}

func (m *machine) link(at, target string) { m.put(at, Entry{Target: target}) }

func (m *machine) bind(origin, at string) {
	m.mkdir(origin)
	m.put(at, m.entries[origin])
}

func parseAll(t testing.TB, effect tables.Effect, rules ...string) []tables.Row {
	t.Helper()
	var rows []tables.Row
	for _, rule := range rules {
		row, err := tables.Parse(effect, rule, tables.Origin{Source: "test"})
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func builtinRows(t testing.TB) []tables.Row {
	t.Helper()
	rows, err := tables.Builtin(nil)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// place adds deny rows to those that the machine has, places them all, and returns how long that took.
func (m *machine) place(rules ...string) time.Duration {
	m.Helper()
	if m.placer == nil {
		m.placer = NewPlacer(m.config)
	}
	m.rows = append(m.rows, parseAll(m, tables.Deny, rules...)...)
	start := time.Now()
	placement, err := m.placer.Place(m.Context(), m.rows)
	if err != nil {
		m.Fatal(err)
	}
	m.placement = placement
	return time.Since(start)
}

// find does what a judge does for each operation.
func (m *machine) find(at string) Spot {
	return m.placement.Retry(m.Context()).Find(m.Context(), path.Clean(at))
}

// expect takes a trailing slash to mean a folder.
func (m *machine) expect(face tables.Face, denied bool, paths ...string) {
	m.Helper()
	for _, at := range paths {
		spot := m.find(at)
		if got := spot.Match(face, strings.HasSuffix(at, "/")).Deny != nil; got != denied || spot.Unread() != "" {
			m.Errorf("%v of %s: denied %v and unread %q, want denied %v", face, at, got, spot.Unread(), denied)
		}
	}
}

func (m *machine) denied(paths ...string) {
	m.Helper()
	m.expect(tables.Read, true, paths...)
}

func (m *machine) allowed(paths ...string) {
	m.Helper()
	m.expect(tables.Read, false, paths...)
}

func (m *machine) equal(what string, got, want any) {
	m.Helper()
	if got != want {
		m.Errorf("%s: got %v, want %v", what, got, want)
	}
}
