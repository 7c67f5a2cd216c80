package fs

import (
	"context"
	"os"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/tables"
)

type judgeFunc func(*tables.Operation) tables.Ruling

func (j *judgeFunc) Judge(_ context.Context, op *tables.Operation) tables.Ruling {
	// The watcher asks these from a goroutine of its own, while a test may be setting j.
	if op.Op == tables.OpList && op.Quiet {
		return tables.Ruling{}
	}
	return (*j)(op)
}

func allow(*tables.Operation) tables.Ruling { return tables.Ruling{Allowed: true} }

// rig is a filesystem with no kernel, whose handlers a test calls itself. Its source has d/f and the link d/l.
type rig struct {
	*filesystem
	t       *testing.T
	dir     string
	judge   judgeFunc
	d, f, l uint64
}

func newRig(t *testing.T) *rig {
	t.Helper()
	b := &rig{judge: allow}
	b.start(t, &b.judge)
	return b
}

func (b *rig) start(t *testing.T, judge Judge) {
	t.Helper()
	_, dir := testSource(t)
	must(t, os.Mkdir(dir+"/d", 0o755), os.WriteFile(dir+"/d/f", []byte("text"), 0o644), os.Symlink("f", dir+"/d/l"))
	b.t, b.dir = t, dir
	f, err := newFilesystem("", Options{Source: dir, Judge: judge})
	must(t, err)
	silent, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	must(t, err)
	server, err := f.serve(silent, func() error { return nil })
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	b.filesystem = f
	b.d = b.lookup(fuse.FUSE_ROOT_ID, "d")
	b.f, b.l = b.lookup(b.d, "f"), b.lookup(b.d, "l")
}

func on(id uint64) *fuse.InHeader { return &fuse.InHeader{NodeId: id} }

func (b *rig) lookup(folder uint64, name string) uint64 {
	b.t.Helper()
	var out fuse.EntryOut
	if status := b.Lookup(nil, on(folder), name, &out); !status.Ok() {
		b.t.Fatalf("lookup of %s: %v", name, status)
	}
	return out.NodeId
}

func (b *rig) open(flags uint32) (fuse.OpenOut, fuse.Status) {
	var out fuse.OpenOut
	status := b.Open(nil, &fuse.OpenIn{InHeader: *on(b.f), Flags: flags}, &out)
	return out, status
}

func (b *rig) everyOperation() map[string]fuse.Status {
	d, f := *on(b.d), *on(b.f)
	_, read := b.open(unix.O_RDONLY)
	_, write := b.open(unix.O_WRONLY | unix.O_TRUNC)
	_, link := b.Readlink(nil, on(b.l))
	_, get := b.GetXAttr(nil, &f, "user.a", nil)
	_, list := b.ListXAttr(nil, &f, nil)
	return map[string]fuse.Status{
		"open": read, "truncating open": write, "readlink": link, "getxattr": get, "listxattr": list,
		"lookup":      b.Lookup(nil, &d, "f", new(fuse.EntryOut)),
		"getattr":     b.GetAttr(nil, &fuse.GetAttrIn{InHeader: f}, new(fuse.AttrOut)),
		"access":      b.Access(nil, &fuse.AccessIn{InHeader: f}),
		"list":        b.ReadDirPlus(nil, &fuse.ReadIn{InHeader: d, Size: 4096}, fuse.NewDirEntryList(make([]byte, 4096), 0)),
		"fsync":       b.FsyncDir(nil, &fuse.FsyncIn{InHeader: d}),
		"setattr":     b.SetAttr(nil, &fuse.SetAttrIn{SetAttrInCommon: fuse.SetAttrInCommon{InHeader: f, Valid: fuse.FATTR_SIZE}}, new(fuse.AttrOut)),
		"setxattr":    b.SetXAttr(nil, &fuse.SetXAttrIn{InHeader: f}, "user.a", nil),
		"removexattr": b.RemoveXAttr(nil, &f, "user.a"),
		"create":      b.Create(nil, &fuse.CreateIn{InHeader: d}, "new", new(fuse.CreateOut)),
		"mkdir":       b.Mkdir(nil, &fuse.MkdirIn{InHeader: d}, "new", new(fuse.EntryOut)),
		"mknod":       b.Mknod(nil, &fuse.MknodIn{InHeader: d, Mode: unix.S_IFIFO}, "new", new(fuse.EntryOut)),
		"symlink":     b.Symlink(nil, &d, "f", "new", new(fuse.EntryOut)),
		"link":        b.Link(nil, &fuse.LinkIn{InHeader: d, Oldnodeid: b.f}, "new", new(fuse.EntryOut)),
		"rename":      b.Rename(nil, &fuse.RenameIn{InHeader: d, Newdir: b.d}, "f", "new"),
		"unlink":      b.Unlink(nil, &d, "f"),
		"rmdir":       b.Rmdir(nil, on(fuse.FUSE_ROOT_ID), "d"),
	}
}

