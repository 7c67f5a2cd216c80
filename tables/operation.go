package tables

import (
	"context"
	"io"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Op is a kind of filesystem operation. Its text is the audit log's op field.
type Op string

// The operations that a filesystem puts to a judge.
const (
	OpLookup   Op = "lookup"   // find a name, or read its attributes
	OpList     Op = "list"     // list a folder
	OpOpen     Op = "open"     // open a file that exists
	OpReadlink Op = "readlink" // read or follow a symlink
	OpGetxattr Op = "getxattr" // read or list extended attributes

	OpCreate   Op = "create" // make and open a file where there is none
	OpMkdir    Op = "mkdir"
	OpMknod    Op = "mknod"
	OpSymlink  Op = "symlink"
	OpLink     Op = "link"
	OpUnlink   Op = "unlink"
	OpRmdir    Op = "rmdir"
	OpRename   Op = "rename"
	OpTruncate Op = "truncate" // set a file's size by its name
	OpSetattr  Op = "setattr"  // set mode, owner or times
	OpSetxattr Op = "setxattr" // set or remove an extended attribute
	OpWrite    Op = "write"    // change a file through a handle whose ruling had Screen set
	// OpFtruncate empties a file through a handle. The handle's own ruling stands, so only the loss of data is judged.
	OpFtruncate Op = "ftruncate"
)

// Identity tells one file from another, whatever their names.
// The zero Identity belongs to no file.
type Identity struct{ Dev, Ino uint64 }

// Stat is what a judge needs to know of a file.
type Stat struct {
	Identity
	Mode         uint32 // type and permission bits, as in stat(2)
	Nlink        uint32
	UID, GID     uint32
	Size         int64
	Mtime, Ctime time.Time
	Born         time.Time // zero where the filesystem does not record it
}

// IsDir reports whether s describes a folder. A nil Stat describes nothing.
func (s *Stat) IsDir() bool { return s != nil && s.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// IsRegular reports whether s describes a regular file.
func (s *Stat) IsRegular() bool { return s != nil && s.Mode&syscall.S_IFMT == syscall.S_IFREG }

// IsSymlink reports whether s describes a symlink.
func (s *Stat) IsSymlink() bool { return s != nil && s.Mode&syscall.S_IFMT == syscall.S_IFLNK }

// File reaches the very file that a Subject's Stat describes.
type File interface {
	// Open reads it. It fails if the file is not regular, or has been replaced.
	Open() (io.ReadCloser, error)
	// Writing reports whether anything still has it open, or mapped, for writing.
	Writing() bool
}

// Subject is one path of an operation, with what the filesystem found there.
// A judge must not keep it after answering.
type Subject struct {
	// Path is absolute and clean, lies at or under the source, and crosses no symlink.
	Path string
	// Folders has the identity of each folder from the source down to Path's parent.
	// It is empty for the source itself. A folder that is only a stand-in has the zero Identity.
	Folders []Identity
	// Stat is nil if nothing is at Path.
	Stat *Stat
	// File is set whenever Stat is.
	File File
	// Unread, if set, is the path at or above Path whose identity lookup failed or hung.
	Unread string
	// Stored, if set, is the path in a store that Stat and File describe, because a [Substitute] has led there.
	Stored string
	// Created is set while the handle that created this file through the mount is still open.
	Created bool
}

// InMadeUpFolder reports whether the subject's folder is on no disk.
func (s *Subject) InMadeUpFolder() bool {
	return len(s.Folders) > 0 && s.Folders[len(s.Folders)-1] == Identity{}
}

// Operation is one question to a judge.
type Operation struct {
	Op Op
	Subject
	// To is the new name of a link or a rename.
	To Subject
	// Flags holds open(2)'s flags for OpOpen and OpCreate, and renameat2(2)'s for OpRename.
	Flags uint32
	// Target is the symlink's text, for OpSymlink and OpReadlink.
	Target string
	// Size is the file's size after an OpTruncate or an OpWrite.
	Size int64
	// Content is the whole file as it would be after an OpWrite. It is nil if Size is over MaxScreened.
	Content []byte
	// PID is the caller's thread, or 0 if it is in a namespace that cannot be seen.
	PID uint32
	// Quiet marks a lookup that no program asked for by name. Its refusal is not reported.
	Quiet bool
	// Enters marks a lookup by which the caller asks to enter a folder.
	Enters bool
	// Memo is the judge's own, and may be set along with an Await. It must still be there when the operation is judged afresh.
	Memo any
}

// Face is the one that the operation mainly speaks of.
func (o *Operation) Face() Face {
	switch o.Op {
	case OpLookup, OpList, OpReadlink, OpGetxattr:
		return Read
	case OpOpen:
		if o.Flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY {
			return Read
		}
	}
	return Write
}

// Relocates reports whether the operation has a second path, in To.
func (o *Operation) Relocates() bool { return o.Op == OpRename || o.Op == OpLink }

// Exchanges reports whether the operation is a rename that swaps its two files.
func (o *Operation) Exchanges() bool { return o.Op == OpRename && o.Flags&unix.RENAME_EXCHANGE != 0 }

// MaxScreened is the most content that an OpWrite carries.
const MaxScreened = 16 << 10

// Ruling is a judge's answer. The zero Ruling refuses.
type Ruling struct {
	Allowed bool
	// Hidden makes a refusal answer ENOENT instead of EACCES.
	Hidden bool
	// Err, if set, is what a refusal answers instead, because a disk would.
	Err error
	// Void has an allowed OpSetattr succeed and change nothing.
	Void bool
	// Stat, if set, replaces the attributes on the disk in the answer to an OpLookup.
	Stat *Stat
	// Substitute, if set, backs the operation's name in place of the source's file, and ToSubstitute its new name.
	Substitute, ToSubstitute *Substitute
	// RenamedAs, if set, is what an allowed OpRename leaves at the new name in place of the file's own bytes.
	RenamedAs []byte
	// Fleeting says that the ruling can change with no change to the rules
	// or to this name, so it must not be cached.
	Fleeting bool
	// Brief says that it can change with no event in the source, and may be cached for a moment.
	Brief bool
	// Screen asks for an OpWrite before each change through the handle being opened, and an OpOpen after each read.
	Screen bool
	// Intercept, if set, is shown the first write through the handle being created, and can ask what file that has.
	// If it returns attributes, it has taken the write: nothing is written, and the handle shows them from then on.
	Intercept func(content []byte, file func() (*Stat, error)) (*Stat, error)
	// Entry judges the entries of an allowed OpList, as quiet lookups under the same rules as the listing.
	// If an entry's ruling has an Await, it is the listing that is judged afresh.
	Entry func(*Subject) Ruling
	// Extra has names for an allowed OpList to put to Entry besides the folder's own, since substitutes may back them.
	Extra []string
	// Steady says that the Extra names of an allowed OpList, or a file in a store, change only with the source's folder
	// or when the judge has the caches dropped. So they may be cached.
	Steady bool
	// Ahead has folders that the caller of an allowed OpOpen is about to look through, name by name. It is only advice.
	Ahead []string
	// CatchUp says that the caller who Enters must see all that the host has finished, however much the kernel has cached.
	CatchUp bool
	// Done, if set, is told how an allowed open or change of a name or of attributes has ended, before any rename can follow.
	Done func(error)
	// Await, on a refusal, waits for something that may lift it, such as a person's answer.
	// The filesystem calls it with no lock held, and judges the operation afresh if it returns true.
	Await func(context.Context) bool
}

// Users is what a Subject's File can also be, so that a judge can tell a database's own program from one that tidies up.
// Without it, nobody counts as using a database.
type Users interface {
	// Lockers returns the processes that have taken a record lock on a file, and have not closed it since.
	Lockers(Identity) []uint32
	// OpenForWriting reports whether any handle can change a file.
	OpenForWriting(Identity) bool
}

// View describes a mount to the judge that is about to rule for it.
type View struct {
	// Source and Mountpoint are canonical. Mountpoint is empty if the view is mounted in another namespace.
	Source, Mountpoint string
	ReadOnly           bool
	// Shared says that other users can use the view.
	Shared bool
}
