package gitview

import (
	"context"
	"hash/fnv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// StandIn returns what git expects to find at a name that is denied as a file or as a folder, or nil if it expects nothing.
// It is made from the index alone, which the agent can read and write anyway.
// An error means that an index around the name could not be read.
func (v *View) StandIn(ctx context.Context, at *tables.Subject, asFile, asFolder bool) (st *tables.Stat, err error) {
	for path, r := range v.indexes(ctx, at.Path) {
		if r.err != nil {
			err = r.err
		}
		entry, tracked := r.index.Lookup(path)
		tracked = tracked && expected(entry)
		switch {
		case tracked && entry.Mode != gitfiles.ModeGitlink && asFile:
			return onDevice(at, fileStandIn(entry)), nil
		case asFolder && (tracked && entry.Mode == gitfiles.ModeGitlink || expectsBelow(r.index, path)):
			return onDevice(at, folderStandIn(at.Path)), nil
		}
	}
	return nil, err
}

// expected reports whether git would take a missing file for the loss of something committed, staged or meant to be.
func expected(entry gitfiles.Entry) bool { return !entry.SkipWorktree }

func expectsBelow(index *gitfiles.Index, folder string) bool {
	for entry := range index.Below(folder) {
		if expected(entry) {
			return true
		}
	}
	return false
}

func fileStandIn(entry gitfiles.Entry) *tables.Stat {
	// The agent chooses the entry's mode, so only what git itself would write is taken from it.
	mode := gitfiles.ModeOf(entry.Mode)
	if mode == unix.S_IFLNK {
		mode |= 0o777
	}
	return &tables.Stat{
		Identity: tables.Identity{Ino: uint64(entry.Ino)}, Mode: mode, Nlink: 1, UID: entry.UID, GID: entry.GID,
		Size: int64(entry.Size), Mtime: entry.Mtime, Ctime: entry.Ctime,
	}
}

func folderStandIn(path string) *tables.Stat {
	// Tools that look for loops need folders to differ. Real inode numbers do not reach this high.
	ino := fnv.New32a()
	ino.Write([]byte(path))
	return &tables.Stat{
		Identity: tables.Identity{Ino: 1<<47 | uint64(ino.Sum32())}, Mode: unix.S_IFDIR | 0o755, Nlink: 2,
		UID: uint32(unix.Getuid()), GID: uint32(unix.Getgid()), Mtime: time.Unix(0, 0), Ctime: time.Unix(0, 0),
	}
}

// onDevice puts a stand-in on the source's device, whose inode numbers the view passes on as they are.
func onDevice(at *tables.Subject, st *tables.Stat) *tables.Stat {
	if len(at.Folders) > 0 {
		st.Dev = at.Folders[0].Dev
	}
	return st
}
