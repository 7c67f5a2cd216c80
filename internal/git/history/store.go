package history

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/tables"
)

const (
	// progressAfter is how long git waits before the person is told why, and progressEvery how often after that.
	progressAfter = time.Second
	progressEvery = 5 * time.Second
	// maxTries bounds the scans in a row that the host's repacking may spoil.
	maxTries = 20
)

var errRetired = errors.New("the view has let go of it")

// A store is one folder of objects, with all that is known of it.
type store struct {
	guard  *Guard
	folder string
	// gitDir is empty for a folder that is only borrowed from, or linked to.
	gitDir   string
	name     string
	identity tables.Identity
	memory   memory

	retired atomic.Bool
	// projectTop, which is set if the project's repository uses the store, and users are not worth remembering.
	projectTop atomic.Pointer[string]
	users      struct {
		sync.Mutex
		gitDirs []string
	}
	// done and total count the objects of the pack being scanned. telling is set while someone reports that.
	done, total atomic.Int64
	telling     atomic.Bool

	// turn is held to use anything below.
	turn   sync.Mutex
	book   *factbook.Book
	reader *objects.Store
	// failure is why the last scan failed. There is no other before retryAt.
	failure error
	retryAt time.Time
	findings
}

// findings is what a store's book comes to under one set of rules. It can all be worked out again.
type findings struct {
	// serial is the view's, or 0 before the first scan.
	serial uint64
	// remembered is how many of the memory's notes count in it.
	remembered int
	// readings is how many of the book's do.
	readings int
	// due says that the book has facts of this view that do not.
	due bool
	// dropped, if set, is closed once the kernel has forgotten the names from before the last change of a mask.
	dropped chan struct{}
	inventory
	verdicts
	// fresh has the objects that the view has written since the last scan, and writer the last caller that did.
	fresh  map[objects.ID]bool
	writer uint32
}

func (g *Guard) newStore(folder string, st *tables.Stat, gitDir string) *store {
	s := &store{guard: g, folder: folder, gitDir: gitDir, name: nameOf(st), identity: st.Identity}
	s.memory.book, s.book, s.reader = g.bookAt(s.name), g.bookAt(s.name+scanSuffix), objects.Open(g.source.Tree, folder)
	s.serve(gitDir)
	return s
}

// serve notes a git folder whose indexes name the store's blobs.
func (s *store) serve(gitDir string) {
	s.users.Lock()
	defer s.users.Unlock()
	if gitDir != "" && !slices.Contains(s.users.gitDirs, gitDir) {
		s.users.gitDirs = append(s.users.gitDirs, gitDir)
	}
}

func (s *store) gitDirs() []string {
	s.users.Lock()
	defer s.users.Unlock()
	return slices.Clip(s.users.gitDirs)
}

func (s *store) madeByView() bool { return s.memory.has(noteMade, "") }

func (s *store) endTurn() {
	if s.retired.Load() {
		s.book.Close()
		s.findings, s.failure = findings{}, errRetired
	}
	s.turn.Unlock()
}

// retire lets go of the book, now or at the end of the present turn.
func (s *store) retire() {
	s.retired.Store(true)
	if s.turn.TryLock() {
		s.endTurn()
	}
}

// inTurn calls answer with the turn held, or returns the wait for that.
func (s *store) inTurn(answer func() Answer) Answer {
	if !s.turn.TryLock() {
		return s.waitFor(func() {
			s.turn.Lock()
			s.endTurn()
		})
	}
	defer s.endTurn()
	return answer()
}

// waitFor returns a wait of which the person is told if it lasts.
func (s *store) waitFor(work func()) Answer {
	return Answer{Fleeting: true, Wait: func() {
		ended := make(chan struct{})
		defer close(ended)
		timer := time.AfterFunc(progressAfter, func() { s.tellProgress(ended) })
		defer timer.Stop()
		work()
	}}
}

func (s *store) tellProgress(ended <-chan struct{}) {
	if s.telling.Swap(true) {
		return
	}
	defer s.telling.Store(false)
	for {
		s.guard.config.Progress(fmt.Sprintf("git is waiting while denyfs looks for denied files in the history at `%s`: %d%% done. "+
			"Later starts read only what is new. `--no-builtin history` turns this off, and leaves their past readable.",
			s.folder, 100*s.done.Load()/max(s.total.Load(), 1)))
		select {
		case <-ended:
			return
		case <-time.After(progressEvery):
		}
	}
}

// scanFirst returns the wait for a scan: of the whole store, or only of what the view has written.
func (s *store) scanFirst(v *View, whole bool) Answer {
	if s.failure != nil && time.Now().Before(s.retryAt) {
		return Answer{Fleeting: true, Refusal: s.unreadable(s.failure)}
	}
	return s.waitFor(func() { s.catchUpInTurn(v, whole) })
}

func (s *store) unreadable(err error) *Refusal {
	return &Refusal{
		Why:       fmt.Sprintf("the objects in `%s` could not be checked for denied files (%v)", s.folder, err),
		Advice:    "A person can mend that on the host, where `git fsck` tells more, or start denyfs with `--no-builtin history`.",
		Unchecked: true,
	}
}

// ready returns what must come before the findings can be used, if anything.
func (s *store) ready(v *View) Answer {
	if s.failure != nil || s.serial < v.serial || s.due || s.remembered != s.memory.count() {
		return s.scanFirst(v, true)
	}
	return Answer{}
}

func (s *store) catchUpInTurn(v *View, whole bool) {
	s.turn.Lock()
	defer s.endTurn()
	began := time.Now()
	for try := range maxTries {
		s.failure = s.catchUp(v, whole || try > 0)
		if errors.Is(s.failure, factbook.ErrRestarted) {
			s.findings = findings{}
		} else if !objects.Moved(s.failure) {
			break
		}
	}
	// A store that fails slowly must not keep a processor busy.
	s.retryAt = time.Now().Add(20*time.Millisecond + 4*time.Since(began))
}

// save writes the book's new facts, or returns what stands in the way.
func (s *store) save(v *View) Answer {
	switch err := s.book.Sync(); {
	case errors.Is(err, factbook.ErrRestarted):
		s.findings = findings{}
		return s.scanFirst(v, true)
	case err != nil:
		return Answer{Refusal: s.unreadable(err)}
	}
	return Answer{}
}
