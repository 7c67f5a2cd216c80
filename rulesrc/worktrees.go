package rulesrc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// worktreesFolder, in the state folder, has a symlink for each worktree that was seen inside another.
	// Its text is the outer one's path, "//", and the way from there. The last name is the format's version.
	worktreesFolder = "worktrees/1"
	// maxWorktreeLooks bounds the threads that a hung disk can hold.
	maxWorktreeLooks = 4
)

// checkout is the work tree that holds a project. Its fields are empty if there is none.
// It goes by the text of git's pointers and follows none: a forged one can only add rows.
type checkout struct {
	top string
	// common is the git folder that the work trees share, and main the one beside it, if the repository is not bare.
	common, main string
}

// findCheckout returns the nearest work tree at or above a canonical folder.
func findCheckout(folder string) checkout {
	top := repos.NearestTop(folder)
	if top == "" || top == "/" {
		return checkout{}
	}
	c := checkout{top: top, common: filepath.Join(top, ".git"), main: top}
	if own, err := repos.Target(c.common, host.Machine.ReadFile); err == nil {
		c.common = filepath.Clean(own)
	}
	if parent := filepath.Dir(c.common); filepath.Base(parent) == "worktrees" {
		c.common, c.main = filepath.Dir(parent), ""
		if main, name := host.Split(c.common); name == ".git" {
			c.main = main
		}
	}
	return c
}

// liesInWorktreeOf reports whether the project is a linked worktree inside the main checkout that key may lead to.
func (p project) liesInWorktreeOf(key string) bool {
	c := p.checkout
	if c.top != p.canonical || c.main == "" || c.main == c.top || !host.Holds(c.main, c.top) {
		return false
	}
	together, err := leadTogether(key, c.main)
	return together || err != nil
}

// isWorktreeOf reports whether the project is a linked worktree of the main checkout that key leads to.
// That checkout must list it: a command can write its own project's .git file, but not another's git folder.
func (p project) isWorktreeOf(key string) bool {
	c := p.checkout
	if c.top != p.canonical || c.main == "" || c.main == c.top {
		return false
	}
	together, _ := leadTogether(key, c.main)
	return together && slices.Contains(c.linked(), c.top)
}

// linked returns the worktrees that the common git folder lists.
func (c checkout) linked() (tops []string) {
	entries, _ := os.ReadDir(filepath.Join(c.common, "worktrees")) // Most repositories have none.
	for _, entry := range entries {
		if dotGit, err := repos.Target(filepath.Join(c.common, "worktrees", entry.Name(), "gitdir"), host.Machine.ReadFile); err == nil {
			tops = append(tops, filepath.Dir(dotGit))
		}
	}
	return tops
}

// worktrees follows the linked worktrees that lie inside a project, or that it lies in.
// One counts for as long as its folder is there, whatever git's files say by then: a command can change those.
type worktrees struct {
	root, mountpoint string
	// memory is worktreesFolder, or "". It is written only if keep is set.
	memory string
	keep   bool
	slots  host.Slots
	// changed wakes the watcher, which closes what it is sent once operations wait for the new rows.
	changed chan chan struct{}
	// current is replaced only by a list that differs, since the rows are then placed again.
	current atomic.Pointer[[]tables.Worktree]

	mu    sync.Mutex
	known map[tables.Worktree]bool // true once it is in memory
}

func newWorktrees(root string, c *Config) *worktrees {
	w := &worktrees{
		root: root, mountpoint: c.Mountpoint, memory: within(host.From(c.Dir, c.StateDir), worktreesFolder), keep: c.KeepWorktrees,
		slots: make(host.Slots, maxWorktreeLooks), changed: make(chan chan struct{}), known: map[tables.Worktree]bool{},
	}
	w.current.Store(new([]tables.Worktree))
	entries, _ := os.ReadDir(w.memory) // Most people have none.
	for _, entry := range entries {
		text, _ := os.Readlink(filepath.Join(w.memory, entry.Name()))
		outer, _, _ := strings.Cut(text, "//")
		if tree := (tables.Worktree{Outer: outer, Inner: filepath.Clean(text)}); w.matters(tree) {
			w.known[tree] = true
		}
	}
	return w
}

