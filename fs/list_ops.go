package fs

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// OpenDir is left unimplemented. The kernel then opens folders by itself and serves whole listings from
// its cache, but a listing has no handle to keep its position in. So a position is the hash of a name,
// which holds whatever is added or removed meanwhile, and says nothing of the names that are left out.
const (
	afterDot    = 1
	afterDotDot = 2
	endOfList   = math.MaxInt64
)

var positionSeed = maphash.MakeSeed()

// dirent is a name as the folder gave it.
type dirent struct {
	position uint64
	name     string
	ino      uint64
	mode     uint32
}

// listed is an entry that the judge has let through.
type listed struct {
	dirent
	at     place
	ruling tables.Ruling
}

var batches = sync.Pool{New: func() any { return new([]listed) }}

// ReadDirPlus lists a folder, and answers the lookup of each name in advance.
func (f *filesystem) ReadDirPlus(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	if in.Offset == endOfList {
		return fuse.OK
	}
	op := tables.Operation{Op: tables.OpList}
	for {
		p, status := f.admit(cancel, &in.InHeader, op, ref{id: in.NodeId, reading: true, watch: true}, ref{})
		if !status.Ok() {
			return status
		}
		var await func(context.Context) bool
		func() {
			defer p.close()
			if p.op.Quiet {
				spareAtime(p.at.fd)
			}
			status = p.list(in, out)
			await, op.Memo = p.entryAwait, p.op.Memo
		}()
		if await == nil || !sitOut(f.life, await) {
			return status
		}
	}
}

// list answers with the entries from an offset on, or with none if one of them must be waited for.
func (p *pass) list(in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	f := p.fs
	if n := p.at.substitute; n != nil { // A made-up folder, which was found by its name.
		f.nodes.Lock()
		p.at.node, p.at.route = n, f.nodes.route(n)
		f.nodes.Unlock()
	}
	rest, err := p.listingAfter(in.Offset)
	if err != nil {
		return statusOf(err)
	}
	batch, _ := batches.Get().(*[]listed)
	defer batches.Put(batch)
	var found sifting
	*batch, found = p.sift(rest, int(in.Size), (*batch)[:0])
	defer clear(*batch)
	if p.entryAwait != nil {
		return fuse.EACCES
	}
	if found.whole && len(*batch) > 0 {
		(*batch)[len(*batch)-1].position = endOfList
	}

	f.nodes.Lock()
	defer f.nodes.Unlock()
	for i := range *batch {
		e := &(*batch)[i]
		entry := out.AddDirLookupEntry(fuse.DirEntry{Name: e.name, Ino: e.ino, Mode: e.mode, Off: e.position})
		if e.at.exists {
			p.introduce(&e.at, &e.ruling, entry)
		}
	}
	if found.irregular || p.ruling.Extra != nil {
		p.at.node.folder.irregular = true
	}
	if found.whole {
		p.at.node.folder.listing, p.at.node.folder.given = nil, true
		p.at.node.listedWhole()
	}
	if !found.steady || p.shelfLife(p.at.node, "", &p.ruling) != lasting {
		f.keepPagesBriefly(p.at.node)
	}
	return fuse.OK
}

// sifting is what the judging of some entries has found.
type sifting struct {
	whole     bool // it reached the end
	steady    bool // every ruling, for or against, may be cached
	irregular bool // a name was left out, or has no node
}

