package fs

import (
	"slices"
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
	r := &folderReview{fs: f, dir: n, change: c}
	f.reviewing.RLock()
	r.run()
	f.notifier.now(r.notices)
	f.reviewing.RUnlock()
	for _, below := range r.deeper {
		f.review(below, &change{whole: true, verdicts: c.verdicts})
	}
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
}

func (r *folderReview) run() {
	names := r.gather()
	if len(names) > 0 {
		r.compare(names)
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	if r.relist {
		r.dir.folder.listing = nil
		r.notices = append(r.notices, notice{id: r.dir.id, pages: true})
	}
	// A listing is dropped only in its turn, and attributes at once.
	if r.change.whole || !r.relist && r.change.self != 0 {
		r.notices = append(r.notices, notice{id: r.dir.id})
	}
}

// gather expires the missing names that may now be there, and returns the names to compare.
func (r *folderReview) gather() (names []string) {
	t, dir := r.fs.nodes, r.dir
	t.Lock()
	defer t.Unlock()
	expireAbsent := func(name string) {
		switch making, absent := dir.folder.absent[name]; {
		case making:
			t.noteBrief(cached{node: dir, absent: name})
			r.fs.notifier.later(notice{id: dir.id, name: name})
		case absent:
			r.notices = append(r.notices, notice{id: dir.id, name: name})
		}
		t.dropAbsent(dir, name)
	}
	if r.change.whole {
		r.relist = true
		for name := range dir.folder.absent {
			expireAbsent(name)
		}
		for name, child := range dir.folder.children {
			switch {
			case child.steady:
				r.expireMadeUp(child)
			case !child.madeUp() && child.volume.local.Load(): // Nothing on a network filesystem is cached for long, and it may be slow to ask.
				names = append(names, name)
			}
		}
		return names
	}
	for name, events := range r.change.names {
		child := dir.folder.children[name]
		known := child != nil
		if known && child.steady {
			r.expireMadeUp(child)
		}
		r.relist = r.relist || events&nameEvents != 0 || !known
		if !known && events&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			expireAbsent(name)
		}
		// An unknown name that is still there may be a new link to a known file.
		if known || events != unix.IN_DELETE && events != unix.IN_MOVED_FROM {
			names = append(names, name)
		}
	}
	return names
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

func (r *folderReview) compare(names []string) {
	op := tables.Operation{Op: tables.OpList, Quiet: true}
	p, status := r.fs.admit(r.fs.life.Done(), new(fuse.InHeader), op, ref{id: r.dir.id}, ref{})
	if status.Ok() {
		defer p.close()
	}
	var (
		at         place
		remembered info
		subject    tables.Subject
		ruling     tables.Ruling
	)
	t, looking := r.fs.nodes, status.Ok() && !p.at.madeUp
	for _, name := range names {
		// Taken before the look, or a file made just after it would pass for missing.
		t.Lock()
		n := r.dir.folder.children[name]
		var known *info
		if r.change.verdicts && n != nil && n.told.links > 0 && n.store == "" {
			remembered = n.remembered()
			known = &remembered
		}
		t.Unlock()
		if looking {
			ruling = p.entry(name, known, &at, &subject)
		}
		t.Lock()
		r.fs.relay.reviewed(r.dir, name, r.change.names[name], &at)
		if n == r.dir.folder.children[name] {
			r.correct(name, n, looking && !at.exists && !at.unread, &at, &ruling)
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
	case n.key.kind == unix.S_IFLNK && n.hasPages, n.told != at.info.stamp(), events&unix.IN_CLOSE_WRITE != 0:
		r.notices = append(r.notices, n.rewritten())
	}
}
