package fs

import (
	"maps"
	"slices"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// To set a watch in the view sends no request, so each folder of the project that the kernel knows is watched on the source.
// A survey reads a folder for what no event told of: changes before its watch, or in an overflow, and which of its names are hidden.

const (
	// surveyDelay lets a program list a folder, which saves its survey, or set a watch on a new one.
	surveyDelay = 40 * time.Millisecond
	// freshLimit is how long after a new folder was told of that a lookup is taken for a watcher's response.
	freshLimit = time.Second
	// Surveys that can wait take one part in surveyShare of the time, over any stretch of surveyBurst or more.
	surveyShare, surveyBurst = 50, 2 * time.Second
)

var quietList = tables.Operation{Op: tables.OpList, Quiet: true}

// relayedFolder is what the relay knows of a folder. It belongs to the node table's lock.
type relayedFolder struct {
	// shown says of names whether the view shows them, with no entry for one that a listing has shown.
	// Once a file has gone, it is too late to ask.
	shown map[string]bool
	// orphans has the last node to lose each name to the host.
	orphans map[string]*node
	// watched is when its watch on the source began, in Unix nanoseconds.
	watched int64
	// told is when watchers heard that it was new, as far as a survey has made up for that.
	told    int64
	met     bool
	listed  bool // shown has every name that is hidden
	entered bool // a program may have it as its working folder
	buried  bool // the kernel was told of its removal, and will never use the node again
}

// survey asks for the changes in a folder between two times.
type survey struct {
	dir *node
	// until is the start of the folder's watch, if it is zero.
	since, until time.Time
	// known has the folder's nodes from before events were lost.
	known map[string]*node
	// fresh says that the folder is new, so all that is in it is news to a watcher that has not listed it.
	fresh bool
}

// surveys belongs to the node table's lock.
type surveys struct {
	wanted []survey
	// fresh has when each new folder was told of.
	fresh map[slot]time.Time
}

// withhold notes a name that the view does not show.
func (r *relay) withhold(dir *node, name string) {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	dir.folder.relayed.note(name, false)
}

// leftOut notes a name that a listing has left out. One that has only just gone stays as it was known, or its removal would not be told.
func (r *relay) leftOut(dir *node, name string, gone bool) {
	if r == nil {
		return
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	if known := &dir.folder.relayed; !gone || !known.listed && !known.shown[name] {
		known.note(name, false)
	}
}

func (f *relayedFolder) note(name string, shown bool) {
	if shown && f.listed {
		delete(f.shown, name)
		return
	}
	if f.shown == nil {
		f.shown = map[string]bool{}
	}
	f.shown[name] = shown
}

// forget drops a name that has gone, and reports whether it is known to have been shown.
func (f *relayedFolder) forget(name string) bool {
	shown, noted := f.shown[name]
	delete(f.shown, name)
	return shown || !noted && f.listed
}

// listedWhole is called when every name in the folder n has been judged. The node table is locked.
func (n *node) listedWhole() { n.folder.relayed.listed = n.watch != 0 }

// met is told of each node that the kernel is given. The node table is locked.
func (r *relay) met(n *node) {
	if r == nil || n.folder == nil {
		return
	}
	// The name stays fresh, since the kernel may throw its first node away, along with the ghost that it had there.
	known := &n.folder.relayed
	told, fresh := r.fresh[slot{n.parent, n.name}]
	if known.met && (!fresh || known.told == told.UnixNano()) {
		return
	}
	known.met, known.told = true, told.UnixNano()
	s := survey{dir: n, since: time.Now()}
	if s.since.Sub(told) < freshLimit {
		s.since, s.fresh = told.Add(-host.Tick(told)), true
	}
	r.wanted = append(r.wanted, s)
	signal(r.noticed)
}

// noteFresh is called before watchers are told of a new folder. The node table is locked.
func (r *relay) noteFresh(at slot) {
	now := time.Now()
	if len(r.fresh)%1024 == 1023 {
		maps.DeleteFunc(r.fresh, func(_ slot, told time.Time) bool { return now.Sub(told) > freshLimit })
	}
	r.fresh[at] = now
}

// surveyEverything makes up for the events that were lost since they were last read. The node table is locked.
func (r *relay) surveyEverything() {
	since, until := r.drained.Add(-host.Tick(r.drained)), time.Now()
	for _, watched := range r.fs.watcher.watches {
		for n := range r.fs.nodes.twins(watched.file) {
			if n.watch != 0 && r.covers(n) {
				n.folder.lent = true
				r.wanted = append(r.wanted, survey{dir: n, since: since, until: until, known: n.folder.children})
			}
		}
	}
	signal(r.noticed)
}

// surveyAll watches the folders that the kernel gets to know, and surveys those that need it.
func (r *relay) surveyAll() {
	var waiting []survey
	var paidUntil time.Time
	for {
		var due <-chan time.Time
		if len(waiting) > 0 {
			due = time.After(time.Until(paidUntil))
		}
		select {
		case <-r.noticed:
		case <-due:
		case <-r.life.Done():
			return
		}
		r.fs.nodes.Lock()
		wanted := r.wanted
		r.wanted = nil
		r.fs.nodes.Unlock()
		select {
		case <-time.After(max(surveyDelay, time.Until(r.fs.watchFrom))):
		case <-r.life.Done():
			return
		}
		if slices.ContainsFunc(wanted, func(s survey) bool { return s.known != nil }) {
			r.fs.watcher.drain() // After an overflow, the kernel's cache is put right first.
		}
		for _, s := range wanted {
			switch watched := r.watch(&s); {
			case !watched:
			case s.fresh || !s.until.IsZero():
				r.survey(&s)
			default:
				waiting = append(waiting, s)
			}
		}
		for ; len(waiting) > 0 && time.Until(paidUntil) <= 0; waiting = waiting[1:] {
			began := time.Now()
			r.survey(&waiting[0])
			paidUntil = began.Add(max(paidUntil.Sub(began), -surveyBurst) + surveyShare*time.Since(began))
		}
	}
}

// watch reports whether the folder of a survey is worth one, and has it watched. Watches that run short are left to the caches.
func (r *relay) watch(s *survey) bool {
	t, n := r.fs.nodes, s.dir
	t.Lock()
	matters := r.life.Err() == nil && n.known() && r.covers(n) && (!s.until.IsZero() || host.Holds(r.fs.opts.Project, t.route(n).path))
	watched, possible := n.watch != 0, matters && n.wantsWatch() && r.fs.watcher.affords(n, r.fs.watcher.budget/4)
	t.Unlock()
	if !possible {
		return matters && watched
	}
	p, status := r.fs.admit(nil, new(fuse.InHeader), quietLookup, ref{id: n.id, watch: true}, ref{})
	if status.Ok() {
		p.close()
	}
	return status.Ok()
}

func (r *relay) survey(s *survey) {
	t, dir := r.fs.nodes, s.dir
	t.Lock()
	needless := dir.watch == 0 || dir.folder.relayed.listed && !s.fresh && s.until.IsZero()
	if s.until.IsZero() {
		s.until = time.Unix(0, dir.folder.relayed.watched)
	}
	t.Unlock()
	if needless {
		return
	}
	names, renamed, ok := r.names(s)
	if !ok {
		return
	}
	const stride = 256 // so that renames get their turn in between
	for some := range slices.Chunk(names, stride) {
		p, status := r.fs.admit(nil, new(fuse.InHeader), quietList, ref{id: dir.id}, ref{})
		if !status.Ok() {
			return
		}
		var found place
		var subject tables.Subject
		for _, name := range some {
			if ruling := p.entry(name, nil, &found, &subject); !ruling.Allowed {
				r.withhold(dir, name)
			}
			// A name that is not listed may still be shown, as a mask is. Each event is judged when it is played.
			r.enqueue(r.missed(s, slot{dir, name}, &found, renamed)...)
		}
		p.close()
	}
	t.Lock()
	defer t.Unlock()
	dir.listedWhole()
}

// names returns the names that a survey's folder has or had, and whether any has come or gone since the survey's start.
func (r *relay) names(s *survey) (names []string, renamed, ok bool) {
	p, status := r.fs.admit(nil, new(fuse.InHeader), quietList, ref{id: s.dir.id, reading: true}, ref{})
	if !status.Ok() {
		return nil, false, false
	}
	defer p.close()
	spareAtime(p.at.fd)
	entries, err := p.readFolder()
	names = slices.Collect(maps.Keys(s.known))
	for _, e := range entries {
		if e.position > afterDotDot && s.known[e.name] == nil {
			names = append(names, e.name)
		}
	}
	return names, !p.at.info.Ctime.Before(s.since), err == nil && p.ruling.Entry != nil
}

// missed returns the events that would have told of what a survey has found at a name.
func (r *relay) missed(s *survey, at slot, found *place, renamed bool) (events []*event) {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	file, old, n := &found.info, s.known[at.name], at.occupant()
	add := func(mask uint32) {
		events = append(events, &event{slot: at, mask: mask, old: old, heard: time.Now()})
	}
	unseen := s.fresh && n == nil
	within := func(when time.Time) bool {
		return !when.IsZero() && (unseen || !when.Before(s.since)) && !when.After(s.until)
	}
	switch {
	case !found.exists:
		if old == nil || found.unread || old.own.changed > s.until.UnixNano() {
			return nil
		}
		if add(unix.IN_DELETE); old.folder != nil {
			events[0].mask |= unix.IN_ISDIR
		}
		return events
	case isOwnEdit(n, file, &event{}):
		return nil
	case old != nil && !old.madeUp() && old.key != file.key():
		add(unix.IN_MOVED_TO)
	case old == nil && within(file.Born) && (n == nil || n.own.changed == 0), unseen && within(file.Ctime):
		add(unix.IN_CREATE)
	case !within(file.Ctime):
		return nil
	case old == nil && n == nil && renamed:
		add(unix.IN_MOVED_TO)
	}
	if file.IsRegular() {
		add(unix.IN_MODIFY | unix.IN_CLOSE_WRITE)
	}
	return events
}
