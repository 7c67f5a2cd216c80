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

	"github.com/denyfs/denyfs/internal/host"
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
	// from, watches and owed belong to the node table's lock.
	from    time.Time // when to start adding watches
	watches map[int32]*watch
	owed    []*node
	owing   atomic.Bool // owed may have something

	// reading is held from the reading of events until their notices are queued. It guards events.
	reading sync.Mutex
	events  []byte

	// A change of rules must not wait for a comparison, which takes seconds in a large tree.
	comparing, rejudging *rounds

	stopFollowingMounts func() // nil if they cannot be followed
	running             sync.WaitGroup
}

type watch struct {
	file  tables.Identity
	nodes int
}

func newWatcher(f *filesystem) *watcher {
	w := &watcher{fs: f, from: f.watchFrom, watches: map[int32]*watch{}, comparing: newRounds(), rejudging: newRounds()}
	var err error
	if w.stopFollowingMounts, err = followMounts(f.opts.Source, f.source.forgetVolume, w.reviewAll); err == nil {
		w.inotify, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	}
	if err != nil {
		w.inotify = -1
		f.shortOfWatches("The source cannot be watched (" + err.Error() + "), so the view is slower: raise fs.inotify.max_user_instances.")
	} else {
		w.budget, w.events = watchBudget(), make([]byte, 256<<10)
		w.running.Go(w.listen)
	}
	w.running.Go(func() { w.comparing.serve(f.life, func() { f.review(f.nodes.root, &change{whole: true}) }) })
	w.running.Go(func() {
		f.newlyHidden()
		w.rejudging.serve(f.life, f.rejudge)
	})
	return w
}

// watchBudget leaves half of the user's watches to their editors and build tools.
func watchBudget() int {
	const kernelDefault = 8192
	limit := func(file string, otherwise int) int {
		text, _ := os.ReadFile(file)
		if value, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil {
			return value
		}
		return otherwise
	}
	machine := limit("/proc/sys/fs/inotify/max_user_watches", kernelDefault)
	return min(machine, limit("/proc/sys/user/max_inotify_watches", machine)) / 2 // The second is the user namespace's.
}

// NoticeFewWatches names the notice that inotify's watches or instances have run out.
const NoticeFewWatches = "mount.short_of_watches"

func (f *filesystem) shortOfWatches(sentence string) {
	if _, again := f.warned.LoadOrStore(NoticeFewWatches, nil); !again {
		f.opts.Notice(NoticeFewWatches, sentence)
	}
}

// begin adds the first watch now, so that a lack of them is told early.
func (w *watcher) begin() {
	t := w.fs.nodes
	t.Lock()
	defer t.Unlock()
	if w.from = (time.Time{}); t.root.wantsWatch() {
		w.add(t.root, host.ProcPath(w.fs.source.root), 0)
	}
}

// watch starts watching the node n, whose file k is open as fd, and reports whether it is watched.
func (w *watcher) watch(n *node, fd int, k key) bool {
	t := w.fs.nodes
	t.Lock()
	defer t.Unlock()
	if n.watch == 0 && n.key == k {
		w.add(n, host.ProcPath(fd), 0)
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
	if w.inotify < 0 {
		return
	}
	wd, err := 0, error(unix.ENOSPC)
	if w.affords(n, 0) {
		if time.Now().Before(w.from) {
			return
		}
		wd, err = unix.InotifyAddWatch(w.inotify, path, watchedEvents|flags)
	}
	if errors.Is(err, unix.ENOSPC) {
		w.fs.shortOfWatches("inotify watches have run out, so parts of the view are slower: raise fs.inotify.max_user_watches.")
	}
	if err != nil {
		return
	}
	if n.watch = int32(wd); w.watches[n.watch] == nil {
		w.watches[n.watch] = &watch{file: n.key.Identity}
	}
	w.watches[n.watch].nodes++
	if n.folder != nil {
		n.folder.listing, n.folder.relayed.watched = nil, time.Now().UnixNano()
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

func (w *watcher) listen() {
	for w.fs.device.AwaitOther(w.inotify) {
		if size := w.drain(); size < len(w.events)/2 {
			time.Sleep(breather)
		}
	}
}

// drain reviews the events that are queued now, and returns their size.
func (w *watcher) drain() int {
	w.reading.Lock()
	defer w.reading.Unlock()
	defer w.fs.relay.publish(time.Now())
	queued, _ := unix.IoctlGetUint32(w.inotify, unix.TIOCINQ) // 0 without inotify
	changes, overflowed := map[*node]*change{}, false
	for left := int(queued); left > 0; {
		size, err := unix.Read(w.inotify, w.events)
		if err != nil {
			break
		}
		left -= size
		if w.sort(w.events[:size], changes) {
			overflowed = true
		}
	}
	w.epoch.Add(1)
	if overflowed {
		w.fs.relay.overflowed()
		w.fs.expireEverything()
		w.reviewAll() // to free the nodes of what has gone
	}
	for n, c := range changes {
		w.fs.review(n, c)
	}
	return int(queued)
}

// sort adds a batch of events to the changes of their nodes, and reports whether any were lost.
func (w *watcher) sort(events []byte, changes map[*node]*change) (overflowed bool) {
	t := w.fs.nodes
	t.Lock()
	defer t.Unlock()
	for len(events) > 0 {
		event := (*unix.InotifyEvent)(unsafe.Pointer(&events[0]))
		end := unix.SizeofInotifyEvent + int(event.Len)
		name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
		events = events[end:]
		if event.Mask&unix.IN_Q_OVERFLOW != 0 {
			overflowed = true
		}
		watched := w.watches[event.Wd]
		if watched == nil {
			continue
		}
		for n := range t.twins(watched.file) {
			if n.watch != event.Wd {
				continue
			}
			changeOf(changes, n).add(name, event.Mask)
			w.fs.relay.heard(n, name, event.Mask, event.Cookie)
			if event.Mask&unix.IN_IGNORED != 0 {
				n.watch = 0
			}
		}
		if event.Mask&unix.IN_IGNORED != 0 {
			delete(w.watches, event.Wd)
		}
	}
	return overflowed
}

// reviewAll has everything compared with the disk, in the background.
func (w *watcher) reviewAll() {
	w.epoch.Add(1)
	w.comparing.request()
}

// rejudgeAll has everything judged again, and returns a channel that is closed when it has been.
func (w *watcher) rejudgeAll() <-chan struct{} {
	w.epoch.Add(1)
	return w.rejudging.request()
}

// close waits for the watcher to see that the connection has ended.
func (w *watcher) close() {
	w.running.Wait()
	if w.stopFollowingMounts != nil {
		w.stopFollowingMounts()
	}
	if w.inotify >= 0 {
		closeFD(w.inotify)
	}
}
