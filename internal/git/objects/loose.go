package objects

import (
	"encoding/binary"
	"hash/adler32"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

const maxHeader = len("commit 9223372036854775807\x00")

// WithLoose calls use with the object that a loose file holds.
func WithLoose(file io.Reader, use func(Object) error) error {
	z := newInflater()
	defer z.release()
	if err := z.start(file, int64(maxHeader)); err != nil {
		return err
	}
	head := make([]byte, 0, maxHeader)
	for len(head) == 0 || head[len(head)-1] != 0 {
		if len(head) == maxHeader {
			return corrupt("an object has no header")
		}
		head = head[:len(head)+1]
		if _, err := io.ReadFull(z, head[len(head)-1:]); err != nil {
			return err
		}
	}
	name, digits, _ := strings.Cut(string(head[:len(head)-1]), " ")
	kind := slices.Index(kindNames[:], name)
	size, err := strconv.ParseUint(digits, 10, 62)
	if kind <= 0 || err != nil {
		return corrupt("an object has no header")
	}
	z.left = int64(size)
	return use(Object{Kind(kind), z.left, z})
}

// LooseBlob returns a file from which git reads content as a blob. It is not compressed,
// so that [LooseBlobSize] can tell its size without the content.
func LooseBlob(content []byte) []byte {
	return appendStored(nil, append(header(Blob, int64(len(content))), content...))
}

// appendStored adds a zlib stream that has some bytes as they are. There must be at least one.
func appendStored(file, rest []byte) []byte {
	sum := adler32.Checksum(rest)
	file = append(slices.Grow(file, int(storedSize(int64(len(rest))))), 0x78, 0x01)
	for len(rest) > 0 {
		size, last := min(len(rest), math.MaxUint16), byte(0)
		if size == len(rest) {
			last = 1
		}
		file = binary.LittleEndian.AppendUint16(append(file, last), uint16(size))
		file = binary.LittleEndian.AppendUint16(file, ^uint16(size))
		file, rest = append(file, rest[:size]...), rest[size:]
	}
	return binary.BigEndian.AppendUint32(file, sum)
}

// LooseBlobSize is the size of what [LooseBlob] returns for content of a size.
func LooseBlobSize(size int64) int64 { return storedSize(int64(len(header(Blob, size))) + size) }

func storedSize(size int64) int64 {
	const perStream, perBlock = 6, 5
	return perStream + size + perBlock*((size+math.MaxUint16-1)/math.MaxUint16)
}
