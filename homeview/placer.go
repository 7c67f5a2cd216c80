package homeview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// passPatience bounds one pass over the heads, however many of them are slow.
const passPatience = 5 * time.Second

// Config says where rows are to be placed.
type Config struct {
	// Project is the project root: absolute and canonical.
	Project string
	// Mountpoint, if set, is the canonical path where this process shows Project. It is never
	// looked into, and counts as a link to Project, so a head that leads there guards the source.
	Mountpoint string
	// Source is the canonical folder that Mountpoint shows, if that is not Project.
	Source string
	// Home is the declared home. One that is empty or relative counts as none.
	Home string
	// ConfigFolders gives further places for the rows under a folder of a home, by that folder's path in it.
	ConfigFolders map[string][]string
	System        System
}

// ConfigFolders returns the configuration folders that --config-dir and the environment name, made absolute by abs.
func ConfigFolders(configDirs []string, getenv func(string) string, abs func(string) (string, error)) (map[string][]string, error) {
	named := map[string][]string{
		".sema":        configDirs,
		".claude":      {getenv("CLAUDE_CONFIG_DIR")},
		".codex":       {getenv("CODEX_HOME")},
		".cargo":       {getenv("CARGO_HOME")},
		".config":      {getenv("XDG_CONFIG_HOME")},
		".cache":       {getenv("XDG_CACHE_HOME")},
		".local/share": {getenv("XDG_DATA_HOME")},
		".local/state": {getenv("XDG_STATE_HOME")},
	}
	folders := map[string][]string{}
	for name, given := range named {
		for _, folder := range given {
			if folder == "" {
				continue
			}
			absolute, err := abs(folder)
			if err != nil {
				return nil, err
			}
			folders[name] = append(folders[name], absolute)
		}
	}
	return folders, nil
}

// Placer makes placements, and remembers what it has learned between them. It is safe for concurrent use.
type Placer struct {
	config   Config
	disk     disk
	declared atomic.Pointer[chain] // only ever a complete one
	// turn is held while placing. It is a channel so that a context can end the wait for it.
	turn    chan struct{}
	learned learned
}

// learned is the outcome of each stage of the last placing.
type learned struct {
	rows            []tables.Row
	patterns        [][]tables.Pattern
	homes           homes
	layout          *layout
	main, auxiliary destinations
	placement       *Placement
}

// NewPlacer returns a Placer. It looks nothing up yet.
func NewPlacer(config Config) *Placer {
	config.Home = cleanHome(config.Home)
	p := &Placer{config: config, disk: disk{System: config.System.withDefaults(), mountpoint: config.Mountpoint, source: cmp.Or(config.Source, config.Project)}, turn: make(chan struct{}, 1)}
	p.disk.looks.mounts = p.disk.Mounts
	p.learned.homes = homes{declared: new(chain), auxiliary: new(chain)}
	return p
}

// Place places rows as the disk now stands. If neither the rows nor anything that they
// stand on has changed, it returns the Placement that it returned last, and compiles nothing.
// It fails only if ctx ends or the rows are past a limit, and then nothing changes.
func (p *Placer) Place(ctx context.Context, rows []tables.Row) (*Placement, error) {
	return p.takeTurn(ctx, p.declaredChain(ctx), func() []tables.Row { return rows })
}

func (p *Placer) declaredChain(ctx context.Context) *chain {
	if remembered := p.declared.Load(); remembered != nil {
		return remembered
	}
	read := p.disk.readChain(ctx, p.config.Home, host.Patience)
	if read.complete() {
		p.declared.CompareAndSwap(nil, read)
	}
	return read
}

func (p *Placer) takeTurn(ctx context.Context, declared *chain, rows func() []tables.Row) (*Placement, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	next := p.learned
	next.homes.declared = cmp.Or(p.declared.Load(), declared)
	err := p.advance(ctx, &next, rows())
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	p.learned = next
	return next.placement, nil
}

// advance brings next up to date, redoing each stage only if something that it stands on has changed.
func (p *Placer) advance(ctx context.Context, next *learned, rows []tables.Row) (err error) {
	last := &p.learned
	newRows := last.layout == nil || !slices.Equal(rows, last.rows)
	if newRows {
		next.rows = slices.Clone(rows)
		if next.patterns, err = tables.Expand(next.rows); err != nil {
			return err
		}
	}
	began := time.Now()
	next.homes = p.disk.learnAuxiliary(ctx, next.homes)
	left := auxiliaryPatience - time.Since(began)
	if newRows || !next.homes.equal(last.homes) {
		if next.layout, err = p.config.layOut(next.rows, next.patterns, next.homes); err != nil {
			return err
		}
	}
	auxiliary := p.followHeads(ctx, left, next.layout.auxiliaryHeads, last.auxiliary)
	main := p.followHeads(ctx, passPatience, next.layout.heads, last.main)
	next.main, next.auxiliary = main.now, auxiliary.now
	whole := main.whole && auxiliary.whole && next.homes.whole()
	if next.layout == last.layout && whole == last.placement.whole &&
		maps.EqualFunc(next.main, last.main, destination.equal) && maps.EqualFunc(next.auxiliary, last.auxiliary, destination.equal) {
		return nil
	}
	next.placement, err = p.compile(next, whole)
	return err
}

func (p *Placer) followHeads(ctx context.Context, limit time.Duration, heads headTree, before destinations) *headPass {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	pass := &headPass{disk: &p.disk, before: before, casesBefore: before.otherCases(), now: destinations{}, whole: true}
	pass.descend(ctx, heads["/"], "/", "/")
	return pass
}

func (p *Placer) compile(next *learned, whole bool) (*Placement, error) {
	arranged, err := next.layout.arrange(next.main, next.auxiliary)
	if err != nil {
		return nil, err
	}
	placement := &Placement{placer: p, rows: next.rows, homes: next.homes, whole: whole, arrangement: arranged}
	if last := p.learned.placement; last != nil && slices.Equal(arranged.placed, last.placed) {
		placement.tables = last.tables
	} else if placement.tables, err = tables.Compile(p.config.Project, arranged.placed); err != nil {
		return nil, err
	}
	placement.views = newViews(&p.disk, placement.tables, p.config.Project, arranged.folders, next.homes.declared.levels, next.homes.auxiliary.levels)
	return placement, nil
}
