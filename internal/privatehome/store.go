// Package privatehome keeps what a project's runs write in the home.
//
// It lies in the project's folder, as "home/1", whose last name is the format's version:
//
//	files/      a plain mirror of the home
//	elsewhere/  the same, from the root, for what is lent or private outside the home
//	databases/  SQLite files, which the sandbox has natively and files/ links to
//	claims/     for each lent name that was changed or deleted, the state of the host's file at that time
//	aside/      what gave way to the host's version
//	temp/       files that are not whole yet
//	login       the login that the host's and the private state file last agreed on
//
// A command can put anything in the first three, so they are reached with no link followed. It cannot reach the rest.
// Each run holds a shared lock on "home", and each change to the bookkeeping an exclusive one on "home/1".
package privatehome

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/scratch"
)

const (
	homeFolder    = "home"
	version       = "1"
	removedPrefix = "removed-"

	filesFolder     = "files"
	elsewhereFolder = "elsewhere"
	databasesFolder = "databases"
	claimsFolder    = "claims"
	asideFolder     = "aside"
	tempFolder      = "temp"
)

// ErrInUse is why a private home cannot be reset.
var ErrInUse = errors.New("a run is using it")

// Store is a private home that a run has open. It is safe for concurrent use.
// Its methods take the host's canonical paths.
type Store struct {
	path   string
	home   string
	tell   func(sentence string)
	inUse  *os.File
	sought sync.Map // of paths

	stateFile StateFile // its Path is empty if there is none
	begun     sync.Once
	following sync.WaitGroup
	closed    chan struct{}
}

// Path returns the mirror of the home in a project's folder. It creates nothing.
func Path(projectDir string) string {
	return filepath.Join(projectDir, homeFolder, version, filesFolder)
}

// Open makes or opens the private home in a project's canonical folder. It mirrors the canonical folder home.
// tell is given what the person should know, with names escaped.
func Open(projectDir, home string, tell func(sentence string)) (*Store, error) {
	inUse, err := lockHome(projectDir, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	s := &Store{path: filepath.Join(inUse.Name(), version), home: home, tell: tell, inUse: inUse, closed: make(chan struct{})}
	for _, folder := range []string{filesFolder, elsewhereFolder, databasesFolder, claimsFolder, tempFolder} {
		if err := os.MkdirAll(s.own(folder), 0o700); err != nil {
			return nil, errors.Join(err, inUse.Close())
		}
	}
	_ = dirs.Locked(s.path, time.Time{}, s.sweepTemp) // Another run that holds the lock may be using temp. The next one tries again.
	return s, nil
}

// Close carries a last login to the host, and lets the private home be reset.
func (s *Store) Close() {
	s.begun.Do(func() {})
	close(s.closed)
	s.following.Wait()
	_ = s.inUse.Close() // It is only a lock.
}

// Reset empties the private home in a project's folder. It follows no link.
func Reset(projectDir string) error {
	lock, err := lockHome(projectDir, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrInUse
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	// It goes in one step, or a reset that is cut short would leave claims without their files.
	err = os.Rename(filepath.Join(lock.Name(), version), filepath.Join(lock.Name(), removedPrefix+rand.Text()))
	if err != nil && !host.Absent(err) {
		return err
	}
	names, err := list(lock.Name())
	for _, name := range names {
		if strings.HasPrefix(name, removedPrefix) {
			err = errors.Join(err, scratch.RemoveTree(filepath.Join(lock.Name(), name)))
		}
	}
	return errors.Join(err, os.MkdirAll(Path(projectDir), 0o700))
}

func lockHome(projectDir string, how int) (*os.File, error) {
	path := filepath.Join(projectDir, homeFolder)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	return dirs.Flock(path, how)
}

// locked makes a change to the bookkeeping while no other thread or run does.
func (s *Store) locked(change func() error) error {
	const patience = 30 * time.Second // The holder may be copying a browser.
	return dirs.Locked(s.path, time.Now().Add(patience), change)
}

// sweepTemp removes what a killed run left. The store is locked.
func (s *Store) sweepTemp() error {
	entries, err := os.ReadDir(s.own(tempFolder))
	for _, entry := range entries {
		err = errors.Join(err, os.Remove(s.own(tempFolder, entry.Name())))
	}
	return err
}

func (s *Store) own(names ...string) string { return filepath.Join(slices.Insert(names, 0, s.path)...) }

// Holds reports whether a path of the machine lies in the store.
func (s *Store) Holds(stored string) bool { return host.Holds(s.path, stored) }

// Mirror returns where the store keeps its own version of a path.
func (s *Store) Mirror(path string) string {
	top, rest := s.split(path)
	return filepath.Join(top, rest)
}

// split returns the folder of the store that mirrors a path, and the rest of the way.
func (s *Store) split(path string) (top, rest string) {
	if rest, inHome := host.Below(cmp.Or(s.home, s.path), path); inHome {
		return s.path + "/" + filesFolder, rest
	}
	return s.path + "/" + elsewhereFolder, path[1:]
}
