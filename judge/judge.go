package judge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/tables"
)

// Judge rules on operations. It is safe for concurrent use.
type Judge struct {
	options Options
	started time.Time
	// life ends at Close, and with it the hooks and scans that outlast an operation.
	life context.Context
	end  context.CancelFunc

	epoch         atomic.Pointer[epoch]
	mounts        atomic.Pointer[mountTable]
	readingMounts sync.Mutex
	attaching     sync.Mutex
	looks         chan struct{}

	// lastDenied has what the last scan of each filesystem found, whatever its epoch.
	lastDenied cache[filesystem, map[tables.Identity][]*deniedFile]

	repos         repos
	trackedNotice sync.Once
	untracked     untrackedCache
	user          userSettings
	// orphans has the env files of the indexes that were deleted or replaced, and newborn the data files that were made.
	orphans cache[string, blob]
	newborn cache[string, bool]
	// authored has a digest of what the view last put in each env file that it made.
	authored cache[string, [sha256.Size]byte]
	// openedConfigs has what each git config said when it was last opened for writing.
	openedConfigs cache[string, []byte]
	pointedAt     pointedAt

	screenings screenings
	listeners  listeners

	park    *asks.Park   // nil without a state folder
	desk    *asks.Desk   // nil unless asks can be parked
	waiting atomic.Int32 // opens that wait for a person
}

// New returns a Judge, which the caller must close. It reads nothing of the source.
func New(o Options) (*Judge, error) {
	if err := o.settle(); err != nil {
		return nil, fmt.Errorf("judge: %w", err)
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	j := &Judge{options: o, started: o.Now(), looks: make(chan struct{}, maxLooks)}
	j.screenings.running = make(chan struct{}, maxHooksRunning)
	j.life, j.end = context.WithCancel(context.Background())
	if err := j.start(); err != nil {
		j.end()
		return nil, err
	}
	return j, nil
}

func (j *Judge) start() (err error) {
	// The watch comes first, so that no mount falls between it and the reading.
	stop, err := watchMounts(func() { j.readMounts() })
	if err != nil {
		return err
	}
	context.AfterFunc(j.life, stop)
	if err := j.followRules(); err != nil {
		return err
	}
	if err := j.readMounts().err; err != nil || j.options.StateDir == "" {
		return err
	}
	j.park = asks.NewPark(j.options.StateDir)
	if !j.options.CheckOnly {
		j.desk, err = asks.Open(j.options.StateDir, j.options.Session)
	}
	return err
}

// Close ends this mount's approvals, waits and hooks. It waits only for the hooks to be killed.
// A closed judge refuses everything.
func (j *Judge) Close() error { return j.close((*asks.Desk).Close) }

// Abandon is Close for a mount that failed to start. The approvals that had waited for it wait for the next.
func (j *Judge) Abandon() error { return j.close((*asks.Desk).Abandon) }

func (j *Judge) close(closeDesk func(*asks.Desk) error) error {
	j.end()
	j.listeners.tellSoon()
	j.screenings.drain()
	if j.desk == nil {
		return nil
	}
	return closeDesk(j.desk)
}

// OnChange has changed called whenever rulings that were cached may have become wrong,
// by a change of the rules or otherwise. A mount calls OnChange itself. changed must have dropped them by the time that it returns.
func (j *Judge) OnChange(changed func()) { j.listeners.add(changed) }

// Judge rules on one operation, and reports a refusal or an admission.
func (j *Judge) Judge(ctx context.Context, op *tables.Operation) tables.Ruling {
	d, endTurn := resume(op)
	if endTurn != nil {
		defer endTurn()
	}
	t := trial{judge: j, ctx: ctx, op: op, deferral: d}
	v := t.run()
	if t.deferral.wait != nil {
		return t.deferral.ruling(op)
	}
	if v.record != nil && !op.Quiet {
		j.report(*v.record)
	}
	return v.Ruling
}

func (j *Judge) report(r Record) {
	if j.options.Report != nil {
		j.options.Report(r)
	}
}

// listeners are the callers of OnChange.
type listeners struct {
	mu      sync.Mutex
	all     []func()
	pending atomic.Bool
}

func (l *listeners) add(changed func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, changed)
}

// tell must not be called while an operation is being judged: the kernel may hold a lock that a listener needs.
func (l *listeners) tell() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending.Store(false)
	for _, changed := range l.all {
		changed()
	}
}

func (l *listeners) tellSoon() {
	if !l.pending.Swap(true) {
		go l.tell()
	}
}
