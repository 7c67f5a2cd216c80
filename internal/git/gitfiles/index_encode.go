package gitfiles

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// With returns an index file in which some entries take the place of those at their paths. A nil one takes its path out.
// It is whole, and has none of the extensions that git can make again.
func (x *Index) With(entries map[string]*Entry) []byte {
	records, idSize := slices.DeleteFunc(slices.Clone(x.records), func(r record) bool {
		_, replaced := entries[r.path]
		return replaced
	}), x.idSize
	for _, entry := range entries {
		if entry != nil {
			records = append(records, entry.record())
		}
	}
	slices.SortFunc(records, compareRecords)

	version := uint32(2)
	if slices.ContainsFunc(records, func(r record) bool { return r.flags&flagExtended != 0 }) {
		version = 3
	}
	out := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("DIRC"), version), uint32(len(records)))
	for _, r := range records {
		start := len(out)
		out = binary.BigEndian.AppendUint16(append(out, r.fields...), r.flags&^flagPathLength|uint16(min(len(r.path), flagPathLength)))
		if r.flags&flagExtended != 0 {
			out = binary.BigEndian.AppendUint16(out, r.extended)
		}
		out = append(out, r.path...)
		out = append(out, make([]byte, 8-(len(out)-start)&7)...)
	}
	if x.resolved != "" {
		out = append(binary.BigEndian.AppendUint32(append(out, "REUC"...), uint32(len(x.resolved))), x.resolved...)
	}
	if slices.ContainsFunc(records, func(r record) bool { return strings.HasSuffix(r.path, "/") }) {
		out = append(out, "sdir\x00\x00\x00\x00"...)
	}
	return append(out, checksum(out, idSize)...)
}

func checksum(body []byte, idSize int) []byte {
	if idSize == sha1.Size {
		sum := sha1.Sum(body)
		return sum[:]
	}
	sum := sha256.Sum256(body)
	return sum[:]
}

// record is for an entry at stage 0 that git expects on the disk.
func (e *Entry) record() record {
	var fields []byte
	for _, field := range []int64{e.Ctime.Unix(), int64(e.Ctime.Nanosecond()), e.Mtime.Unix(), int64(e.Mtime.Nanosecond()), int64(e.Dev)} {
		fields = binary.BigEndian.AppendUint32(fields, uint32(field))
	}
	return record{path: e.Path, fields: string(append(fields, e.tail()...))}
}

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
