package fs

import (
	"context"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// scene is one call of the replayer's, with what its lookups are to find.
type scene struct {
	call replay.Call
	// at has the name that the call is about, and to the new name of a move. Either end of a move may be nil, for outside.
	at, to *end
	folder bool
	// folders are what the threads in listers are to list.
	folders []string
	listers []uint32
	// onlyIf, if set, can call the scene off once it has begun.
	onlyIf func() bool
	// resizing is the node whose size the kernel may be about to set, from an answer that it was given. over ends that.
	resizing atomic.Uint64
	over     chan struct{}
}

// end is a name in a scene. Its last two fields belong to the node table's lock.
type end struct {
	*event
	// now is what the view shows there, if anything.
	now key
	// part is what the replayer is to find.
	part part
	// asked is set once the kernel has taken its idea of the name from this scene, and revived is the node that it got, if any.
	asked   bool
	revived *node
}

type part uint8

const (
	asItIs    part = iota // what any program would find
	vacant                // nothing
	departing             // the old node, or else a ghost
	replaced              // the old node, or else nothing
)

// tries bounds the attempts at one event, which programs can thwart by looking its name up in between.
const tries = 4

func (r *relay) playAll() {
	defer close(r.played)
	defer r.dismiss()
	for idle := time.After(warmAfter); ; {
		select {
		case <-idle:
			idle = r.warm()
		case e := <-r.errands:
			r.run(e)
		case <-r.queued:
		case <-r.life.Done():
			return
		}
		for e := r.next(); e != nil && r.life.Err() == nil; e = r.next() {
			r.hire()
			if e.mask&nameEvents != 0 {
				r.playName(e)
			} else {
				r.playEdit(e)
			}
		}
		r.rest()
	}
}

// rest has the replayer let go of the mount.
func (r *relay) rest() {
	if r.replayer != nil {
		r.order(replay.Order{Call: replay.Rest})
	}
}

// look returns what the view shows at a name. What a store backs does not follow the source, and counts as nothing.
func (r *relay) look(at slot) (file info, shown bool) {
	ctx, cancel := context.WithTimeout(r.life, host.Patience)
	defer cancel()
	who := &fuse.InHeader{Caller: fuse.Caller{Pid: r.thread.Load()}}
	p, status := r.fs.admit(ctx.Done(), who, quietLookup, ref{id: at.dir.id, name: at.name}, ref{})
	if !status.Ok() {
		return info{}, false
	}
	defer p.close()
	if !p.at.exists || p.at.store != "" || !shows(&p.ruling) {
		return info{}, false
	}
	return p.at.info, true
}

// wasShown reports whether the file that has left e's name was in the view, and the view has lost it too.
func (r *relay) wasShown(e *event) bool {
	t, op := r.fs.nodes, quietLookup
	t.Lock()
	old := e.predecessor(key{})
	seen, listed := old != nil && !old.isHidden(), e.dir.folder.relayed.forget(e.name)
	op.Subject = t.route(e.dir).subject(e.name)
	t.Unlock()
	// Its folder may have gone too, so there is nothing for the gate to resolve.
	r.fs.names.RLock()
	defer r.fs.names.RUnlock()
	ruling := r.fs.opts.Judge.Judge(r.life, &op)
	// Some files are shown only for what they hold, as a mask is, so their names are denied once they have gone.
	return ruling.Substitute == nil && (seen || listed && ruling.Allowed)
}

// isHidden reports whether the last ruling on n, or on a folder above it, kept the file from programs. The node table is locked.
func (n *node) isHidden() bool { return n.hidden || n.parent != nil && n.parent.isHidden() }

// shows reports whether a ruling gives programs more of a file than a stand-in's attributes.
func shows(ruling *tables.Ruling) bool {
	if s := ruling.Substitute; s != nil {
		return s.Open != nil
	}
	return ruling.Allowed
}

// departure returns the end for a name that a file has left, or nil if watchers may not be told.
func (r *relay) departure(e *event) *end {
	if !r.wasShown(e) {
		return nil
	}
	x := &end{event: e, part: departing}
	if file, shown := r.look(e.slot); shown {
		x.now = file.key()
	}
	return x
}

// arrival returns the end for a name that a file has come to, or nil if watchers may not be told.
func (r *relay) arrival(e *event) *end {
	file, shown := r.look(e.slot)
	if !shown {
		r.withhold(e.dir, e.name)
		return nil
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	e.dir.folder.relayed.note(e.name, true)
	if e.mask&unix.IN_MOVED_TO != 0 {
		return &end{event: e, now: file.key(), part: replaced}
	}
	if file.IsDir() {
		r.noteFresh(e.slot)
	}
	return &end{event: e, now: file.key(), part: vacant}
}

// inUse reports whether a program holds the file that is at x. For a call to be made there the kernel must drop the name,
// and that program would find its path, or its working folder, deleted. The node table is locked.
func (x *end) inUse() bool {
	n := x.occupant()
	return n != nil && n.key == x.now && (len(n.handles) > 0 || n.folder != nil && n.folder.relayed.entered)
}

// usable returns x, if a call can be made there.
func (r *relay) usable(x *end) *end {
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	if x == nil || r.isOvertaken(x.event) || x.inUse() {
		return nil
	}
	x.asked = false
	return x
}

func (r *relay) playName(e *event) {
	r.awaitPair(e)
	var from, to *end
	if e.mask&arrivals != 0 {
		to = r.arrival(e)
	} else if from = r.departure(e); e.to != nil {
		to = r.arrival(e.to)
	}
	for range tries {
		if s := nameScene(e, r.usable(from), r.usable(to)); s == nil || r.play(s) {
			break
		}
	}
	for _, x := range []*end{from, to} {
		if x != nil {
			r.tidy(x, x == to)
		}
	}
}

func nameScene(e *event, from, to *end) *scene {
	var s scene
	switch {
	case to != nil:
		s.folder = to.now.kind == unix.S_IFDIR
	case from != nil:
		s.folder = e.mask&unix.IN_ISDIR != 0
	default:
		return nil
	}
	switch creates := e.mask&unix.IN_CREATE != 0; {
	case e.mask&unix.IN_MOVE != 0:
		s.call, s.at, s.to = replay.Move, from, to
	case creates && s.folder:
		s.call, s.at = replay.CreateFolder, to
	case creates:
		s.call, s.at = replay.Create, to
	case s.folder:
		s.call, s.at = replay.DeleteFolder, from
	default:
		s.call, s.at = replay.Delete, from
	}
	return &s
}

// tidy follows the call about a name, if the kernel already had a node for what is there now.
func (r *relay) tidy(x *end, arrived bool) {
	t := r.fs.nodes
	t.Lock()
	n := x.occupant()
	current, told := n != nil && n.key == x.now, x.asked || r.isOvertaken(x.event)
	t.Unlock()
	if !current {
		return
	}
	call := replay.Look // The kernel gives the node its name back.
	switch {
	case !arrived:
	case n.folder != nil && !told:
		call = replay.Attrib
	case n.folder == nil && (!told || n == x.old && x.part == replaced):
		call = replay.Modify // The node has become the new file, and its watchers have heard nothing.
	}
	if n.folder != nil || call != replay.Look {
		r.play(&scene{call: call, at: &end{event: x.event}})
	}
	if n.folder != nil && arrived && x.part == replaced {
		r.fs.review(n, &change{whole: true}) // Its new place bears on all that is in it.
	}
}

func (r *relay) playEdit(e *event) {
	file, shown := r.look(e.slot)
	t := r.fs.nodes
	t.Lock()
	own := isOwnEdit(e.occupant(), &file, e)
	t.Unlock()
	if !shown || own {
		return
	}
	if e.mask&unix.IN_MODIFY != 0 {
		r.play(&scene{call: replay.Modify, at: &end{event: e}})
	}
	if e.mask&unix.IN_ATTRIB != 0 {
		r.play(&scene{call: replay.Attrib, at: &end{event: e}})
	}
	if e.mask&unix.IN_CLOSE_WRITE == 0 || !file.IsRegular() {
		return
	}
	isData := func() bool {
		file, _ = r.look(e.slot)
		return file.Mode&0o111 == 0
	}
	// It is asked again once the scene holds up whoever would run the file.
	if file.Mode&0o111 == 0 {
		r.play(&scene{call: replay.CloseWrite, at: &end{event: e}, onlyIf: isData})
	}
	if file.Mode&0o111 == 0 {
		return
	}
	// A program cannot be run while it is open for writing, so a ghost is opened in its place.
	ghost := &end{event: &event{slot: e.slot, heard: time.Now()}, now: file.key(), part: departing}
	for range tries {
		if r.usable(ghost) == nil || r.play(&scene{call: replay.CloseWrite, at: ghost}) {
			return
		}
	}
}

// play has the replayer make a scene's call, and reports whether it is pointless to try again.
func (r *relay) play(s *scene) (settled bool) {
	s.over = make(chan struct{})
	order := replay.Order{Call: s.call, Path: r.pathOf(s.at, outsideFrom), To: r.pathOf(s.to, outsideTo), Folders: s.folders}
	r.current.Store(s)
	succeeded := true
	if s.onlyIf == nil || s.onlyIf() {
		succeeded = r.order(order)
	}
	r.current.Store(nil)
	close(s.over)
	if succeeded || r.replayer == nil {
		return true
	}
	settled = true
	for _, x := range []*end{s.at, s.to} {
		r.fs.nodes.Lock()
		cached := x != nil && x.part != asItIs && !x.asked
		r.fs.nodes.Unlock()
		if cached {
			r.fs.device.ExpireName(x.dir.id, x.name, false)
			settled = false
		}
	}
	return settled
}

func (r *relay) pathOf(x *end, outside string) string {
	if x == nil {
		return path.Join(r.proof.Name, outside)
	}
	r.fs.nodes.Lock()
	defer r.fs.nodes.Unlock()
	return r.fromRoot(r.fs.nodes.route(x.dir).subject(x.name).Path)
}

// fromRoot returns a path of the source as the replayer has it.
func (r *relay) fromRoot(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, r.fs.opts.Source), "/")
}

