package fs

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// git trusts lstat to say that a file is unchanged, and a failed lookup to say that a ref is packed. If the kernel answers
// from a cache that lags the host, git overwrites the host's edit or drops its commit. So the cache catches up
// when git begins: every command opens HEAD, or the .git file that leads to it, and an open holds no folder's lock.
// A git whose own folder is outside the view opens neither here, but it enters the work tree, which holds none either.

// catchUpLimit is how long such an open waits for the kernel to take its notices.
const catchUpLimit = 40 * time.Second

var errBehind = errors.New("the kernel's cache could not be brought up to date")

func beginsGit(name string) bool { return name == "HEAD" || name == ".git" }

// catchUp returns once the kernel has cached nothing that the host had changed before the call.
func (f *filesystem) catchUp() error {
	f.watcher.begin()
	host.Aside(func() {
		f.watcher.drain()
		f.catchingUp.Lock()
		defer f.catchingUp.Unlock()
		f.expire(f.nodes.takeBriefs())
	})
	// A review that is under way may have taken over a notice that it has not queued yet.
	f.reviewing.Lock()
	delivered := f.notifier.flush()
	f.reviewing.Unlock()
	select {
	case <-delivered:
		return nil
	case <-f.life.Done():
		return unix.ENOTCONN
	case <-time.After(catchUpLimit):
		f.opts.Log.Errorf("git was stopped, since %v in %v: a folder of the mount is locked by an operation that hangs", errBehind, catchUpLimit)
		return errBehind
	}
}

// briefAnswer is one that was given for a short time only, because no event would tell of a change.
type briefAnswer struct {
	cached
	given time.Time
}

// noteBrief remembers an answer for as long as the kernel may use it. The table is locked.
func (t *nodeTable) noteBrief(what cached) {
	now := time.Now()
	t.dropOldBriefs(now)
	t.briefs = append(t.briefs, briefAnswer{what, now})
}

func (t *nodeTable) dropOldBriefs(now time.Time) {
	// The kernel starts its clock only when the caller wakes, which on a busy machine is later.
	const kept = brief + 2*time.Second
	for len(t.briefs) > 0 && now.Sub(t.briefs[0].given) > kept {
		t.briefs = t.briefs[1:]
	}
	if len(t.briefs) == 0 {
		t.briefs = nil
	}
}

// takeBriefs returns the brief answers that the kernel may still have, to be expired.
// Those about a node's name stay noted, since the kernel keeps that.
func (t *nodeTable) takeBriefs() []cached {
	t.Lock()
	defer t.Unlock()
	t.dropOldBriefs(time.Now())
	answers := make([]cached, len(t.briefs))
	for i, answer := range t.briefs {
		answers[i] = answer.cached
	}
	t.briefs = slices.DeleteFunc(t.briefs, func(answer briefAnswer) bool { return !answer.name })
	return answers
}
