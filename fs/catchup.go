package fs

import (
	"errors"
	"maps"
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

// expiryStride is how many things are expired at once, so that requests get the table's lock in between.
const expiryStride = 512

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

// cached is something that the kernel has: a node's attributes, its listing or link text, or the absence of a name in it.
type cached struct {
	node   *node
	pages  bool
	absent string
	// name says that the node's name is no surer than its attributes.
	name bool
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

// expireEverything expires all that the kernel has cached for long.
func (f *filesystem) expireEverything() {
	f.nodes.Lock()
	nodes := slices.AppendSeq(make([]*node, 0, len(f.nodes.byID)), maps.Values(f.nodes.byID))
	f.nodes.Unlock()
	shareOut(nodes, expiryStride, func(some []*node) { f.expire(f.nodes.cachedOf(some)) })
}

func (t *nodeTable) cachedOf(nodes []*node) []cached {
	t.Lock()
	defer t.Unlock()
	all := make([]cached, 0, len(nodes)*5/4)
	for _, n := range nodes {
		all = append(all, cached{node: n})
		if n.folder == nil {
			continue
		}
		all = append(all, cached{node: n, pages: true})
		for name := range n.folder.absent {
			all = append(all, cached{node: n, absent: name})
		}
	}
	return all
}

// expire has the kernel ask again about things that may have changed, with no look at the disk for most of them:
// a request for a node's attributes also finds out whether it still has its name.
func (f *filesystem) expire(things []cached) {
	doubtful := map[*node]*change{}
	for some := range slices.Chunk(things, expiryStride) {
		f.reviewing.RLock()
		f.notifier.send(f.nodes.noticesFor(some, doubtful))
		f.reviewing.RUnlock()
	}
	for dir, c := range doubtful {
		f.review(dir, c)
	}
}

// noticesFor also adds to doubtful the names whose nodes would go on answering if they lost them.
func (t *nodeTable) noticesFor(things []cached, doubtful map[*node]*change) []notice {
	notices := make([]notice, 0, len(things))
	t.Lock()
	defer t.Unlock()
	for _, what := range things {
		n := what.node
		switch {
		case !n.known():
		case what.absent != "":
			t.dropAbsent(n, what.absent)
			notices = append(notices, notice{id: n.id, name: what.absent})
		case what.pages:
			if n.folder != nil {
				n.folder.listing = nil
			}
			notices = append(notices, notice{id: n.id, pages: true})
		default:
			if !n.expired {
				n.expired = true
				notices = append(notices, n.rewritten())
			}
			if n.parent != nil && (len(n.handles) > 0 || n.watch != 0 && n.parent.watch == 0) && n.attached() {
				changeOf(doubtful, n.parent).add(n.name, unix.IN_MODIFY)
			}
		}
	}
	return notices
}
