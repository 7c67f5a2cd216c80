package fs

import (
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// stale has the kernel look a whole path up again, and try once more.
const stale = fuse.Status(unix.ESTALE)

// ref is how a request names a path: a node, or a name in a folder's node.
type ref struct {
	id   uint64
	name string
	// reading opens a node for reading at once, which saves a second open if the judge agrees.
	reading bool
	// held says when a handle that is open on the node may stand for it.
	held fallback
	// watch has the node watched before it is looked at, so that what is found can be cached for long.
	watch bool
	// fromMemory lets a node be taken for what the kernel was last told, with no descriptor. It is for a review of rulings.
	fromMemory bool
	// lastTry marks an open that the kernel will not try again, so a node that has just lost its name may still follow it.
	lastTry bool
}

// pass is an operation that the judge has allowed, with the descriptors to carry it out on.
type pass struct {
	fs     *filesystem
	op     tables.Operation
	ruling tables.Ruling
	at, to place
	// epoch is the watcher's, from before anything was looked at.
	epoch uint64
	// waited says that the judge has held the operation up.
	waited bool
	// entryAwait is what a listing must wait for, once the pass is closed.
	entryAwait func(context.Context) bool
	own        ownChange
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// admit is the gate. It resolves at, and to if the operation has two ends, and puts what it found to the judge.
// The caller acts on the pass's descriptors, then closes it.
func (f *filesystem) admit(cancel <-chan struct{}, who *fuse.InHeader, op tables.Operation, at, to ref) (*pass, fuse.Status) {
	changing, replayed := changes(&op), f.relay.isReplayer(who)
	switch {
	case changing && (f.opts.ReadOnly || replayed):
		return nil, fuse.EROFS
	case replayed, !changing && op.Op != tables.OpOpen && f.relay.isLister(who):
		op.Quiet = true
	case who.Unique != 0:
		f.relay.noteUse()
	}
	op.PID = who.Pid
	for waited := false; ; waited = true {
		p, _ := passes.Get().(*pass)
		p.fs, p.op, p.epoch, p.waited = f, op, f.watcher.epoch.Load(), waited
		status, await := p.enter(at, to, &op.Memo)
		if status.Ok() {
			if changing {
				f.relay.expect(p)
			}
			return p, status
		}
		if status == stale && who.Unique != 0 && op.Op != tables.OpOpen { // An open has tries of its own.
			return nil, f.staleOrGone(who, false)
		}
		if await == nil {
			return nil, status
		}
		if ctx := (&fuse.Context{Caller: who.Caller, Cancel: cancel}); !sitOut(ctx, await) {
			if ctx.Err() != nil {
				return nil, fuse.EINTR
			}
			return nil, status
		}
	}
}

// sitOut runs a ruling's Await, which may be work of any length.
func sitOut(ctx context.Context, await func(context.Context) bool) (again bool) {
	host.Aside(func() { again = await(ctx) })
	return again
}

// enter tries once. Unless it succeeds, it closes p, also if the judge panics, and leaves the judge's memo for the next try.
func (p *pass) enter(at, to ref, memo *any) (status fuse.Status, await func(context.Context) bool) {
	if p.op.Op == tables.OpRename {
		p.fs.names.Lock()
	} else {
		p.fs.names.RLock()
	}
	status = fuse.EIO
	defer func() {
		if !status.Ok() {
			*memo = p.op.Memo
			p.close()
		}
	}()

	err := p.at.resolve(p.fs, at, &p.op.Subject)
	if errors.Is(err, errPackedAway) && !changes(&p.op) {
		// The kernel tries a stale path only once more, and may have done so for the file, which went just before its folder.
		p.at.fd, p.at.madeUp, err = -1, true, nil
	}
	if err == nil && to.id != 0 {
		err = p.to.resolve(p.fs, to, &p.op.To)
	}
	asked, flags := p.op.Op, p.op.Flags
	for again := true; again && err == nil; {
		p.op.Op, p.op.Flags = asked, flags
		if err = p.complete(); err == nil {
			p.judge()
			again, err = p.redirect()
		}
	}
	if err != nil {
		return statusOf(err), nil
	}
	return p.verdict(), p.ruling.Await
}

// judge gets the ruling. That on a folder's move, or on git's index, takes a look at each file in it.
func (p *pass) judge() {
	if p.op.Op == tables.OpRename && (p.at.info.IsDir() || p.to.name == "index") || p.op.Op == tables.OpOpen && strings.HasSuffix(p.op.Path, "/index") {
		host.Aside(p.ask)
	} else {
		p.ask()
	}
}

// ask does not pass on that a signal to the caller has cancelled its request. That must not turn into a refusal, so only Await hears of it.
func (p *pass) ask() { p.ruling = p.fs.opts.Judge.Judge(p.fs.life, &p.op) }

// complete adds to the question what can only be known once its path is resolved.
func (p *pass) complete() (err error) {
	switch p.op.Op {
	case tables.OpCreate, tables.OpMkdir:
		p.at.claimName()
	case tables.OpRename:
		p.to.claimName()
	}
	switch {
	case p.op.Op == tables.OpCreate && p.at.exists:
		p.op.Op = tables.OpOpen
		p.op.Flags |= unix.O_CREAT
	case p.op.Op == tables.OpReadlink && p.at.real() && p.at.name == "":
		p.op.Target, err = host.LinkText(p.at.fd)
	}
	return err
}

// keepsVerdict reports whether the question is only about the attributes of a file that is open.
// So fstat works on a file that was just created under a denied name.
func (p *pass) keepsVerdict() bool { return p.op.Op == tables.OpLookup && p.at.handle != nil }

func (p *pass) verdict() fuse.Status {
	r := &p.ruling
	switch {
	case p.keepsVerdict() && (!r.Allowed || r.Substitute != nil):
		p.ruling = tables.Ruling{Allowed: true, Fleeting: true}
		return fuse.OK
	case !r.Allowed && r.Err != nil:
		return statusOf(r.Err)
	case !r.Allowed && r.Hidden:
		return fuse.ENOENT
	case !r.Allowed:
		return fuse.EACCES
	case r.Substitute != nil, r.ToSubstitute != nil, p.at.madeUp, p.to.madeUp:
		return p.madeUpVerdict()
	case p.at.unread, p.to.unread:
		return fuse.EACCES
	case p.at.substitute != nil:
		return stale // The name has no substitute any more. The kernel looks the path up again.
	case p.op.Op == tables.OpLink && (p.op.Stored == "") != (p.op.To.Stored == ""):
		return fuse.EXDEV
	}
	return fuse.OK
}

// done tells the judge how the operation has ended.
func (p *pass) done(err error) error {
	p.own.succeeded = err == nil
	if p.ruling.Done != nil {
		p.ruling.Done(err)
	}
	return err
}

func (p *pass) close() {
	p.fs.relay.conclude(p)
	p.at.close()
	p.to.close()
	if p.op.Op == tables.OpRename {
		p.fs.names.Unlock()
	} else {
		p.fs.names.RUnlock()
	}
	*p = pass{}
	passes.Put(p)
}

// entry judges one name in the folder that an allowed OpList holds. If known is set, the disk is not looked at.
// It leaves no descriptor in at.
func (p *pass) entry(name string, known *info, at *place, subject *tables.Subject) tables.Ruling {
	*at = place{fs: p.fs, node: p.at.node, route: p.at.route, fd: p.at.fd, name: name}
	*subject = p.at.route.subject(name)
	var err error
	switch {
	case p.ruling.Entry == nil:
		return tables.Ruling{}
	case known != nil:
		at.info = *known
		err = at.found(nil, subject)
	case !p.at.madeUp:
		err = at.found(p.fs.source.statEntry(&at.info, p.at.info.volume, at.fd, name), subject)
	}
	judge := func() tables.Ruling {
		// A name that cannot be looked at is listed if its spelling is allowed. Any use of it is refused, with the reason.
		at.unread, subject.Unread = at.unread || err != nil, ""
		return p.ruling.Entry(subject)
	}
	ruling := judge()
	if store := storeOf(ruling.Substitute); store != "" && subject.Stored == "" {
		err = at.enterStore(store, subject)
		defer at.close()
		ruling = judge()
	}
	if s := ruling.Substitute; s != nil {
		at.makeUp(s)
		ruling.Allowed = ruling.Allowed && s.Listed
	}
	return ruling
}

// changes reports whether op would alter the source.
func changes(op *tables.Operation) bool {
	switch op.Op {
	case tables.OpLookup, tables.OpList, tables.OpReadlink, tables.OpGetxattr:
		return false
	case tables.OpOpen:
		return writes(op.Flags)
	default:
		return true
	}
}

func writes(openFlags uint32) bool { return openFlags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY }

func statusOf(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fuse.Status(errno)
	}
	return fuse.EIO
}
