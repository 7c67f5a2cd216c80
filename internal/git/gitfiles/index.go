package gitfiles

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Limits on an index, and again on the shared half of a split one.
const (
	// MaxIndexSize bounds the file, and also its paths once they are decompressed.
	MaxIndexSize = 128 << 20
	// MaxIndexEntries bounds the entries.
	MaxIndexEntries = 1_000_000
)

// Index is git's list of tracked files. It is immutable and safe to share.
// Paths are relative to the top of the work tree. The nil Index has no entries.
type Index struct {
	records         []record // in git's order: by path, then by stage
	idSize          int
	resolved        string
	cachesUntracked bool
}

// Entry is what git remembers of one tracked file.
type Entry struct {
	// Path ends in a slash for a folder that a sparse index has collapsed.
	Path string
	ID   ObjectID
	// Mode is a regular file's, a symlink's, ModeGitlink, or a collapsed folder's.
	Mode uint32
	// git keeps the low 32 bits of each of these.
	Dev, Ino, UID, GID, Size uint32
	Ctime, Mtime             time.Time
	// Stage is 0, or 1 to 3 for the sides of a conflict.
	Stage int
	// SkipWorktree says that git does not expect the file on the disk.
	SkipWorktree bool
	// IntentToAdd says that ID is only a placeholder.
	IntentToAdd bool
}

// ModeGitlink is the Mode of a submodule.
const ModeGitlink = 0o160000

// ParseIndex reads an index of version 2, 3 or 4, in either object format.
// If the index is split, it calls readShared once, with the name of a file in
// the same folder. Like git, it does not verify the trailing checksum.
func ParseIndex(data []byte, readShared func(name string) ([]byte, error)) (*Index, error) {
	// The file does not name its object format, but the size of an id
	// shifts every later field, so it only adds up under the right one.
	text := string(data)
	file, err := decodeIndex(text, sha1.Size)
	if errors.Is(err, errCorrupt) {
		file, err = decodeIndex(text, sha256.Size)
	}
	if err != nil {
		return nil, err
	}
	records, err := file.joined(readShared)
	if err != nil {
		return nil, err
	}
	for i, r := range records {
		if !staysInWorkTree(r.path) || i > 0 && compareRecords(records[i-1], r) >= 0 {
			return nil, fmt.Errorf("%w: entry %d is out of order or has an invalid path", errCorrupt, i+1)
		}
	}
	return &Index{records: records, idSize: file.idSize, resolved: file.resolved, cachesUntracked: file.cachesUntracked}, nil
}

func staysInWorkTree(path string) bool {
	for name := range strings.SplitSeq(strings.TrimSuffix(path, "/"), "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return true
}

// Len is the number of entries.
func (x *Index) Len() int { return len(x.records) }

// CachesUntracked reports whether the index also notes each folder's untracked names.
func (x *Index) CachesUntracked() bool { return x != nil && x.cachesUntracked }

// Lookup finds the entry for path. Of a conflict's, it returns the lowest stage.
func (x *Index) Lookup(path string) (Entry, bool) {
	if records := x.from(path); len(records) > 0 && records[0].path == path {
		return records[0].entry(x.idSize), true
	}
	return Entry{}, false
}

// Sides returns the entries of a path that is in conflict.
func (x *Index) Sides(path string) (sides []Entry) {
	for _, r := range x.from(path) {
		if r.path != path || r.stage() == 0 {
			break
		}
		sides = append(sides, r.entry(x.idSize))
	}
	return sides
}

// Conflicts yields the path of each side of each conflict.
func (x *Index) Conflicts() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, r := range x.from("") {
			if r.stage() != 0 && !yield(r.path) {
				return
			}
		}
	}
}

// All yields every entry, ordered by path and then by stage.
func (x *Index) All() iter.Seq[Entry] { return x.Below("") }

// ChangedSince yields, in the order of All, the entries that an earlier index does not have with the same id, stage and marks.
func (x *Index) ChangedSince(earlier *Index) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		old := earlier.from("")
		for _, r := range x.records {
			for len(old) > 0 && compareRecords(old[0], r) < 0 {
				old = old[1:]
			}
			same := len(old) > 0 && compareRecords(old[0], r) == 0 && old[0].extended == r.extended && old[0].id() == r.id()
			if !same && !yield(r.entry(x.idSize)) {
				return
			}
		}
	}
}

// Below yields the entries at any depth below a folder, in the order of All.
func (x *Index) Below(folder string) iter.Seq[Entry] {
	if folder != "" {
		folder += "/"
	}
	return func(yield func(Entry) bool) {
		for _, r := range x.from(folder) {
			if !strings.HasPrefix(r.path, folder) || !yield(r.entry(x.idSize)) {
				return
			}
		}
	}
}

// from returns the records at and after a path.
func (x *Index) from(path string) []record {
	if x == nil {
		return nil
	}
	first, _ := slices.BinarySearchFunc(x.records, path, func(r record, path string) int { return strings.Compare(r.path, path) })
	return x.records[first:]
}

// ModeOf returns the Mode that git gives a file or a symlink.
func ModeOf(mode uint32) uint32 {
	switch {
	case mode&unix.S_IFMT == unix.S_IFLNK:
		return unix.S_IFLNK
	case mode&unix.S_IXUSR != 0:
		return unix.S_IFREG | 0o755
	}
	return unix.S_IFREG | 0o644
}

// ObjectID is the raw SHA-1 or SHA-256 name of a git object.
type ObjectID string

// String spells the id as git does.
func (id ObjectID) String() string { return hex.EncodeToString([]byte(id)) }
