package judge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/internal/git/history"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/ledger"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/tables"
)

// maxLooks bounds the threads that a hung disk can hold.
const maxLooks = 32

// Judge rules on operations. It is safe for concurrent use.
type Judge struct {
	options Options
	started time.Time
	// life ends at Close, and with it the hooks and scans that outlast an operation.
	life context.Context
	end  context.CancelFunc

	source   *host.Source
	layout   *places.Layout
	repos    *repos.Finder
	git      *gitview.Store
	history  *history.Guard
	findings twins.Findings
	epoch    atomic.Pointer[epoch]
	// guessedFor is the placement at the last call of NewlyHidden.
	guessedFor atomic.Pointer[homeview.Placement]

	attaching     sync.Mutex
	trackedNotice sync.Once
	// newborn has the data files that were made.
	newborn cache.Map[string, bool]
	// openedConfigs has what each git config said when it was last opened for writing.
	openedConfigs cache.Map[string, []byte]
	pointedAt     pointedAt
	// tokenFiles has whether there is nothing to take out of each.
	tokenFiles cache.Map[tokenFile, bool]

	held *held.Store // nil without a state folder
	// heldShown is the state of other views' held changes with which the kernel's cache agrees.
	heldShown     atomic.Int64
	followingHeld sync.Mutex
	keptHeld      keptChanges
	// gits has, for each thread that has opened a HEAD, nil unless it may be git.
	gits      cache.Map[uint32, *gitCaller]
	displaced displacedFiles
	resolved  cache.Map[uint32, resolvedSides]

	// loginPrograms has those that the host has put in the shared login.
	loginPrograms cache.Map[string, bool]

	placeholders placeholders
	addedNames   map[string][]string

	screenings screenings
	listeners  host.Listeners

	park    *asks.Park   // nil without a state folder
	desk    *asks.Desk   // nil unless asks can be parked
	waiting atomic.Int32 // opens that wait for a person
}

// New returns a Judge, which the caller must close. It opens the source, and reads nothing in it yet.
func New(o Options) (*Judge, error) {
	if err := o.settle(); err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	tree, err := host.OpenTree(o.Source)
	if err != nil {
		return nil, fmt.Errorf("judge: the source %q cannot be opened: %w", o.Source, err)
	}
	j := &Judge{options: o, started: o.Now(), addedNames: addedNames(o.Added)}
	j.source = &host.Source{Tree: tree, Path: o.Source, Mountpoint: o.Mountpoint, Slots: make(host.Slots, maxLooks)}
	j.layout = &places.Layout{Source: o.Source, Project: o.Project, Scope: j.scope, Mounts: &places.Mounts{Source: o.Source, BindsChanged: j.endEpoch}}
	if o.StateDir != "" {
		j.layout.Stores, _ = host.Canonical(dirs.Projects(o.StateDir)) // One that cannot be found is searched like the rest.
	}
	j.repos = &repos.Finder{Source: j.source, Serves: j.layout.Serves, Started: j.started}
	j.git = gitview.NewStore(gitview.Config{
		Finder: j.repos, Env: o.Env, Now: o.Now, ReadOnly: o.ReadOnly, SoleOwner: o.Scope != nil, DropCaches: j.listeners.Tell,
		HasNoToken: j.hasNoToken,
		Ledger:     ledger.In(o.StateDir),
	})
	j.screenings.running = make(chan struct{}, maxHooksRunning)
	j.placeholders.byPath = map[string]*tables.Substitute{}
	j.pointedAt.tops = map[string]*tables.Row{}
	j.keptHeld.kept = map[*held.Change]keptChange{}
	j.life, j.end = context.WithCancel(context.Background())
	j.history = j.newHistory()
	if err := j.start(); err != nil {
		j.end()
		return nil, errors.Join(err, tree.Close())
	}
	return j, nil
}

func (j *Judge) scope(path string) tables.Scope {
	if j.options.Scope == nil {
		return tables.Scope{Shown: true, Writable: true}
	}
	return j.options.Scope(path)
}

func (j *Judge) start() (err error) {
	// The watch comes first, so that no mount falls between it and the reading.
	stop, err := host.WatchMounts(func(host.MountTable, error) { j.layout.Mounts.Read() })
	if err != nil {
		return err
	}
	context.AfterFunc(j.life, stop)
	if err := j.followRules(); err != nil {
		return err
	}
	if table := j.layout.Mounts.Read(); table.Err != nil || j.options.StateDir == "" {
		return table.Err
	}
	j.park = asks.NewPark(j.options.StateDir)
	if j.options.CheckOnly {
		return nil
	}
	if err := j.openHeld(); err != nil {
		return err
	}
	j.desk, err = asks.Open(j.options.StateDir, j.options.Session)
	return err
}

// Close ends this mount's approvals, waits and hooks. It waits only for the hooks to be killed.
// A closed judge refuses everything.
func (j *Judge) Close() error { return j.close((*asks.Desk).Close) }

// Abandon is Close for a mount that failed to start. The approvals that had waited for it wait for the next.
func (j *Judge) Abandon() error { return j.close((*asks.Desk).Abandon) }

func (j *Judge) close(closeDesk func(*asks.Desk) error) error {
	j.end()
	j.listeners.TellSoon()
	j.screenings.drain()
	_ = j.source.Close() // Nothing was written through it.
	if j.desk == nil {
		return nil
	}
	return closeDesk(j.desk)
}

// OnChange has changed called whenever rulings that were cached may have become wrong,
// by a change of the rules or otherwise. A mount calls OnChange itself. changed must have dropped them by the time that it returns.
func (j *Judge) OnChange(changed func()) { j.listeners.Add(changed) }

// Judge rules on one operation, and reports a refusal or an admission.
func (j *Judge) Judge(ctx context.Context, op *tables.Operation) tables.Ruling {
	waiter, endTurn := twins.Resume(ctx, op)
	if endTurn != nil {
		defer endTurn()
	}
	t := trial{judge: j, ctx: ctx, op: op, waiter: waiter}
	v := t.run()
	t.showAdded(&v)
	if t.waiter.Pending() {
		return t.waiter.Ruling(op)
	}
	if v.record != nil && !op.Quiet {
		v.record.Absent = t.readsNothing(v.record)
		j.report(*v.record)
	}
	v.CatchUp = op.Enters && j.processes().Program(op.PID) == "git"
	return v.Ruling
}

func (j *Judge) report(r Record) {
	if j.options.Report == nil {
		return
	}
	// An absent name is not spared this, or the time of the answer would tell of it.
	if r.PID != 0 {
		r.Program = j.processes().Process(r.PID)
	}
	j.options.Report(r)
}
