// Package gitview works out what a view shows of a repository, so that git neither misses nor misreads a denied file.
//
// It answers the judge, and refuses nothing by itself. Each thing that git is shown in place of the disk's has a file:
// standins.go, racy.go, untracked.go and owners.go. What outlives a change of rules is in a [Store], and the rest in a [View].
// Only racy_disk.go changes the disk, and only times.
package gitview

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/ledger"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// Config is what a [Store] needs to know of the view.
type Config struct {
	Finder *repos.Finder
	Env    host.Env
	Now    func() time.Time
	// ReadOnly forbids moving a time on the disk.
	ReadOnly bool
	// SoleOwner says that every file is shown as this process's user's.
	SoleOwner bool
	// Ledger tells the host's entries from a view's. If it is nil, none counts as the host's.
	Ledger *ledger.Ledger
	// DropCaches returns once the kernel has forgotten the attributes that it was given. It is called only in a [Wait].
	DropCaches func()
	// HasNoToken reports whether a row of the tokens group finds nothing to take out of a file.
	HasNoToken func(*tables.Row, *tables.Subject) bool
}

// A Store has what is known of a view's repositories, whatever the rules.
type Store struct {
	config   Config
	source   *host.Source
	settings repos.Settings
	known    registry
	// pads says that git uses its untracked cache, and padsAnnounced that no sizes are cached from before that.
	pads, padsAnnounced atomic.Bool
	// unstaged has the last entry with attributes that a hidden file has lost through the view.
	unstaged cache.Map[string, gitfiles.Entry]
	// orphans has the env files of the indexes that were deleted or replaced.
	orphans  cache.Map[string, gitfiles.Entry]
	authored cache.Map[authoredFile, []digest]
}

// NewStore reads nothing yet.
func NewStore(c Config) *Store {
	source := c.Finder.Source
	return &Store{config: c, source: source, settings: repos.Settings{Source: source, Env: c.Env, Now: c.Now}}
}

// A View is what git is shown under one set of rules.
type View struct {
	*Store
	places *places.Map
	// padding is what a folder's size gains, for git's untracked cache.
	padding int64
}

// Under returns the view for a new set of rules.
func (s *Store) Under(m *places.Map) *View {
	return &View{Store: s, places: m, padding: 1 + rand.Int64N(maxPadding)}
}

// A Wait is work that must be done, with no lock of the filesystem held, before an operation is judged afresh.
type Wait func()

// MayChange reports whether a program in the view could change the file at a place.
type MayChange func(places.Place, *tables.Stat) bool
