package fs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

const (
	// sourceFlags are the open flags that the source is given. O_APPEND is applied write by write,
	// because a program can change it, and a mapped page must be written where it belongs.
	sourceFlags = unix.O_ACCMODE | unix.O_TRUNC | unix.O_SYNC | unix.O_DSYNC
	// openTries bounds the attempts at a file that the host keeps replacing.
	openTries = 16
)

// errRaced means that a name changed hands between the ruling and the create.
var errRaced = errors.New("the file was replaced while it was being opened")

func (f *filesystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return f.allowance.forHandle(func() fuse.Status { return f.open(cancel, in, out) })
}

func (f *filesystem) open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	at := ref{id: in.NodeId, reading: !writes(in.Flags)}
	if f.reopens.isRetry(f.nodes, &in.InHeader) {
		at.held, at.lastTry = ifOrphan, true
	}
	var status fuse.Status
	for range openTries {
		var p *pass
		if p, status = f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpOpen, Flags: in.Flags}, at, ref{}); status.Ok() {
			status = statusOf(p.open(in, out))
		}
		if status != stale && status != fuse.ENOENT {
			return status
		}
		// On the last try, whoever held the node may let go.
		if status == fuse.ENOENT || !at.lastTry {
			break
		}
	}
	// The name that the kernel had cached is out of date. It looks the path up again, and tries once more.
	if status = f.staleOrGone(&in.InHeader, status == fuse.ENOENT); status == stale {
		f.reopens.expect(f.nodes, &in.InHeader)
	}
	return status
}

// open opens the node that p has admitted, and closes p.
func (p *pass) open(in *fuse.OpenIn, out *fuse.OpenOut) error {
	if p.at.madeUp {
		defer p.close()
		return p.done(p.openMadeUp(out))
	}
	f := p.fs
	h, plan, err := p.openNode(in, out)
	if err != nil {
		return err
	}
	// Both come after the gate, since they can wait for the kernel.
	f.prepare(h, plan)
	if plan.retimed {
		host.Aside(f.expireEverything)
	}
	if plan.catchUp {
		err = f.catchUp()
	}
	f.relay.listAhead(plan.ahead)
	if err != nil {
		f.allowance.Give(-1) // release gives it back, and so does the failure of this open
		f.release(h)
	}
	return err
}

func (p *pass) openNode(in *fuse.OpenIn, out *fuse.OpenOut) (*handle, openPlan, error) {
	defer p.close()
	t, n := p.fs.nodes, p.at.node
	t.Lock()
	checked := t.checked(n, &p.at.info)
	t.Unlock()
	if !checked {
		return nil, openPlan{}, unix.ESTALE
	}
	h, err := p.openExisting(in.Mode&fuse.OPEN_KILL_SUIDGID != 0)
	if p.done(err) != nil {
		return nil, openPlan{}, err
	}
	t.Lock()
	defer t.Unlock()
	if h.node = n; !t.adopt(n, &p.at.info) {
		h.letGo()
		return nil, openPlan{}, unix.ESTALE
	}
	plan, err := p.grant(h, out)
	return h, plan, err
}

func (p *pass) openExisting(dropPrivileges bool) (*handle, error) {
	at, h := &p.at, &handle{fd: p.at.fd, flags: p.op.Flags}
	if at.readable {
		at.owned = false
		return h, nil
	}
	if p.ruling.Screen && h.writable() {
		h.rewrite = beginRewrite(at.fd, h.flags)
	}
	var err error
	if h.fd, err = at.openFile(int(h.flags & sourceFlags)); err != nil {
		return nil, err
	}
	if dropPrivileges {
		err = p.fs.dropPrivileges(h.fd)
	}
	// Truncation changes the attributes, and so does overlayfs when it copies a file up.
	if err = errors.Join(err, at.info.Read(h.fd, "", 0)); err != nil {
		h.letGo()
		return nil, err
	}
	return h, nil
}

func (f *filesystem) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return f.allowance.forHandle(func() fuse.Status { return f.create(cancel, in, name, out) })
}

func (f *filesystem) create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	for range openTries {
		p, status := f.admit(cancel, &in.InHeader, tables.Operation{Op: tables.OpCreate, Flags: in.Flags}, ref{id: in.NodeId, name: name}, ref{})
		if !status.Ok() {
			return status
		}
		if err := p.create(in, out); !errors.Is(err, errRaced) {
			return statusOf(err)
		}
	}
	return stale
}

// create makes the file that p has admitted, and closes p.
func (p *pass) create(in *fuse.CreateIn, out *fuse.CreateOut) error {
	defer p.close()
	f, at := p.fs, &p.at
	if at.madeUp {
		p.makeMadeUp(&out.EntryOut)
		return p.openMadeUp(&out.OpenOut)
	}
	if at.exists {
		// The kernel had cached the name as missing, so it has not checked the caller's rights to this file,
		// nor followed it if it is a link. ESTALE has it start again.
		if in.Flags&unix.O_EXCL != 0 {
			return unix.EEXIST
		}
		if f.opts.AllowOther || !at.info.IsRegular() {
			return unix.ESTALE
		}
	}
	h, err := p.openOrMake(in)
	if p.done(err) != nil {
		return err
	}
	f.nodes.Lock()
	defer f.nodes.Unlock()
	if h.created {
		f.nodes.detach(at.node, at.name)
	}
	h.node = p.introduce(at, &tables.Ruling{Fleeting: p.ruling.Fleeting || !h.created}, &out.EntryOut)
	if _, err = p.grant(h, &out.OpenOut); err != nil {
		h.node.lookups--
	}
	return err
}

func (p *pass) openOrMake(in *fuse.CreateIn) (*handle, error) {
	if p.at.exists {
		h, err := p.openExisting(in.OpenFlags&fuse.OPEN_KILL_SUIDGID != 0)
		if errors.Is(err, unix.ESTALE) || errors.Is(err, unix.ENOENT) {
			err = errRaced
		}
		return h, err
	}
	h := &handle{flags: in.Flags, created: true}
	// O_EXCL, because the ruling was for a file that is not there.
	err := p.fs.asCaller(in.Caller, in.Umask, func() (err error) {
		h.fd, err = host.Beneath(p.at.fd, p.at.name, int(in.Flags&sourceFlags)|unix.O_CREAT|unix.O_EXCL, p.fs.modeFor(in.Caller, in.Mode)&0o7777)
		return err
	})
	if errors.Is(err, unix.EEXIST) {
		return nil, errRaced
	}
	if err != nil {
		return nil, err
	}
	if err := p.at.info.Read(h.fd, "", 0); err != nil {
		h.letGo()
		return nil, err
	}
	return h, nil
}

// Flush is sent at each close(2), which ends the record locks that the process has on the file.
func (f *filesystem) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	h := f.nodes.handle(in.Fh)
	if h == nil {
		return fuse.EBADF
	}
	h.flushed.Store(true)
	f.locks.UnlockAll(h.file, in.LockOwner)
	if !h.writable() {
		return fuse.OK
	}
	if err := f.undoRefusedRewrite(h); err != nil {
		return statusOf(err)
	}
	f.expireTwins(h.file, h.node)
	if !h.volume.local.Load() {
		// A network filesystem reports a failed write at close.
		fd, err := host.Dup(h.fd)
		if err == nil {
			err = unix.Close(fd)
		}
		return statusOf(err)
	}
	return fuse.OK
}

func (f *filesystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	if h := f.nodes.handle(in.Fh); h != nil {
		f.release(h)
	}
}
