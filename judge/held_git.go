package judge

import (
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// This file knows a checkout when it sees one. A program that imitates git gains nothing by it:
// the source stays as it is, and git itself would check out any commit that the program made.

// followHeldEvery is how soon a change that another view has held shows to programs other than git.
const followHeldEvery = 500 * time.Millisecond

// openHeld reads the held changes, and follows those of other views.
func (j *Judge) openHeld() (err error) {
	if j.held, err = held.Open(j.options.StateDir); err != nil {
		return err
	}
	seen, _ := j.held.Refresh() // Nothing is cached yet.
	j.heldShown.Store(seen)
	go func() {
		for tick := time.Tick(followHeldEvery); ; {
			select {
			case <-j.life.Done():
				return
			case <-tick:
				j.followHeld()
				j.dropAbandoned()
			}
		}
	}()
	return nil
}

// followHeld returns once the kernel has dropped what another view's changes have made wrong.
func (j *Judge) followHeld() {
	j.followingHeld.Lock()
	defer j.followingHeld.Unlock()
	// A store that cannot be read refuses git's next change, with the reason.
	if seen, err := j.heldState(); err == nil && seen != j.heldShown.Load() {
		j.listeners.Tell()
		j.heldShown.Store(seen)
	}
}

// A gitCaller is a thread that is git, or that cannot be seen.
type gitCaller struct {
	seen bool
	// command reads its command line when that is first needed.
	command func() string
}

// gitCaller returns nil for another program.
func (j *Judge) gitCaller(pid uint32) *gitCaller {
	program := j.processes().Program(pid)
	if program != "git" && program != "" {
		return nil
	}
	later := trial{judge: j, ctx: j.life}
	return &gitCaller{seen: program != "", command: sync.OnceValue(func() string { return later.gitCommand(pid) })}
}

// beginGit notes a git that begins its work, which it does by opening HEAD or a .git file.
// It returns the wait in which other views' changes are taken in, or nil.
func (t *trial) beginGit() *verdict {
	j, op := t.judge, t.op
	if op.Op != tables.OpOpen || !strings.HasSuffix(op.Path, "/HEAD") && !strings.HasSuffix(op.Path, "/.git") {
		return nil
	}
	j.gits.Put(op.PID, j.gitCaller(op.PID))
	j.dropAbandoned()
	if seen, err := j.heldState(); err != nil || seen == j.heldShown.Load() {
		return nil
	}
	return waitFor(j.followHeld)
}

// makesName reports whether the operation would make a file, a folder or a symlink.
// The opening of a file that the source has is one, if the kernel was told that there is none.
func (t *trial) makesName() bool {
	switch t.op.Op {
	case tables.OpCreate, tables.OpMkdir, tables.OpSymlink:
		return true
	default:
		return t.op.Op == tables.OpOpen && t.op.Flags&unix.O_CREAT != 0
	}
}

// isCheckoutStep reports whether the operation is of a kind by which git checks out. It never writes over a file.
func (t *trial) isCheckoutStep() bool {
	switch t.op.Op {
	case tables.OpUnlink, tables.OpRmdir, tables.OpMkdir, tables.OpSymlink:
		return true
	case tables.OpCreate, tables.OpOpen:
		const making = unix.O_CREAT | unix.O_EXCL | unix.O_WRONLY
		return t.op.Flags&(making|unix.O_ACCMODE) == making
	default:
		return false
	}
}

// checksOut reports whether the operation is a step by which git updates a work tree.
func (t *trial) checksOut() bool { return t.isCheckoutStep() && t.byCheckout() }

// byCheckout reports whether the caller is a git that updates the work tree which has this name.
// A caller that cannot be seen, as from another container, counts while git's index is locked.
func (t *trial) byCheckout() bool {
	j, pid := t.judge, t.op.PID
	if j.held == nil || t.dry || t.op.Stored != "" || !j.scope(t.op.Path).Writable {
		return false
	}
	program := j.processes().Program(pid)
	if program != "" && !strings.HasPrefix(program, "git") {
		return false
	}
	_, gitDir := t.epoch.git.WorkTreeOf(t.ctx, t.op.Path)
	if program == "" || gitDir == "" {
		return gitDir != "" && t.indexIsLocked(gitDir)
	}
	command := t.gitCommand(pid)
	return gitnames.ChecksOut(command, func() string { return t.gitCommand(j.processes().Parent(pid)) }) || t.resolvesByRemoving(command)
}

func (t *trial) indexIsLocked(gitDir string) bool {
	return t.judge.source.Has(host.Join(gitDir, "index.lock"))
}

// writesPlaceholder reports whether git is checking out a withheld blob, given the file's content.
func (t *trial) writesPlaceholder(content []byte) bool {
	if _, withheld := gitfiles.ParsePlaceholder(content); !withheld {
		return false
	}
	_, gitDir := t.epoch.git.WorkTreeOf(t.ctx, t.op.Path)
	return t.checksOut() || gitDir != "" && t.gitCommand(t.op.PID) == "apply"
}

// keepStashed comes before git stash takes a lock, as it must to drop an entry. That entry may have the only copy of a file
// that has been held as a placeholder, and the host's gc would then remove it.
func (t *trial) keepStashed() error {
	j := t.judge
	if j.held.Empty() || t.op.Op != tables.OpCreate || !strings.HasSuffix(t.op.Path, "/refs/stash.lock") && !strings.HasSuffix(t.op.Path, "/tables.list.lock") {
		return nil
	}
	if command := t.gitCommand(t.op.PID); command != "stash" && command != "" {
		return nil
	}
	repository := path.Dir(path.Dir(t.op.Path))
	for _, c := range j.held.Below("/") {
		if !host.Holds(repository, c.GitDir) {
			continue
		}
		state, err := c.State(j.source.Tree)
		if err != nil {
			return err
		}
		id := state.Withheld()
		if id == "" || c.Keeps(id) || state.Settled() {
			continue
		}
		content, err := j.repos.Blob(t.ctx, c.GitDir, id)
		if err == nil {
			err = c.Keep(content)
		}
		if err != nil && !errors.Is(err, objects.ErrMissing) {
			return err
		}
	}
	return nil
}
