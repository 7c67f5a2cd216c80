package fs

import (
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// info is a file's attributes, as the disk gave them.
type info struct {
	tables.Stat
	atime     unix.StatxTimestamp
	blocks    uint64
	blockSize uint32
	rdev      uint32
	mountID   uint64
	volume    *volume
}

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

// stat fills in i from name in the folder fd, or from fd itself if name is empty. It follows no link.
func (i *info) stat(fd int, name string, flags int) error {
	var s unix.Statx_t
	flags |= unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT | unix.AT_EMPTY_PATH
	err := uninterrupted(func() error {
		return unix.Statx(fd, name, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME|unix.STATX_MNT_ID, &s)
	})
	if err != nil {
		return err
	}
	i.Stat = tables.Stat{
		Identity: tables.Identity{Dev: unix.Mkdev(s.Dev_major, s.Dev_minor), Ino: s.Ino},
		Mode:     uint32(s.Mode),
		Nlink:    s.Nlink,
		UID:      s.Uid,
		GID:      s.Gid,
		Size:     int64(s.Size),
		Mtime:    time.Unix(s.Mtime.Sec, int64(s.Mtime.Nsec)),
		Ctime:    time.Unix(s.Ctime.Sec, int64(s.Ctime.Nsec)),
	}
	if s.Mask&unix.STATX_BTIME != 0 {
		i.Born = time.Unix(s.Btime.Sec, int64(s.Btime.Nsec))
	}
	i.atime, i.blocks, i.blockSize, i.mountID = s.Atime, s.Blocks, s.Blksize, s.Mnt_id
	i.rdev = uint32(unix.Mkdev(s.Rdev_major, s.Rdev_minor))
	return nil
}

func (i *info) key() key {
	k := key{Identity: i.Identity, kind: i.Mode & unix.S_IFMT}
	if i.volume != nil && i.volume.keepsBirths.Load() {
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
	if !ruling.StandIn {
		attr.Ino, attr.Nlink = f.source.inodeNumber(i.Identity), i.Nlink
		attr.Atime, attr.Atimensec = uint64(i.atime.Sec), i.atime.Nsec
		attr.Blocks, attr.Blksize, attr.Rdev = i.blocks, i.blockSize, i.rdev
	}
	if f.opts.SoleOwner {
		attr.Owner = f.self
	}
	return attr
}
