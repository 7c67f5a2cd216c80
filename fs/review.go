package fs

import (
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

// change is what may have happened to one watched node.
type change struct {
	// names has the inotify events of each entry.
	names map[string]uint32
	// self has the events of the node itself.
	self uint32
	// whole covers everything below the node.
	whole bool
	// verdicts says that only the judge's answers have changed, so the disk need not be looked at.
	verdicts bool
}

func changeOf(changes map[*node]*change, n *node) *change {
	if changes[n] == nil {
		changes[n] = &change{names: map[string]uint32{}}
	}
	return changes[n]
}

func (c *change) add(name string, events uint32) {
	if name != "" {
		c.names[name] |= events
		return
	}
	c.self |= events
	c.whole = c.whole || events&unix.IN_IGNORED != 0
}

// rejudge reviews every verdict. In a large tree that takes over a second,
// so the kernel is first made to ask again about the names that a new rule is likely to hide.
func (f *filesystem) rejudge() {
	if likely := f.newlyHidden(); likely != nil {
		f.expireEach(func(n *node, all []cached) []cached { return n.cachedEntries(likely, all) })
	}
	f.review(f.nodes.root, &change{whole: true, verdicts: true})
}

func (f *filesystem) newlyHidden() func(name string) bool {
	if judge, guesses := f.opts.Judge.(guessingJudge); guesses {
		return judge.NewlyHidden()
	}
	return nil
}

// review compares what the kernel was told of n and its entries with the disk and the judge, and corrects
// only what differs. So the echo of the mount's own changes costs the kernel nothing, and a change of rules little.
func (f *filesystem) review(n *node, c *change) {
	if n.folder == nil {
		f.nodes.Lock()
		notices := []notice{n.rewritten()}
		if c.whole {
			notices = append(notices, notice{id: n.parent.id, name: n.name, child: n.id})
		}
		f.nodes.Unlock()
		f.notifier.now(notices)
		return
	}
	const stride = 32
	below := &change{whole: true, verdicts: c.verdicts}
	for level := f.reviewFolders([]*node{n}, c); len(level) > 0; {
		var mu sync.Mutex
		var next []*node
		shareOut(level, stride, func(some []*node) {
			deeper := f.reviewFolders(some, below)
			mu.Lock()
			defer mu.Unlock()
			next = append(next, deeper...)
		})
		level = next
	}
}

// reviewFolders returns the folders in dirs that must be reviewed whole.
func (f *filesystem) reviewFolders(dirs []*node, c *change) (deeper []*node) {
	f.reviewing.RLock()
	defer f.reviewing.RUnlock()
	r, _ := folderReviews.Get().(*folderReview)
	defer r.recycle()
	r.fs, r.change = f, c
	for _, r.dir = range dirs {
		r.run()
	}
	f.notifier.send(r.notices)
	return r.deeper
}

// rewritten is the notice for a node whose content may have changed. The node table is locked.
func (n *node) rewritten() notice {
	n.pages = stamp{}
	// The next open drops a file's old pages, and so does a read that finds a new mtime. That leaves mappings, and
	// rewrites that keep the mtime, so the pages of an open file go now, unless this is the echo of writes to them.
	const echo = 10 * breather
	read := slices.ContainsFunc(n.handles, (*handle).reads) && !slices.ContainsFunc(n.handles, func(h *handle) bool {
		return h.sharedMemory || time.Since(time.Unix(0, h.wroteAt.Load())) < echo
	})
	return notice{id: n.id, pages: n.hasPages && (read || n.key.kind == unix.S_IFLNK)}
}

type folderReview struct {
	fs      *filesystem
	dir     *node
	change  *change
	notices []notice
	deeper  []*node
	// relist is set if the listing may have changed.
	relist bool

	// These serve one folder after another.
	entries []reviewedEntry
	at      place
	subject tables.Subject
}

var folderReviews = sync.Pool{New: func() any { return new(folderReview) }}

// recycle keeps only the room for notices and entries.
func (r *folderReview) recycle() {
	*r = folderReview{notices: r.notices[:0], entries: r.entries[:0]}
	folderReviews.Put(r)
}

// reviewedEntry is a name with the node that it had before the look, or a file made just after that would pass for missing.
type reviewedEntry struct {
	name string
	node *node
	// remembered is the node's file, where the disk is not looked at.
	remembered info
	// plain is set if the kernel has no more of that file than a plain yes would give it.
	plain bool
}

func (r *folderReview) run() {
	r.relist, r.entries = false, r.entries[:0]
	earlier := len(r.notices)
	r.gather()
	if len(r.entries) > 0 || r.change.verdicts {
		r.compare()
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	if r.relist {
		r.dir.folder.listing = nil
		r.notices = append(r.notices, notice{id: r.dir.id, pages: true})
	}
	// A listing is dropped only in its turn, and attributes at once. A new ruling on a folder is found in the one above.
	if r.change.whole && (!r.change.verdicts || r.dir.parent == nil) || !r.relist && r.change.self != 0 {
		r.notices = append(r.notices, notice{id: r.dir.id})
	}
	// The kernel may be about to cache an answer that we gave just before. Rulings reach it only in answers about their folder.
	if !r.change.verdicts || r.dir.parent == nil || time.Since(r.dir.folder.answered) < 2*lap {
		r.fs.notifier.later(r.notices[earlier:]...)
	}
}

// gather expires the missing names that may now be there, and finds the entries to compare.
func (r *folderReview) gather() {
	t, dir := r.fs.nodes, r.dir
	t.Lock()
	defer t.Unlock()
	if r.change.whole {
		r.relist = !r.change.verdicts || dir.folder.irregular
		for name := range dir.folder.absent {
			r.expireAbsent(name)
		}
		for _, child := range dir.folder.children {
			r.gatherChild(child)
		}
		return
	}
	for name, events := range r.change.names {
		child := dir.folder.children[name]
		known := child != nil
		if known && child.steady {
			r.expireMadeUp(child)
		}
		r.relist = r.relist || events&nameEvents != 0 || !known
		if !known && events&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			r.expireAbsent(name)
		}
		// An unknown name that is still there may be a new link to a known file.
		if known || events != unix.IN_DELETE && events != unix.IN_MOVED_FROM {
			r.entries = append(r.entries, reviewedEntry{name: name, node: child})
		}
	}
}

// gatherChild is for a folder that is reviewed whole. The node table is locked.
func (r *folderReview) gatherChild(n *node) {
	switch {
	case n.steady:
		r.relist = true
		r.expireMadeUp(n)
	case n.madeUp() || !n.volume.local.Load(): // Nothing on a network filesystem is cached for long, and it may be slow to ask.
		r.relist = true
	case r.change.verdicts && n.isRemembered():
		plain := n.key.kind == unix.S_IFREG && !n.hidden && !n.restated
		r.entries = append(r.entries, reviewedEntry{n.name, n, n.remembered(), plain})
	default:
		r.entries = append(r.entries, reviewedEntry{name: n.name, node: n})
	}
}

// expireAbsent is for a name that the kernel may take for missing. The node table is locked.
func (r *folderReview) expireAbsent(name string) {
	t, dir := r.fs.nodes, r.dir
	switch making, absent := dir.folder.absent[name]; {
	case making:
		t.noteBrief(cached{node: dir, absent: name})
		r.fs.notifier.later(notice{id: dir.id, name: name})
	case absent:
		r.notices = append(r.notices, notice{id: dir.id, name: name})
	}
	t.dropAbsent(dir, name)
}

// expireMadeUp is for a cached node that has no disk to be compared with. The node table is locked.
func (r *folderReview) expireMadeUp(n *node) {
	r.notices = append(r.notices, notice{id: r.dir.id, name: n.name, child: n.id})
	if n.folder == nil {
		r.notices = append(r.notices, notice{id: n.id})
	} else if r.change.whole {
		r.deeper = append(r.deeper, n)
	}
}

func (r *folderReview) compare() {
	needsDisk := slices.ContainsFunc(r.entries, func(e reviewedEntry) bool { return e.remembered.volume == nil })
	p, status := r.fs.admit(r.fs.life.Done(), new(fuse.InHeader), quietList, ref{id: r.dir.id, fromMemory: !needsDisk}, ref{})
	if status.Ok() {
		defer p.close()
	}
	t, at, looking := r.fs.nodes, &r.at, status.Ok() && !p.at.madeUp
	r.relist = r.relist || !looking || p.ruling.Extra != nil || p.ruling.Fleeting || p.ruling.Brief
	*at = place{}
	for i := range r.entries {
		e := &r.entries[i]
		var ruling tables.Ruling
		switch {
		case looking && e.remembered.volume != nil:
			ruling = p.entry(e.name, &e.remembered, at, &r.subject)
		case looking:
			ruling = p.entry(e.name, nil, at, &r.subject)
		}
		if e.plain && ruling.Allowed && !ruling.Fleeting && ruling.Stat == nil && ruling.Substitute == nil && at.store == "" {
			continue
		}
		t.Lock()
		r.fs.relay.reviewed(r.dir, e.name, r.change.names[e.name], at)
		if e.node == r.dir.folder.children[e.name] {
			r.correct(e.name, e.node, looking && !at.exists && !at.unread, at, &ruling)
		} else if r.change.verdicts {
			r.relist = true
		}
		t.Unlock()
	}
}

// correct adds the notices for one name and its node, given what is there now. The node table is locked.
func (r *folderReview) correct(name string, n *node, missing bool, at *place, ruling *tables.Ruling) {
	events := r.change.names[name]
	if at.exists && !at.info.IsDir() && at.info.Nlink > 1 {
		for twin := range r.fs.nodes.twins(at.info.Identity) {
			if twin != n && !twin.expired && twin.told != at.info.stamp() {
				twin.expired = true
				r.notices = append(r.notices, twin.rewritten())
			}
		}
	}
	if n == nil || n.madeUp() {
		return
	}
	same := at.exists && n.key == at.info.key()
	if at.exists {
		n.hidden = !shows(ruling)
	}
	if !same || !ruling.Allowed || ruling.Fleeting || at.madeUp {
		r.relist = true
		r.notices = append(r.notices, notice{id: r.dir.id, name: name, child: n.id, gone: missing}, notice{id: n.id})
	}
	if r.change.verdicts && (n.restated || ruling.Stat != nil) {
		r.notices = append(r.notices, notice{id: n.id})
	}
	if missing {
		r.fs.nodes.orphan(r.dir, name)
	}
	switch {
	case n.folder != nil:
		// A folder's new place, or its new mode, bears on all that is in it.
		closed := same && (n.told.mode != at.info.Mode || events&unix.IN_ATTRIB != 0) && at.info.Mode&0o500 != 0o500
		if r.change.whole || !same || closed || events&unix.IN_MOVED_TO != 0 {
			r.deeper = append(r.deeper, n)
		} else if n.told != at.info.stamp() {
			r.notices = append(r.notices, notice{id: n.id})
		}
	case r.change.whole && n.expired && len(n.handles) == 0:
	case n.key.kind == unix.S_IFLNK && n.hasPages, n.told != at.info.stamp():
		r.notices = append(r.notices, n.rewritten())
	case events&unix.IN_CLOSE_WRITE != 0: // Stores to a mapping can change the data alone.
		if what := n.rewritten(); what.pages {
			r.notices = append(r.notices, what)
		}
	}
}
