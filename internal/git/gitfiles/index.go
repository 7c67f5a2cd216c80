package gitfiles

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// Limits on an index, and again on the shared half of a split one.
const (
	// MaxIndexSize bounds the file, and also its paths once they are decompressed.
	MaxIndexSize = 128 << 20
	// MaxIndexEntries bounds the entries.
	MaxIndexEntries = 1_000_000
)

// Index is git's list of tracked files. It is immutable and safe to share.
// Paths are relative to the top of the work tree.
type Index struct {
	records         []record // in git's order: by path, then by stage
	idSize          int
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
	if len(data) > MaxIndexSize {
		return nil, errIndexSize
	}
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
	return &Index{records: records, idSize: file.idSize, cachesUntracked: file.cachesUntracked}, nil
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
func (x *Index) CachesUntracked() bool { return x.cachesUntracked }

// Lookup finds the entry for path. Of a conflict's, it returns the lowest stage.
func (x *Index) Lookup(path string) (Entry, bool) {
	i, found := x.search(path)
	if !found {
		return Entry{}, false
	}
	return x.records[i].entry(x.idSize), true
}

// Sides returns the entries of a path that is in conflict.
func (x *Index) Sides(path string) (sides []Entry) {
	for i, _ := x.search(path); i < len(x.records) && x.records[i].path == path && x.records[i].stage() != 0; i++ {
		sides = append(sides, x.records[i].entry(x.idSize))
	}
	return sides
}

// Conflicts yields the path of each side of each conflict.
func (x *Index) Conflicts() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range x.records {
			if r := &x.records[i]; r.stage() != 0 && !yield(r.path) {
				return
			}
		}
	}
}

// HasFolder reports whether anything below path is tracked. The top is "".
func (x *Index) HasFolder(path string) bool {
	for range x.Below(path) {
		return true
	}
	return false
}

// All yields every entry, ordered by path and then by stage.
func (x *Index) All() iter.Seq[Entry] { return x.Below("") }

// Below yields the entries at any depth below a folder, in the order of All.
func (x *Index) Below(folder string) iter.Seq[Entry] {
	if folder != "" {
		folder += "/"
	}
	return func(yield func(Entry) bool) {
		first, _ := x.search(folder)
		for _, r := range x.records[first:] {
			if !strings.HasPrefix(r.path, folder) || !yield(r.entry(x.idSize)) {
				return
			}
		}
	}
}

func (x *Index) search(path string) (int, bool) {
	return slices.BinarySearchFunc(x.records, path, func(r record, path string) int {
		return strings.Compare(r.path, path)
	})
}
