package fs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxDepth is how many folders deep a path may lie.
const maxDepth = 2048

// errPackedAway says that the host's git has packed what a folder held, and removed it. A ruling may now make it up.
var errPackedAway = fmt.Errorf("the folder has gone: %w", unix.ESTALE)

// fallback says when a handle that is open on a node may stand for it.
type fallback uint8

const (
	never fallback = iota
	// ifOrphan: the node's path has lost the file, and the file has no other name to be judged by.
	ifOrphan
	// ifWritable: that, or the path has lost it and the handle was allowed to change it.
	ifWritable
	always
)

// place is a resolved path: the file fd itself if name is empty, and otherwise name in the folder fd.
type place struct {
	fs     *filesystem
	node   *node // the node of fd
	route  *route
	fd     int
	owned  bool    // fd is closed with the place
	handle *handle // the handle that fd was borrowed from
	name   string
	// readable is set if fd was opened for reading rather than as a path.
	readable bool
	exists   bool
	info     info
	unread   bool
	ref      ref
	// substitute is the node that the request named, while that is looked for by its name, as a substitute's is.
	substitute *node
	wasMadeUp  bool // that node is made up, and not a store's
	// store is the folder that a ruling has led the name to, if any.
	store string
	// madeUp says that there is no fd: a ruling has made up the file, or the folder that would hold it.
	madeUp bool
	// detached is set if node has lost its name, and rights is then what the kernel will go on checking.
	detached bool
	rights   rights
}

// real reports whether the place is a file on the disk that the request may be about.
func (at *place) real() bool { return at.exists && at.substitute == nil && !at.madeUp }

// resolve finds what r names, and describes it in subject. It fails if the node is no longer at its path.
func (at *place) resolve(f *filesystem, r ref, subject *tables.Subject) error {
	t := f.nodes
	t.Lock()
	n := t.byID[r.id]
	if n != nil && r.name == "" && n.foundByName(r.held) {
		at.wasMadeUp = n.madeUp()
		at.substitute, n, r.name = n, n.parent, n.name
	}
	if n == nil || r.name != "" && n.folder == nil {
		t.Unlock()
		return unix.ESTALE
	}
	at.fs, at.ref, at.node, at.name = f, r, n, r.name
	at.describe(subject)
	want, volume, watch := n.key, n.volume, (r.watch || r.name != "") && n.wantsWatch()
	at.madeUp, at.detached, at.rights = n.madeUp(), !n.attached(), n.told.rights
	remembered := r.fromMemory && r.name == "" && n.isRemembered() && !at.detached && subject.Stored == ""
	if remembered {
		at.info = n.remembered()
	}
	t.Unlock()

	switch {
	case len(subject.Folders) > maxDepth:
		return unix.ENAMETOOLONG
	case at.madeUp:
		at.fd = -1
		return nil
	case remembered:
		at.fd = -1
		return at.found(nil, subject)
	case r.name == "":
		return at.resolveNode(cmp.Or(subject.Stored, subject.Path), want, volume, watch, subject)
	}
	if err := at.open(at.route.onDisk(), want, volume, unix.O_PATH, watch); err != nil {
		gone := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESTALE)
		if folder, _ := host.Split(at.route.path); gone && strings.HasSuffix(folder, "/objects") {
			return errPackedAway
		}
		return at.lost(err, at.route.path, subject)
	}
	return at.found(f.source.statEntry(&at.info, at.info.volume, at.fd, at.name), subject)
}

// resolveNode opens the place's own node, which should be the file want at a path on the disk.
func (at *place) resolveNode(path string, want key, v *volume, watch bool, subject *tables.Subject) error {
	if err := at.openNode(at.ref, path, want, v, watch); err != nil {
		return at.lost(err, subject.Path, subject)
	}
	return at.found(nil, subject)
}

// describe fills in what the node table knows of the place. The table is locked.
func (at *place) describe(subject *tables.Subject) {
	t, n := at.fs.nodes, at.node
	if n.folder != nil {
		at.route = t.route(n)
	}
	switch {
	case at.name != "":
		*subject = at.route.subject(at.name)
		n = n.folder.children[at.name]
	case n.folder != nil:
		subject.Path, subject.Folders = at.route.path, at.route.folders[:len(at.route.folders)-1]
		subject.Stored = at.route.stored
	default:
		*subject = t.route(n.parent).subject(n.name)
		if n.store != "" {
			subject.Stored = host.Join(n.store, n.name)
		}
	}
	subject.Created = n != nil && slices.ContainsFunc(n.handles, func(h *handle) bool { return h.created })
}

// claimName notes that the mount is about to make the place's name, so that the echo is not taken for the host's doing.
func (at *place) claimName() {
	at.fs.nodes.Lock()
	defer at.fs.nodes.Unlock()
	if _, absent := at.node.folder.absent[at.name]; absent {
		at.node.folder.absent[at.name] = true
	}
}

// open opens path, which must still be the file want.
func (at *place) open(path string, want key, v *volume, flags int, watch bool) error {
	fd, err := at.fs.source.open(&at.info, v, path, flags)
	if err != nil {
		return err
	}
	switch {
	case at.info.key() != want, at.detached && at.fs.opts.AllowOther && at.info.rights() != at.rights:
		err = unix.ESTALE
	case at.info.Nlink == 0 && at.node == at.fs.nodes.root:
		at.fs.warnOnce("the source folder has been removed: unmount, and mount it again when it is back")
		err = unix.ENOENT
	case watch && at.fs.watcher.watch(at.node, fd, want):
		err = at.info.Read(fd, "", 0) // no event tells of a change before the watch
	}
	if err != nil {
		closeFD(fd)
		return err
	}
	at.fd, at.owned, at.readable = fd, true, flags&unix.O_PATH == 0
	return nil
}

