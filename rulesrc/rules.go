package rulesrc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// readyWithin is how long operations wait for newer rows to compile.
const readyWithin = 30 * time.Second

// ErrNotReady is wrapped by the error of [Rules.Current] when the newest rows have no tables.
var ErrNotReady = errors.New("the rules are not ready")

// Snapshot is all that one operation is judged against. It never changes.
type Snapshot struct {
	Placement *homeview.Placement
	// Failing says that a source cannot be read, so that it may hold rows which are not in force.
	Failing bool
	LeftOut []LeftOut
	// ShowsHistory says that the history group is off.
	ShowsHistory bool
}

// Rules are the rules of one project. They hold no resource unless they are followed, and are safe for concurrent use.
type Rules struct {
	session   string
	watcher   *watcher
	homes     homeview.Config
	following following
	current   atomic.Pointer[published]
	health    atomic.Pointer[[]SourceHealth]

	secretVariables []string
	showsHistory    bool

	listeners host.Listeners
}

// published is a snapshot, or the error of a compile, or a wait for one of the two.
type published struct {
	snapshot *Snapshot
	err      error
	replaced chan struct{} // of a wait: closed when it is over
	deadline time.Time     // of a wait
}

// placer is a *homeview.Placer.
type placer interface {
	Place(context.Context, []tables.Row) (*homeview.Placement, error)
}

// Open reads every source once and compiles the rows. There is nothing to fall back on yet,
// so a source that cannot be read is an error, which names its file and line.
func Open(ctx context.Context, config Config) (*Rules, error) {
	env := host.Env(config.Env).OrOwn()
	config.Env = env
	root, err := findProject(host.From(config.Dir, config.Root))
	if err != nil {
		return nil, err
	}
	absolute := func(path string) (string, error) { return filepath.Abs(host.From(config.Dir, path)) }
	folders, err := homeview.ConfigFolders(config.ConfigDirs, env.Get, absolute)
	if err != nil {
		return nil, err
	}
	if config.Mountpoint, err = host.Canonical(host.From(config.Dir, config.Mountpoint)); err != nil {
		return nil, fmt.Errorf("the mount point cannot be used: %w", err)
	}
	homes := homeview.Config{Project: root.canonical, Source: root.canonical, Mountpoint: config.Mountpoint, Home: env.Get("HOME"), ConfigFolders: folders}
	r, err := open(ctx, &config, finder{machine: machineOf(env, config.Dir), project: root}, homeview.NewPlacer(homes))
	if err != nil {
		return nil, err
	}
	r.homes = homes
	return r, nil
}

func open(ctx context.Context, config *Config, found finder, placer placer) (*Rules, error) {
	r := &Rules{session: cmp.Or(config.Session, DefaultSession(found.project.canonical)), showsHistory: tables.IsOff(tables.GroupHistory, config.NoBuiltin)}
	if err := checkSession(r.session); err != nil {
		return nil, err
	}
	fixed, err := config.fixed()
	if err != nil {
		return nil, err
	}
	if err := found.findAll(config, r.session); err != nil {
		return nil, err
	}
	for _, s := range found.sources {
		if s.place != "" {
			fixed.addFixed(tables.Literal(tables.Deny, tables.Write, s.place, alwaysOn, "denyfs reads rules from there"))
		}
	}
	log := cmp.Or[logrus.FieldLogger](config.Log, &logrus.Logger{Level: logrus.PanicLevel})
	r.watcher = &watcher{
		rules: r, fixed: fixed, sources: found.sources, answers: make(chan *read, len(found.sources)),
		compiler:  &compiler{rules: r, placer: placer, log: log, results: make(chan *placing)},
		worktrees: newWorktrees(found.project.canonical, config), notify: config.Notify, notified: map[string]bool{}, log: log,
	}
	if err := r.watcher.start(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// Current returns the newest snapshot. While newer rows compile it waits, until they have had 30 s.
// It returns the same pointer for as long as nothing has changed.
func (r *Rules) Current(ctx context.Context) (*Snapshot, error) {
	for {
		p := r.current.Load()
		if p.replaced == nil {
			return p.snapshot, p.err
		}
		select {
		case <-p.replaced:
		case <-time.After(time.Until(p.deadline)):
			return nil, fmt.Errorf("%w: they have not compiled in 30 s", ErrNotReady)
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrNotReady, ctx.Err())
		}
	}
}

// OnChange has f called whenever an earlier answer of Current may have gone out of date.
// Calls are made one at a time, and changes that come during one are told in the next.
func (r *Rules) OnChange(f func()) { r.listeners.Add(f) }

// Session returns the session's name, which is safe as a file name.
func (r *Rules) Session() string { return r.session }

// SecretVariables returns the variables that an agent's settings, as they were at the start, keep from its commands.
func (r *Rules) SecretVariables() []string { return slices.Clone(r.secretVariables) }

// Health returns the state of every source in order, the absent ones too.
func (r *Rules) Health() []SourceHealth { return slices.Clone(*r.health.Load()) }

func (r *Rules) publish(next *published) {
	if last := r.current.Swap(next); last != nil && last.replaced != nil {
		close(last.replaced)
	}
}
