package rulesrc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/tables"
)

// fakeStore answers with what it held when the read started, after any hold that was then in place.
type fakeStore struct {
	name string

	mu       sync.Mutex
	document Document
	err      error
	writes   int
	hold     func(context.Context) error
	reading  int
}

func newStore(name, text string) *fakeStore {
	s := &fakeStore{name: name}
	s.set(text)
	return s
}

func (s *fakeStore) Name() string { return s.name }

func (s *fakeStore) Read(ctx context.Context) (Document, error) {
	s.mu.Lock()
	document, err, hold := s.document, s.err, s.hold
	s.reading++
	s.mu.Unlock()
	if hold != nil {
		err = hold(ctx)
	}
	s.change(func() { s.reading-- })
	return document, err
}

func (s *fakeStore) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *fakeStore) set(text string) {
	s.change(func() {
		s.writes++
		s.document, s.err = Document{[]byte(text), fmt.Sprint(s.writes)}, nil
	})
}

func (s *fakeStore) fail(err error) { s.change(func() { s.err = err }) }

func (s *fakeStore) holdReads(hold func(context.Context) error) { s.change(func() { s.hold = hold }) }

func (s *fakeStore) readsUnderWay() (n int) {
	s.change(func() { n = s.reading })
	return n
}

// fakePlacer is the real one, with a count of its compiles and a way to delay or fail it.
type fakePlacer struct {
	inner *homeview.Placer

	mu       sync.Mutex
	before   func(context.Context) error
	rows     []tables.Row
	compiles int
}

func (p *fakePlacer) Place(ctx context.Context, rows []tables.Row) (*homeview.Placement, error) {
	p.mu.Lock()
	before := p.before
	if !slices.Equal(rows, p.rows) {
		p.rows, p.compiles = rows, p.compiles+1
	}
	p.mu.Unlock()
	if before != nil {
		if err := before(ctx); err != nil {
			return nil, err
		}
	}
	return p.inner.Place(ctx, rows)
}

func (p *fakePlacer) intercept(before func(context.Context) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = before
}

func (p *fakePlacer) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.compiles
}

// rig is a project under a fake clock, with its rules being watched.
type rig struct {
	*testing.T
	machine machine
	root    string
	placer  *fakePlacer
	rules   *Rules
	stop    func()
	logged  *logtest.Hook
	notices chan Notice
	changes chan struct{}
}

// withRig runs body under a clock that moves only when every goroutine waits.
func withRig(t *testing.T, body func(*rig)) {
	t.Helper()
	top := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			T: t, root: top + "/home/shop", notices: make(chan Notice, 100), changes: make(chan struct{}, 1000),
			machine: machine{etc: top + "/etc", home: top + "/home", configHome: top + "/home/.config"},
		}
		r.put(r.root+"/main.go", "")
		body(r)
	})
}

func (r *rig) open(config Config) error {
	root, err := findProject(r.root)
	if err != nil {
		return err
	}
	var log *logrus.Logger
	log, r.logged = logtest.NewNullLogger()
	log.SetLevel(logrus.DebugLevel)
	config.Log, config.Notify = log, func(n Notice) { r.notices <- n }
	r.placer = &fakePlacer{inner: homeview.NewPlacer(homeview.Config{
		Project: root.canonical, Home: r.machine.home,
		System: homeview.System{Account: func() (string, error) { return r.machine.home, nil }},
	})}
	r.rules, err = open(r.Context(), &config, finder{machine: r.machine, project: root}, r.placer)
	return err
}

func (r *rig) watch(config Config) {
	r.Helper()
	if err := r.open(config); err != nil {
		r.Fatal(err)
	}
	r.rules.OnChange(func() { r.changes <- struct{}{} })
	ctx, cancel := context.WithCancel(r.Context())
	var watching sync.WaitGroup
	watching.Go(func() { r.rules.Watch(ctx) })
	r.stop = func() { cancel(); watching.Wait() }
	r.Cleanup(r.stop)
	r.pass(pollEvery / 2) // The test then acts between two polls, never at one.
}

func (r *rig) watchStores(stores ...Store) {
	r.Helper()
	r.watch(Config{NoDiscover: true, Stores: stores})
}

// hang returns a hold that ignores its context, as a hung filesystem does, and what ends it.
func (r *rig) hang() (hold func(context.Context) error, release func()) {
	released := make(chan struct{})
	end := sync.OnceFunc(func() { close(released) })
	r.Cleanup(end)
	return func(context.Context) error { <-released; return nil }, func() { end(); synctest.Wait() }
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) snapshot() *Snapshot {
	r.Helper()
	snapshot, err := r.rules.Current(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return snapshot
}

// verdict judges a file, whose path is relative to the root unless it is absolute.
func (r *rig) verdict(face tables.Face, path string) string {
	r.Helper()
	if !strings.HasPrefix(path, "/") {
		path = r.root + "/" + path
	}
	switch m := r.snapshot().Placement.Find(r.Context(), path).Match(face, false); {
	case m.Deny != nil:
		return "deny"
	case m.Asks != nil:
		return "ask"
	}
	return "allow"
}

// reads checks that each path has the verdict on the read face.
func (r *rig) reads(want string, paths ...string) {
	r.Helper()
	for _, path := range paths {
		if got := r.verdict(tables.Read, path); got != want {
			r.Errorf("reading %s: %s; want %s", path, got, want)
		}
	}
}

func (r *rig) failing(want bool) {
	r.Helper()
	if got := r.snapshot().Failing; got != want {
		r.Errorf("Failing = %v; want %v; health: %+v", got, want, r.rules.Health())
	}
}

func (r *rig) put(path, text string) {
	r.Helper()
	put(r.T, path, text)
}

// lists writes a rule file. Each rule is put in the list that the last "deny", "ask" or "allow" named.
func lists(words ...string) string {
	permissions, list := map[string][]string{}, "deny"
	for _, word := range words {
		if _, isList := effects[word]; isList {
			list = word
		} else {
			permissions[list] = append(permissions[list], word)
		}
	}
	text, _ := json.MarshalIndent(map[string]any{"permissions": permissions}, "", "  ")
	return string(text)
}
