package judge

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Under a name that no rule guards, only git's first write tells that a file is to be a placeholder.
// By then git has removed the old file, so that is kept open, to be put back.

const (
	// git apply and a parallel checkout remove all their files first. The last maxRecent are kept,
	// and up to maxDisplaced with those at paths that a withheld blob has had. Each takes a descriptor.
	maxRecent, maxDisplaced = 32, 128
	// keptForUnseen is how long they are kept for a git that cannot be seen.
	keptForUnseen = 5 * time.Second
)

// A displaced file is one that git has removed, and has not yet written again.
type displaced struct {
	path string
	pid  uint32
	// expires is zero if its git can be seen to end.
	expires time.Time
	stat    tables.Stat
	content io.ReadCloser
	// change is set if the file was behind already, so that the index no longer speaks of it.
	change *held.Change
	// likely says that it has outlasted the recent ones for its path.
	likely bool
}

type displacedFiles struct {
	mu sync.Mutex
	// all has the oldest first.
	all []*displaced
}

// add makes room by letting go of an old file, unless a placeholder is likely at its path.
func (d *displacedFiles) add(file *displaced, isLikely func(path string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.all = append(d.all, file)
	last := len(d.all) - 1 - maxRecent
	if last < 0 || d.all[last].likely {
		return
	}
	if len(d.all) <= maxDisplaced && isLikely(d.all[last].path) {
		d.all[last].likely = true
		return
	}
	d.all[last].close()
	d.all = slices.Delete(d.all, last, last+1)
}

// take returns the file that was last removed at a path, or nil. The caller closes it.
func (d *displacedFiles) take(path string) *displaced {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, file := range slices.Backward(d.all) {
		if file.path == path {
			d.all = slices.Delete(d.all, i, i+1)
			return file
		}
	}
	return nil
}

func (d *displacedFiles) drop(unwanted func(*displaced) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.all = slices.DeleteFunc(d.all, func(file *displaced) bool {
		if !unwanted(file) {
			return false
		}
		file.close()
		return true
	})
}

func (file *displaced) close() {
	if file != nil {
		_ = file.content.Close() // It was only read.
	}
}

// dropAbandoned lets go of the files of a git that has ended without writing an index.
func (j *Judge) dropAbandoned() {
	j.displaced.drop(func(file *displaced) bool {
		return time.Now().After(file.expires) && j.processes().Program(file.pid) == ""
	})
}

// watchForPlaceholder is for an allowed operation.
func (t *trial) watchForPlaceholder(v *verdict) {
	j, op := t.judge, t.op
	if t.replacesIndex() {
		j.displaced.drop(func(file *displaced) bool { return file.pid == op.PID })
	}
	if !t.isCheckoutStep() {
		return
	}
	git, _ := j.gits.Get(op.PID)
	// A patch can bring a placeholder before any store has been scanned.
	if git == nil || strings.Contains(op.Path, "/.git/") || !j.history.HasWithheld() && git.command() != "apply" {
		return
	}
	switch op.Op {
	case tables.OpUnlink:
		t.displace(git)
	case tables.OpRmdir: // On NFS, a file that is open keeps its folder from being removed. Only apply makes that again.
		j.displaced.drop(func(file *displaced) bool {
			return host.Holds(op.Path, file.path) && git.command() != "apply"
		})
	case tables.OpCreate:
		creation := &tables.Operation{Op: op.Op, Subject: tables.Subject{Path: op.Path}, Flags: op.Flags, PID: op.PID}
		later := trial{judge: j, ctx: t.ctx, op: creation, snapshot: t.snapshot, epoch: t.epoch}
		v.Intercept = later.interceptPlaceholder
	}
}

// displace keeps the file that git is about to remove. One that cannot be read could not be put back.
func (t *trial) displace(git *gitCaller) {
	j, op := t.judge, t.op
	content, err := j.source.Reader(j.source.Subject(op.Path, op.Stat))
	if err != nil {
		return
	}
	file := &displaced{path: op.Path, pid: op.PID, stat: *op.Stat, content: content, change: j.held.At(op.Path)}
	if !git.seen {
		file.expires = time.Now().Add(keptForUnseen)
	}
	j.displaced.add(file, j.history.HasWithheldAt)
}

// interceptPlaceholder takes the empty file that git has made back out of the source, and returns what git is to note of it.
func (t *trial) interceptPlaceholder(content []byte, file func() (*tables.Stat, error)) (*tables.Stat, error) {
	if !t.writesPlaceholder(content) {
		t.judge.displaced.take(t.op.Path).close()
		return nil, nil
	}
	made, err := file()
	if err == nil {
		err = t.judge.source.Withdraw(t.op.Path, made)
	}
	if err != nil {
		return nil, err
	}
	c, err := t.holdOverDisplaced()
	if err != nil {
		return nil, err
	}
	if err := c.Write(t.op.PID, content, made.Mode); err != nil {
		return nil, err
	}
	state, err := c.State(t.judge.source.Tree)
	if err != nil || state.Git == nil {
		return nil, cmp.Or(err, host.ErrReplaced)
	}
	return t.shownToGit(&heldFile{State: state}), nil
}

// holdOverDisplaced starts the held change for a placeholder, once the source has back what git has removed for it.
func (t *trial) holdOverDisplaced() (*held.Change, error) {
	j, op := t.judge, t.op
	old := j.displaced.take(op.Path)
	defer old.close()
	// The workers of a parallel checkout write where their parent has removed.
	if old == nil || old.pid != op.PID && old.pid != j.processes().Parent(op.PID) {
		old = nil
	} else if err := j.source.PutBack(op.Path, old.content, &old.stat); err != nil {
		return nil, err
	}
	j.report(*t.heldRecord(nil))
	return t.startHolding(op.Path, old)
}
