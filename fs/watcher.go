package fs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

const (
	nameEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	// IN_CLOSE_WRITE is the only sign of writes through a mapping.
	watchedEvents = nameEvents | unix.IN_ATTRIB | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_EXCL_UNLINK
	// breather lets a stream of events, most of them echoes of the mount's own changes, gather into batches.
	breather = 10 * time.Millisecond
)

// watcher hears of changes to the source, and has what the kernel has cached of them reviewed.
type watcher struct {
	fs *filesystem
	// epoch counts the times that anything may have changed. An answer that straddles one is not cached for long.
	epoch atomic.Uint64

	inotify int // -1 if there is none, and nothing is cached for long
	budget  int
	// watches and owed belong to the node table's lock.
	watches map[int32]*watch
	owed    []*node
	owing   atomic.Bool // owed may have something

	mu        sync.Mutex
	nextRound chan struct{}
	rounds    chan chan struct{}

	running sync.WaitGroup
}

type watch struct {
	file  tables.Identity
	nodes int
}

func newWatcher(f *filesystem) *watcher {
	w := &watcher{fs: f, watches: map[int32]*watch{}, rounds: make(chan chan struct{}, 1)}
	mounts, err := openMountTable(f.opts.Source)
	if err == nil {
		if w.inotify, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			mounts.close()
		}
	}
	if err != nil {
		w.inotify = -1
		f.warnOnce("cannot watch the source (" + err.Error() + "), so the mount is slower: raise fs.inotify.max_user_instances")
	} else {
		w.budget = watchBudget()
		w.running.Go(func() { w.listen(mounts) })
	}
	w.running.Go(w.serveReviews)
	return w
}

// watchBudget leaves half of the user's watches to their editors and build tools.
func watchBudget() int {
	const kernelDefault = 8192
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, err := strconv.Atoi(string(bytes.TrimSpace(text)))
	if err != nil {
		limit = kernelDefault
	}
	return limit / 2
}

// watch starts watching the node n, whose file k is open as fd, and reports whether it is watched.
func (w *watcher) watch(n *node, fd int, k key) bool {
	t := w.fs.nodes
	t.Lock()
	defer t.Unlock()
	if n.watch == 0 && n.key == k {
		w.add(n, procPath(fd), 0)
	}
	return n.watch != 0
}

// affords reports whether n may have a watch, once the given number of others have theirs. Hard links leave a share
// to the folders, since all that is in a folder depends on its watch. The node table is locked.
func (w *watcher) affords(n *node, others int) bool {
	budget := w.budget
	if n.folder == nil {
		budget -= budget / 8
	}
	return len(w.watches)+others < budget
}

func (w *watcher) add(n *node, path string, flags uint32) {
	if w.inotify < 0 || time.Now().Before(w.fs.watchFrom) {
		return
	}
	wd, err := 0, error(unix.ENOSPC)
	if w.affords(n, 0) {
		wd, err = unix.InotifyAddWatch(w.inotify, path, watchedEvents|flags)
	}
	if errors.Is(err, unix.ENOSPC) {
		w.fs.warnOnce("inotify watches have run out, so parts of the mount are slower: raise fs.inotify.max_user_watches")
	}
	if err != nil {
		return
	}
	if n.watch = int32(wd); w.watches[n.watch] == nil {
		w.watches[n.watch] = &watch{file: n.key.Identity}
	}
	w.watches[n.watch].nodes++
	if n.folder != nil {
		n.folder.listing = nil
	}
}

// unwatch ends n's share in its watch. The node table is locked.
func (w *watcher) unwatch(n *node) {
	if shared := w.watches[n.watch]; shared != nil {
		if shared.nodes--; shared.nodes == 0 {
			_, _ = unix.InotifyRmWatch(w.inotify, uint32(n.watch)) // fails if the file is already gone
			delete(w.watches, n.watch)
		}
	}
	n.watch = 0
}

func (w *watcher) listen(mounts *mountTable) {
	defer mounts.close()
	buf := make([]byte, 256<<10)
	for {
		fds := []unix.PollFd{{Fd: int32(w.inotify), Events: unix.POLLIN}, mounts.pollFD(), w.fs.device.hangUp.pollFD()}
		_, _ = unix.Poll(fds, -1)
		if fds[2].Revents != 0 {
			return
		}
		// A mount that comes or goes raises no event on the folder under it.
		if fds[1].Revents != 0 && mounts.changed(w.fs.source.forgetVolume) {
			w.reviewAll()
		}
		size, _ := unix.Read(w.inotify, buf)
		if size > 0 {
			w.epoch.Add(1)
			for n, c := range w.sort(buf[:size]) {
				w.fs.review(n, c)
			}
		}
		if size < len(buf)/2 {
			time.Sleep(breather)
		}
	}
}

// sort gathers a batch of events by node.
func (w *watcher) sort(events []byte) map[*node]*change {
	t, changes := w.fs.nodes, map[*node]*change{}
	t.Lock()
	defer t.Unlock()
	for len(events) > 0 {
		event := (*unix.InotifyEvent)(unsafe.Pointer(&events[0]))
		end := unix.SizeofInotifyEvent + int(event.Len)
		name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
		events = events[end:]
		if event.Mask&unix.IN_Q_OVERFLOW != 0 {
			w.reviewAll()
		}
		watched := w.watches[event.Wd]
		if watched == nil {
			continue
		}
		for n := range t.twins(watched.file) {
			if n.watch != event.Wd {
				continue
			}
			if changes[n] == nil {
				changes[n] = &change{names: map[string]uint32{}}
			}
			changes[n].add(name, event.Mask)
			if event.Mask&unix.IN_IGNORED != 0 {
				n.watch = 0
			}
		}
		if event.Mask&unix.IN_IGNORED != 0 {
			delete(w.watches, event.Wd)
		}
	}
	return changes
}

// reviewAll has everything reviewed, and returns a channel that is closed when it has been.
// Calls that come during a round share the next one.
func (w *watcher) reviewAll() <-chan struct{} {
	w.epoch.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nextRound == nil {
		w.nextRound = make(chan struct{})
		w.rounds <- w.nextRound
	}
	return w.nextRound
}

func (w *watcher) serveReviews() {
	for {
		select {
		case round := <-w.rounds:
			w.mu.Lock()
			w.nextRound = nil
			w.mu.Unlock()
			w.fs.review(w.fs.nodes.root, &change{whole: true})
			close(round)
		case <-w.fs.life.Done():
			return
		}
	}
}

// close waits for the watcher to see that the connection has ended.
func (w *watcher) close() {
	w.running.Wait()
	if w.inotify >= 0 {
		closeFD(w.inotify)
	}
}
