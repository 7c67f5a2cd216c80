package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// info is a file's attributes, with the volume that it is on.
type info struct {
	host.Info
	volume *volume
}

// noVolume is that of what a ruling has made up.
var noVolume = new(volume)

func (i *info) madeUp() bool { return i.volume == noVolume }

// key says which file a node stands for.
type key struct {
	tables.Identity
	kind uint32
	born int64 // tells a file from an earlier one with its inode number, where the filesystem can
}

// stamp tells one state of a file from another. The zero stamp matches no file.
type stamp struct {
	size, mtime, ctime int64
	links              uint32
	rights
}

// rights is what the kernel checks a caller's permission against.
type rights struct{ mode, uid, gid uint32 }

func (i *info) key() key {
	k := key{Identity: i.Identity, kind: i.Mode & unix.S_IFMT}
	if i.madeUp() {
		k.Identity = tables.Identity{}
	}
	if i.madeUp() || i.volume != nil && i.volume.keepsBirths.Load() {
		k.born = i.Born.UnixNano()
	}
	return k
}

func (i *info) rights() rights { return rights{i.Mode, i.UID, i.GID} }

func (i *info) stamp() stamp {
	return stamp{i.Size, i.Mtime.UnixNano(), i.Ctime.UnixNano(), i.Nlink, i.rights()}
}

// settledStamp is the file's stamp if its next change is sure to alter that, and otherwise zero:
// two changes in one tick of the filesystem's clock get the same times.
func (i *info) settledStamp() stamp {
	if !i.volume.local.Load() || time.Since(i.Ctime) < host.Tick(i.Ctime) {
		return stamp{}
	}
	return i.stamp()
}

// present gives the kernel's form of what a ruling lets be shown of a file.
func (f *filesystem) present(i *info, ruling *tables.Ruling) fuse.Attr {
	shown := &i.Stat
	if ruling.Stat != nil {
		shown = ruling.Stat
	}
	attr := fuse.Attr{
		Ino:   shown.Ino,
		Size:  uint64(shown.Size),
		Mode:  shown.Mode,
		Nlink: max(shown.Nlink, 1),
		Owner: fuse.Owner{Uid: shown.UID, Gid: shown.GID},
	}
	attr.SetTimes(&shown.Mtime, &shown.Mtime, &shown.Ctime)
	if !i.madeUp() {
		attr.Ino, attr.Nlink = f.source.inodeNumber(shown.Identity), i.Nlink
		attr.Atime, attr.Atimensec = uint64(i.Atime.Sec), i.Atime.Nsec
		attr.Blocks, attr.Blksize, attr.Rdev = i.Blocks, i.BlockSize, i.Rdev
	}
	if f.opts.SoleOwner {
		attr.Owner = f.self
	}
	return attr
}
