// Package held keeps the changes that git has made in a view to files that it may not change.
//
// A change is a record, written once, and a folder of its own. What that folder has under the file's name is git's
// version: a file, a symlink, an empty folder, or nothing if git has removed it. So each later step of git's is
// one call on the disk, and a process that is killed leaves what git would have left there.
//
// The store goes by the source's paths, so all of a user's views that show a file share its change.
package held

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A Change is one that is held. Its exported fields never alter.
type Change struct {
	Record
	// Folder has git's version.
	Folder string

	store *Store
	// writer is one more than the thread that last changed git's version through this process.
	writer atomic.Uint64
	// compared is the last outcome of comparing the two versions.
	compared atomic.Pointer[comparison]
}

// A Record says what was there when git first changed a file. Its paths are canonical.
type Record struct {
	Path, WorkTree, GitDir string
	// Source is the state of the source's file.
	Source Version
	// StandIn is the blob that the index had for a file that git could not read, and so took that file for.
	StandIn gitfiles.ObjectID
	// Blob is the id under which the index had the source's bytes, if it did, and Head the commit that was checked out then.
	Blob, Head gitfiles.ObjectID
}

// A Version tells one state of a file from another. The zero Version is its absence.
// It leaves out the device, which a reboot may change, and the ctime, which a backup may.
type Version struct {
	Inode uint64 `json:"inode"`
	Mode  uint32 `json:"mode"`
	Size  int64  `json:"size"`
	Mtime int64  `json:"mtime_ns"`
}

// VersionOf describes a file, or with a nil st its absence.
func VersionOf(st *tables.Stat) Version {
	if st == nil {
		return Version{}
	}
	return Version{Inode: st.Ino, Mode: st.Mode, Size: st.Size, Mtime: st.Mtime.UnixNano()}
}

// storedRecord is a record on the disk. Paths are quoted as in Go, since JSON has only UTF-8.
type storedRecord struct {
	Path     string  `json:"path"`
	WorkTree string  `json:"work_tree"`
	GitDir   string  `json:"git_dir"`
	Source   Version `json:"source,omitzero"`
	StandIn  string  `json:"stand_in,omitempty"`
	Blob     string  `json:"blob,omitempty"`
	Head     string  `json:"head,omitempty"`
}

var errDamaged = errors.New("it is not the record of a held change")

func (r Record) encode() ([]byte, error) {
	return json.Marshal(storedRecord{strconv.Quote(r.Path), strconv.Quote(r.WorkTree), strconv.Quote(r.GitDir), r.Source, r.StandIn.String(), r.Blob.String(), r.Head.String()})
}

func decodeRecord(data []byte) (Record, error) {
	var stored storedRecord
	if json.Unmarshal(data, &stored) != nil {
		return Record{}, errDamaged
	}
	for _, field := range []*string{&stored.Path, &stored.WorkTree, &stored.GitDir} {
		text, err := strconv.Unquote(*field)
		if err != nil || !path.IsAbs(text) || path.Clean(text) != text {
			return Record{}, errDamaged
		}
		*field = text
	}
	if rest, _ := host.Below(stored.WorkTree, stored.Path); rest == "" {
		return Record{}, errDamaged
	}
	r := Record{Path: stored.Path, WorkTree: stored.WorkTree, GitDir: stored.GitDir, Source: stored.Source}
	r.StandIn, _ = objects.ParseID(stored.StandIn)
	// Without these, the source's file counts as edited.
	r.Blob, _ = objects.ParseID(stored.Blob)
	r.Head, _ = objects.ParseID(stored.Head)
	return r, nil
}

// Stored is the path of git's version.
func (c *Change) Stored() string { return host.Join(c.Folder, path.Base(c.Path)) }

// Stat describes git's version. It is nil if git has removed the file.
func (c *Change) Stat() (*tables.Stat, error) { return host.Machine.Find(c.Stored()) }

// Clear removes git's version, on behalf of a thread.
func (c *Change) Clear(pid uint32) error {
	c.Claim(pid)
	return errors.Join(c.NoteStaged(false), removeIfThere(c.Stored()))
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// NoteStaged records whether the last index that a view wrote has a file that the source lacks. If it does, and the index
// no longer has it, the host's git has removed the file, which has left no other trace.
func (c *Change) NoteStaged(staged bool) error {
	if !staged {
		return removeIfThere(c.Folder + stagedSuffix)
	}
	return os.WriteFile(c.Folder+stagedSuffix, nil, 0o600)
}

// WasStaged returns what NoteStaged last recorded.
func (c *Change) WasStaged() bool {
	_, err := os.Lstat(c.Folder + stagedSuffix)
	return err == nil
}

// Kept is the path of the copy that [Change.Keep] makes.
func (c *Change) Kept() string { return c.Folder + keptSuffix }

// Keep saves, for a person, the bytes for which git's version is a placeholder. It waits for the disk, since there may be no other copy.
func (c *Change) Keep(content []byte) error {
	file, err := os.OpenFile(c.Kept(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Keeps reports whether a blob has been saved.
func (c *Change) Keeps(id gitfiles.ObjectID) bool {
	st, _ := host.Machine.Find(c.Kept()) // What cannot be looked at is of no use to a person.
	return objects.IsBlob(host.Machine, host.Machine.Subject(c.Kept(), st), id)
}

// Write makes git's version a file, on behalf of a thread.
func (c *Change) Write(pid uint32, content []byte, mode uint32) error {
	if err := c.Clear(pid); err != nil {
		return err
	}
	return os.WriteFile(c.Stored(), content, fs.FileMode(mode).Perm())
}

// Claim notes that a thread is about to change git's version.
func (c *Change) Claim(pid uint32) {
	c.writer.Store(uint64(pid) + 1)
	c.compared.Store(nil)
}

// ClaimedBy reports whether that thread was the last to do so.
func (c *Change) ClaimedBy(pid uint32) bool { return c.writer.Load() == uint64(pid)+1 }
