package gitfiles

import (
	"bytes"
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
	// It is all zeros if nothing has changed, or index.skipHash is set.
	if body, sum := out[:len(out)-idSize], out[len(out)-idSize:]; !bytes.Equal(sum, make([]byte, idSize)) {
		copy(sum, checksum(body, idSize))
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
