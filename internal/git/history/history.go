package history

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// Config is what a [Guard] needs to know of the view.
type Config struct {
	// Life ends the scans.
	Life    context.Context
	Finder  *repos.Finder
	Project string
	// Folder holds the books. If it is empty, nothing outlasts the process.
	Folder string
	// Confined says that programs can reach nothing but the view.
	Confined bool
	// Arguments returns a caller's command line, or nothing if that cannot be seen.
	Arguments func(pid uint32) []string
	// Progress is told, as a sentence, how far a scan has got that git is waiting for.
	Progress func(sentence string)
	// DropCaches returns once the kernel has forgotten what it was told. It may need any folder's lock.
	DropCaches func()
}

// A Guard has what is known of a view's object stores, whatever the rules.
type Guard struct {
	config Config
	source *host.Source
	views  atomic.Uint64

	mu sync.RWMutex
	// stores are by the path of their folder.
	stores map[string]*store
	// odd has the stores whose path does not give them away.
	odd atomic.Pointer[[]*store]
	// projectStore is the first that the project's repository uses. Nothing is answered until it has been looked for.
	projectOnce  sync.Once
	projectStore *store
	sweepOnce    sync.Once

	// made has the paths in git's folders that the view has made, with the caller that did.
	made cache.Map[string, uint32]
	// madeStores has the folders called objects that it has made.
	madeStores cache.Map[string, bool]
	// sighted has the hidden files that were dealt with, as they then were.
	sighted cache.Map[string, tables.Stat]
	// screened has the outcome for each large file that was to be put in a store.
	screened cache.Map[tables.Stat, *Refusal]
	// placeholders has the key of each blob that was read as one.
	placeholders    sync.Map
	anyPlaceholders atomic.Bool
	// masks has the keys that the masks which programs have read would have as blobs. anyMasks says that a program may have one.
	masks    cache.Map[factbook.Key, bool]
	anyMasks atomic.Bool
	// withheldAt has the hash of each path that a withheld blob has had, in any store.
	withheldAt  sync.Map
	anyWithheld atomic.Bool
	// checking has each strict fetch that has opened one, and whether it is storedNothing or storedMore since.
	checking sync.Map
	picks    picks
}

// New reads nothing yet.
func New(c Config) *Guard {
	return &Guard{config: c, source: c.Finder.Source, stores: map[string]*store{}}
}

func (g *Guard) notePathsOfWithheld(facts []factbook.Fact) {
	g.anyWithheld.Store(true)
	for _, f := range facts {
		if namesBlob(f) {
			g.withheldAt.LoadOrStore(pathOf(f), true)
		}
	}
}

// HasWithheld reports whether any store that has been scanned has withheld a blob.
func (g *Guard) HasWithheld() bool { return g.anyWithheld.Load() }

// HasWithheldAt reports whether a file's path ends in one that a withheld blob has had.
func (g *Guard) HasWithheldAt(file string) bool {
	for file != "" {
		_, file, _ = strings.Cut(file, "/")
		if _, had := g.withheldAt.Load(hashOf(file)); had {
			return true
		}
	}
	return false
}

// Rules is what the judge says of the files in a work tree.
type Rules struct {
	Places *places.Map
	// Readable reports whether any program in the view could read the file's own bytes. It is called only in a Wait.
	Readable func(*tables.Subject) bool
	// HiddenUntracked reports whether the view hides or masks the file, and git does not track it. It may not block.
	HiddenUntracked func(*tables.Subject) bool
}

// A View is what is shown of git's folders under one set of rules.
type View struct {
	*Guard
	rules Rules
	// serial is higher for later rules.
	serial uint64
}

// Under returns the view for a new set of rules.
func (g *Guard) Under(rules Rules) *View { return &View{g, rules, g.views.Add(1)} }

// Withholds reports whether a work tree's repository has a blob and shows it as a placeholder, or else returns a wait for that answer.
func (v *View) Withholds(top string, id objects.ID) (withheld bool, wait func()) {
	s, _ := v.repositoryAt(top)
	if s == nil {
		return false, nil
	}
	for _, store := range append(v.lendersOf(s), s) {
		a := store.inTurn(func() Answer {
			withheld = withheld || store.withheld[keyOf(id)]
			return store.ready(v)
		})
		if a.Wait != nil {
			return false, a.Wait
		}
	}
	return withheld, nil
}

// Begin scans the project's repository, so that git need not wait for that. It returns when it is done.
func (v *View) Begin() {
	if s := v.project(); s != nil && v.config.Finder.Serves(s.folder) {
		s.catchUpInTurn(v, true)
	}
}

// An Answer is what history has to say of an operation that the rules allow. The zero Answer has no objection.
type Answer struct {
	// Wait must be called, with no lock of the filesystem held, before the operation is judged afresh.
	Wait    func()
	Refusal *Refusal
	// The next four are as in a [tables.Ruling].
	Substitute *tables.Substitute
	Fleeting   bool
	Extra      []string
	Steady     bool
	// Entry, if set, answers for each entry of a listing.
	Entry func(*tables.Subject) Answer
	// Prepare, if set, is called once the rules have allowed the operation. An error is the operation's.
	Prepare func() error
	// Done, if set, is called once the operation has succeeded.
	Done func()
	// Later, if set, waits for the caller to end. It returns why that has failed, if history is the cause.
	Later func() *Refusal
}

// A Refusal says why an operation may not go ahead. One with no Why is what git takes in its stride, and is not reported.
type Refusal struct {
	Why, Advice string
	// Unchecked says that something could not be read.
	Unchecked bool
	// Err, if set, is what the program gets in place of EACCES.
	Err error
}

func (a *Answer) stops() bool { return a.Wait != nil || a.Refusal != nil }

// Ask answers for one operation. One outside git's folders costs a look at its path.
func (v *View) Ask(op *tables.Operation) Answer {
	v.project()
	if op.Op == tables.OpWrite || op.Op == tables.OpFtruncate {
		return Answer{} // The open was judged.
	}
	if v.continuesPastConflict(op) {
		return Answer{Refusal: dropsACommit}
	}
	at := v.locate(&op.Subject, op.PID)
	if op.Face() == tables.Read {
		return v.read(op, at)
	}
	v.meetBeforeChange(&op.Subject)
	if !op.Relocates() {
		return v.change(op, at)
	}
	v.meetBeforeChange(&op.To)
	a := v.move(op, at, v.locate(&op.To, op.PID))
	v.followPicks(op, a)
	return a
}

// Close lets go of the books, once Life has ended. It does not wait for a scan to notice that.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.stores {
		s.retire()
	}
}