// order reports whether a call succeeded. A replayer that has been killed is started again.
func (r *relay) order(order replay.Order) bool {
	for range 2 {
		r.hire()
		if r.replayer == nil {
			break
		}
		done := takeTurn(&r.fs.notifier.replaying)
		succeeded, err := r.replayer.Do(order)
		done()
		if err == nil {
			return succeeded
		}
		r.dismiss()
	}
	return false
}

// hire starts the replayer, if there is none.
func (r *relay) hire() {
	if r.replayer != nil || time.Now().Before(r.retryAt) || r.life.Err() != nil {
		return
	}
	var err error
	if r.replayer, err = r.start(r.life); err == nil {
		r.threads, err = r.replayer.Greet(r.proof)
	}
	if err == nil {
		r.thread.Store(r.threads.Replayer)
		return
	}
	r.dismiss()
	r.retryAt = time.Now().Add(time.Second)
	r.fs.opts.Log.Debugf("cannot start the replayer: %v", err)
	if r.life.Err() == nil && r.fs.opts.Replayer == nil { // A sandbox's thread ends only with the sandbox.
		r.fs.warnOnce("file watchers in the view do not hear of the host's edits, as no process could be started to tell them: " + err.Error())
	}
}

func (r *relay) dismiss() {
	if r.replayer != nil {
		r.replayer.Close(func() { r.thread.Store(0) })
		r.replayer = nil
	}
}