func (at *place) openNode(r ref, path string, want key, v *volume, watch bool) error {
	if r.held == always && at.borrow(always, v) {
		return nil
	}
	// O_NONBLOCK, in case the host has put a FIFO there.
	if r.reading && at.open(path, want, v, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, watch) == nil {
		return nil
	}
	err := at.open(path, want, v, unix.O_PATH, watch)
	if errors.Is(err, unix.ESTALE) && want.kind == unix.S_IFREG && (r.lastTry || !at.detached) {
		err = at.openSuccessor()
	}
	if err != nil && at.borrow(r.held, v) {
		return nil
	}
	return err
}

// openSuccessor opens the file that has replaced the node's own, if the node can become that.
// The way leads through the node's folder, to be sure that this is still the folder being judged.
func (at *place) openSuccessor() error {
	t, n := at.fs.nodes, at.node
	t.Lock()
	path, want, v, name := t.route(n.parent).onDisk(), n.parent.key, n.parent.volume, n.name
	stored := n.store != ""
	t.Unlock()
	if stored {
		return unix.ESTALE
	}
	dir := place{fs: at.fs}
	if err := dir.open(path, want, v, unix.O_PATH, false); err != nil {
		return err
	}
	defer dir.close()
	fd, err := at.fs.source.reach(&at.info, v, dir.fd, name, unix.O_PATH)
	if err != nil {
		return err
	}
	t.Lock()
	ok := t.checked(n, &at.info) && (n.key == at.info.key() || t.canBecome(n, &at.info))
	t.Unlock()
	if !ok {
		closeFD(fd)
		return unix.ESTALE
	}
	at.fd, at.owned = fd, true
	return nil
}

// borrow makes the place one of its node's open handles, if there is one and when allows it.
func (at *place) borrow(when fallback, v *volume) bool {
	if when == never || v.overdue.Load() > 0 {
		return false
	}
	h := at.fs.nodes.anyHandle(at.node)
	if h == nil {
		return false
	}
	at.info.volume = v
	err := at.info.Read(h.fd, "", 0)
	if fit := when == always || at.info.Nlink == 0 || when == ifWritable && h.writable(); err != nil || !fit {
		h.letGo()
		return false
	}
	at.fd, at.handle = h.fd, h
	return true
}

// lost sorts the failure to open a node into an answer for the caller and an unread path for the judge.
func (at *place) lost(err error, path string, subject *tables.Subject) error {
	switch {
	case errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ESTALE):
		return unix.ESTALE // the kernel looks the whole path up again
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE):
		at.fs.warnOnce(outOfDescriptors)
		return err
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENAMETOOLONG):
		return err
	}
	at.unread, subject.Unread = true, path
	return nil
}

// found takes in the outcome of a stat of the place.
func (at *place) found(err error, subject *tables.Subject) error {
	switch {
	case err == nil:
		at.exists, subject.Stat, subject.File = true, &at.info.Stat, at
		return nil
	case errors.Is(err, unix.ENOENT):
		return nil
	}
	return at.lost(err, subject.Path, subject)
}

func (at *place) close() {
	if at.owned {
		closeFD(at.fd)
	}
	if at.handle != nil {
		at.handle.letGo()
	}
	at.owned, at.handle = false, nil
}

// openFile opens the regular file that was found at the place, and no other.
func (at *place) openFile(flags int) (int, error) {
	if !at.info.IsRegular() {
		return -1, unix.ESTALE
	}
	if at.name == "" {
		return host.Reopen(at.fd, flags)
	}
	var now info
	fd, err := at.reachEntry(&now)
	if err != nil {
		return -1, err
	}
	defer closeFD(fd)
	if now.key() != at.info.key() {
		return -1, unix.ESTALE
	}
	return host.Reopen(fd, flags)
}

// reachEntry opens what has the place's name now. A folder that was taken from memory has no descriptor.
func (at *place) reachEntry(now *info) (int, error) {
	if at.fd < 0 && at.route != nil {
		return at.fs.source.open(now, at.info.volume, host.Join(at.route.path, at.name), unix.O_PATH)
	}
	return at.fs.source.reach(now, at.info.volume, at.fd, at.name, unix.O_PATH)
}

// Open implements [tables.File].
func (at *place) Open() (io.ReadCloser, error) {
	fd, err := at.openFile(unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), at.name), nil
}

// Writing implements [tables.File]. The kernel reports a close only after close(2) has returned,
// so a writer gets a moment to go.
func (at *place) Writing() bool {
	for pause := time.Millisecond; at.fs.nodes.hasHandle(at.info.Identity, (*handle).writable) || at.refusesLease(); pause *= 2 {
		if pause > 200*time.Millisecond {
			return true
		}
		time.Sleep(pause)
	}
	return false
}

// refusesLease finds the writers that have no handle here: the host's, and passthrough mappings that have outlived theirs.
func (at *place) refusesLease() bool {
	if !at.info.IsRegular() || !at.info.volume.local.Load() {
		return false
	}
	fd, err := at.openFile(unix.O_RDONLY)
	if err != nil {
		return true
	}
	defer closeFD(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
