package gitfiles

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
)

// WithOwner returns a copy of an index file in which some entries, given in the file's order, have another owner.
// It has the same length. An entry that lies in the shared part of a split index is left as it is.
func WithOwner(data []byte, entries []Entry, uid, gid uint32) []byte {
	out, from, idSize := bytes.Clone(data), 0, 0
	for _, entry := range entries {
		old := entry.tail()
		at := bytes.Index(out[from:], old)
		if at < 0 {
			break
		}
		entry.UID, entry.GID = uid, gid
		from += at + copy(out[from+at:], entry.tail())
		idSize = len(entry.ID)
	}
	body, checksum := out[:len(out)-idSize], out[len(out)-idSize:]
	switch {
	case bytes.Equal(checksum, make([]byte, idSize)): // nothing changed, or index.skipHash is set
	case idSize == sha1.Size:
		sum := sha1.Sum(body)
		copy(checksum, sum[:])
	default:
		sum := sha256.Sum256(body)
		copy(checksum, sum[:])
	}
	return out
}

// tail is how an entry is stored, from its inode number to its id.
func (e Entry) tail() (stored []byte) {
	for _, field := range []uint32{e.Ino, e.Mode, e.UID, e.GID, e.Size} {
		stored = binary.BigEndian.AppendUint32(stored, field)
	}
	return append(stored, e.ID...)
}