func (w *worktrees) matters(tree tables.Worktree) bool {
	nested := tree.Outer != "" && tree.Outer != tree.Inner && host.Holds(tree.Outer, tree.Inner)
	return nested && (host.Holds(w.root, tree.Inner) || host.Holds(tree.Inner, w.root))
}

// listed returns those that git's files name now.
func (w *worktrees) listed() (trees []tables.Worktree) {
	c := findCheckout(w.root)
	if c.top == "" {
		return nil
	}
	for _, inner := range append(c.linked(), c.top) {
		// git in a mounted view writes the paths that it sees.
		if rest, ok := host.Below(w.mountpoint, inner); ok && w.mountpoint != "" {
			inner = filepath.Join(w.root, rest)
		}
		trees = append(trees, tables.Worktree{Outer: c.top, Inner: inner}, tables.Worktree{Outer: c.main, Inner: inner})
	}
	return slices.DeleteFunc(trees, func(tree tables.Worktree) bool { return !w.matters(tree) })
}

// look brings the list up to date. An error says that a later run may miss a worktree.
func (w *worktrees) look() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, tree := range w.listed() {
		if _, known := w.known[tree]; !known {
			w.known[tree] = false
		}
	}
	var all []tables.Worktree
	byPath := func(a, b tables.Worktree) int {
		return cmp.Or(strings.Compare(a.Inner, b.Inner), strings.Compare(a.Outer, b.Outer))
	}
	for _, tree := range slices.SortedFunc(maps.Keys(w.known), byPath) {
		if _, statErr := os.Lstat(tree.Inner); host.Absent(statErr) {
			w.forget(tree)
			continue
		}
		all = append(all, tree)
		err = cmp.Or(err, w.remember(tree))
	}
	if !slices.Equal(all, *w.current.Load()) {
		w.current.Store(&all)
	}
	return err
}

// link returns the name and the text of a worktree's link in memory.
func (w *worktrees) link(tree tables.Worktree) (name, text string) {
	text = tree.Outer + "/" + tree.Inner[len(tree.Outer):]
	return filepath.Join(w.memory, fmt.Sprintf("%x", sha256.Sum256([]byte(text)))), text
}

func (w *worktrees) remember(tree tables.Worktree) error {
	if w.known[tree] || !w.keep || w.memory == "" {
		return nil
	}
	name, text := w.link(tree)
	err := os.MkdirAll(w.memory, 0o700)
	if err == nil {
		err = os.Symlink(text, name)
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("cannot record the worktree %s: %w; make room in the state folder, or set XDG_STATE_HOME", tree.Inner, err)
	}
	w.known[tree] = true
	return nil
}

func (w *worktrees) forget(tree tables.Worktree) {
	if w.known[tree] && w.keep {
		name, _ := w.link(tree)
		_ = os.Remove(name) // One that stays only adds rows.
	}
	delete(w.known, tree)
}

// lookInTime is look, but gives up on a disk that hangs.
func (w *worktrees) lookInTime(ctx context.Context) error {
	_, err := host.Bounded(ctx, w.slots, func() (none struct{}, _ error) { return none, w.look() })
	return err
}

// announce returns once the watcher has the current list, or ctx has ended.
func (w *worktrees) announce(ctx context.Context) error {
	taken := make(chan struct{})
	select {
	case w.changed <- taken:
		<-taken
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// follow finds the worktrees that the host makes and removes.
func (w *worktrees) follow(ctx context.Context) {
	ticks := time.Tick(pollEvery)
	for told := w.current.Load(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		_ = w.look() // What could not be recorded is in force here, and is tried again.
		if now := w.current.Load(); now != told {
			told = now
			_ = w.announce(ctx)
		}
	}
}

// FindWorktrees puts the rows in force in a worktree that git is making, without waiting for the next poll.
// The sources must be followed.
func (r *Rules) FindWorktrees(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	w := r.watcher.worktrees
	if err := w.lookInTime(ctx); err != nil {
		return err
	}
	return w.announce(ctx)
}