func TestZeroRulingRefusesEveryOperation(t *testing.T) {
	b := newRig(t)
	b.judge = func(*tables.Operation) tables.Ruling { return tables.Ruling{} }
	for name, status := range b.everyOperation() {
		if status != fuse.EACCES {
			t.Errorf("%s: got %v", name, status)
		}
	}
	entries, _ := os.ReadDir(b.dir + "/d")
	if text, _ := os.ReadFile(b.dir + "/d/f"); len(entries) != 2 || string(text) != "text" {
		t.Errorf("the source changed: %v, %q", entries, text)
	}
}

func TestOperationActsOnTheFolderThatWasJudged(t *testing.T) {
	b := newRig(t)
	must(t, os.Mkdir(b.dir+"/denied", 0o755))
	b.judge = func(op *tables.Operation) tables.Ruling {
		if op.Op == tables.OpMkdir {
			must(t, os.Rename(b.dir+"/d", b.dir+"/was"), os.Symlink("denied", b.dir+"/d"))
		}
		return allow(op)
	}
	b.Mkdir(nil, &fuse.MkdirIn{InHeader: *on(b.d), Mode: 0o755}, "new", new(fuse.EntryOut))
	if _, err := os.Stat(b.dir + "/was/new"); err != nil {
		t.Errorf("the folder was made elsewhere: %v", err)
	}
	if status := b.Unlink(nil, on(b.d), "f"); status != stale {
		t.Errorf("an operation in a folder that is now a link: got %v", status)
	}
}

func TestRenameSparesAFileThatAppearedAfterTheRuling(t *testing.T) {
	b := newRig(t)
	b.judge = func(op *tables.Operation) tables.Ruling {
		if op.Op == tables.OpRename {
			must(t, os.WriteFile(op.To.Path, []byte("the host's"), 0o644))
		}
		return allow(op)
	}
	status := b.Rename(nil, &fuse.RenameIn{InHeader: *on(b.d), Newdir: b.d}, "f", "new")
	if text, _ := os.ReadFile(b.dir + "/d/new"); status.Ok() || string(text) != "the host's" {
		t.Errorf("got %v, and the file holds %q", status, text)
	}
}

func TestAwaitHoldsNoLockAndLeadsToAFreshRuling(t *testing.T) {
	b := newRig(t)
	approved := false
	b.judge = func(op *tables.Operation) tables.Ruling {
		return tables.Ruling{Allowed: approved || op.Op != tables.OpOpen, Await: func(context.Context) bool {
			approved = b.Rename(nil, &fuse.RenameIn{InHeader: *on(b.d), Newdir: b.d}, "l", "moved").Ok()
			return approved
		}}
	}
	if _, status := b.open(unix.O_RDONLY); !status.Ok() {
		t.Errorf("got %v", status)
	}
}

func TestScreenedHandleJudgesEachWrite(t *testing.T) {
	b := newRig(t)
	b.judge = func(op *tables.Operation) tables.Ruling {
		return tables.Ruling{Allowed: string(op.Content) != "best", Screen: true}
	}
	opened, _ := b.open(unix.O_WRONLY)
	_, first := b.Write(nil, &fuse.WriteIn{InHeader: *on(b.f), Fh: opened.Fh}, []byte("b"))
	_, second := b.Write(nil, &fuse.WriteIn{InHeader: *on(b.f), Fh: opened.Fh, Offset: 2}, []byte("s"))
	if text, _ := os.ReadFile(b.dir + "/d/f"); !first.Ok() || second != fuse.EACCES || string(text) != "bext" {
		t.Errorf("got %v and %v, and the file holds %q", first, second, text)
	}
}

// rememberMissing looks a name up in d until its absence is remembered, which it is not if an event arrives meanwhile.
func (b *rig) rememberMissing(name string) {
	b.t.Helper()
	for range 100 {
		status := b.Lookup(nil, on(b.d), name, new(fuse.EntryOut))
		b.nodes.Lock()
		_, remembered := b.nodes.byID[b.d].folder.absent[name]
		b.nodes.Unlock()
		if status.Ok() && remembered {
			return
		}
	}
	b.t.Fatalf("the absence of %s is not remembered", name)
}

func TestForgottenNodesAreFreed(t *testing.T) {
	b := newRig(t)
	must(t, os.Link(b.dir+"/d/f", b.dir+"/d/twin"))
	twin := b.lookup(b.d, "twin")
	b.rememberMissing("missing")
	for _, id := range []uint64{twin, b.f, b.l, b.d} {
		b.Forget(id, 1)
	}
	b.nodes.Lock()
	defer b.nodes.Unlock()
	if t0 := b.nodes; len(t0.byID) != 1 || len(t0.byFile) != 1 || t0.absent != 0 || len(b.watcher.watches) > 1 {
		t.Errorf("left: %d nodes, %d files, %d missing names, %d watches", len(t0.byID), len(t0.byFile), t0.absent, len(b.watcher.watches))
	}
}