// sift judges entries until their answers fill room bytes.
func (p *pass) sift(entries []dirent, room int, batch []listed) ([]listed, sifting) {
	const overhead = int(unsafe.Sizeof(fuse.EntryOut{})) + 24
	subject, found := new(tables.Subject), sifting{steady: p.ruling.Steady || p.ruling.Extra == nil && !p.at.madeUp}
	for _, d := range entries {
		size := overhead + (len(d.name)+7)&^7
		if size > room {
			return batch, found
		}
		batch = append(batch, listed{dirent: d})
		if e := &batch[len(batch)-1]; d.position > afterDotDot {
			e.ruling = p.entry(d.name, nil, &e.at, subject)
			if p.entryAwait = e.ruling.Await; p.entryAwait != nil {
				return batch, sifting{}
			}
			found.irregular = found.irregular || !e.ruling.Allowed || !e.at.exists
			found.steady = found.steady && !e.ruling.Fleeting && !e.at.unread && (!e.at.madeUp || p.ruling.Steady) && (e.at.store == "" || e.ruling.Steady)
			if !e.ruling.Allowed || !e.at.exists && !e.at.unread {
				p.fs.relay.leftOut(p.at.node, d.name, e.ruling.Allowed)
				batch = batch[:len(batch)-1]
				continue
			}
			if e.at.exists {
				e.ino, e.mode = p.fs.source.shownInode(&e.at.info), e.at.info.Mode
			}
		}
		room -= size
	}
	found.whole = true
	return batch, found
}

// listingAfter returns the folder's entries past a position, in order.
func (p *pass) listingAfter(position uint64) ([]dirent, error) {
	t, dir := p.fs.nodes, p.at.node.folder
	t.Lock()
	entries := dir.listing
	t.Unlock()
	if position == 0 || entries == nil {
		var err error
		if entries, err = p.readFolder(); err != nil {
			return nil, err
		}
		for _, name := range p.ruling.Extra {
			entries = append(entries, dirent{position: positionOf(name), name: name})
		}
		slices.SortFunc(entries, func(a, b dirent) int { return cmp.Compare(a.position, b.position) })
		entries = slices.CompactFunc(entries, func(a, b dirent) bool { return a.name == b.name })
		t.Lock()
		if dir.listing = nil; p.epoch == p.fs.watcher.epoch.Load() || position != 0 {
			dir.listing = entries
		}
		t.Unlock()
	}
	first, _ := slices.BinarySearchFunc(entries, position+1, func(d dirent, at uint64) int { return cmp.Compare(d.position, at) })
	return entries[first:], nil
}

// spareAtime is for a read that no program has asked for. Only the file's owner can keep that out of its atime.
func spareAtime(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NOATIME) }

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (p *pass) readFolder() ([]dirent, error) {
	if p.at.madeUp {
		return nil, nil
	}
	fd := p.at.fd
	if !p.at.readable {
		var err error
		if fd, err = host.Reopen(fd, unix.O_RDONLY|unix.O_DIRECTORY); err != nil {
			return nil, err
		}
		defer closeFD(fd)
	}
	buf, _ := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buf)
	var entries []dirent
	for {
		size, err := unix.Getdents(fd, buf[:])
		if err != nil {
			return nil, err
		}
		if size == 0 {
			return entries, nil
		}
		for rest := buf[:size]; len(rest) > 0; {
			var d fuse.DirEntry
			rest = rest[d.Parse(rest):]
			ino := p.fs.source.inodeNumber(tables.Identity{Dev: p.at.info.Dev, Ino: d.Ino})
			entries = append(entries, dirent{positionOf(d.Name), d.Name, ino, d.Mode})
		}
	}
}

func positionOf(name string) uint64 {
	switch name {
	case ".":
		return afterDot
	case "..":
		return afterDotDot
	}
	return maphash.String(positionSeed, name)>>2 + afterDotDot + 1
}

func (f *filesystem) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	p, status := f.admit(cancel, &in.InHeader, quietLookup, ref{id: in.NodeId}, ref{})
	if !status.Ok() {
		return status
	}
	if p.at.madeUp {
		p.close()
		return fuse.OK
	}
	fd, err := host.Reopen(p.at.fd, unix.O_RDONLY|unix.O_DIRECTORY)
	p.close() // a slow disk must not hold up renames
	if err != nil {
		return statusOf(err)
	}
	defer closeFD(fd)
	return statusOf(unix.Fsync(fd))
}
