package objects

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
)

// An index of version 2 has a signature, a count for each first byte, and then a table each of ids, checksums,
// offsets and large offsets. It ends with the pack's hash and its own.
const (
	indexSignature = "\xfftOc\x00\x00\x00\x02"
	idsStart       = int64(len(indexSignature) + 256*4)
	largeOffset    = 1 << 31
)

// MaxPackObjects bounds a pack, since its [Layout] takes 17 bytes for each object.
const MaxPackObjects = 32 << 20

type packIndex struct {
	index  *file
	idSize int
	// upTo counts the ids that start with each byte or a lower one.
	upTo [256]uint32
}

func (x *packIndex) readHeader() error {
	head, err := x.index.bytes(0, int(idsStart))
	if err != nil {
		return err
	}
	if !strings.HasPrefix(string(head), indexSignature) {
		return corrupt("its index is not of version 2")
	}
	for i := range x.upTo {
		x.upTo[i] = binary.BigEndian.Uint32(head[len(indexSignature)+4*i:])
		if i > 0 && x.upTo[i] < x.upTo[i-1] {
			return corrupt("its index is out of order")
		}
	}
	count := int64(x.upTo[255])
	if count > MaxPackObjects {
		return fmt.Errorf("%w: a pack has over %d objects", ErrTooLarge, MaxPackObjects)
	}
	// The file does not name its object format, but its size adds up under only one.
	for _, idSize := range []int64{sha1.Size, sha256.Size} {
		if large := x.index.stat.Size - idsStart - count*(idSize+8) - 2*idSize; 0 <= large && large <= 8*count {
			x.idSize = int(idSize)
			return nil
		}
	}
	return corrupt("its index has the wrong size")
}

// Len is the number of objects. Their positions count from 0, in the order of their ids.
func (x *packIndex) Len() int { return int(x.upTo[255]) }

// IDSize is the number of bytes in an id.
func (x *packIndex) IDSize() int { return x.idSize }

// IDOffset is where the index has the id at a position.
func (x *packIndex) IDOffset(position int) int64 { return idsStart + int64(position)*int64(x.idSize) }

// ChecksumOffset is where the index has the four bytes that check the entry at a position.
func (x *packIndex) ChecksumOffset(position int) int64 {
	return x.IDOffset(x.Len()) + 4*int64(position)
}

// ID returns the id at a position.
func (x *packIndex) ID(position int) (ID, error) {
	id, err := x.index.bytes(x.IDOffset(position), x.idSize)
	return ID(id), err
}

// Find returns the position of an id, which may be cut short, or -1.
func (x *packIndex) Find(id ID) (int, error) { return x.find(id, x.index.bytes) }

// Finder returns a [packIndex.Find] for a number of searches. If they are too few to share pages, it reads and keeps none.
func (x *packIndex) Finder(searches int) func(ID) (int, error) {
	if searches >= x.Len()*x.idSize/pageSize {
		return x.Find
	}
	probe := make([]byte, x.idSize)
	return func(id ID) (int, error) {
		return x.find(id, func(offset int64, size int) ([]byte, error) {
			return probe[:size], x.index.readAt(probe[:size], offset)
		})
	}
}

func (x *packIndex) find(id ID, read func(offset int64, size int) ([]byte, error)) (int, error) {
	if id == "" || len(id) > x.idSize {
		return -1, nil
	}
	low, high := 0, int(x.upTo[id[0]])
	if id[0] > 0 {
		low = int(x.upTo[id[0]-1])
	}
	// Ids are spread evenly, so a few guesses by value come close. Halving then bounds the search in any index.
	const guesses = 4
	wanted, lowest, highest := valueOf(id), 0, 1<<24
	for step := 0; low < high; step++ {
		middle := (low + high) / 2
		if step < guesses && lowest <= wanted && wanted < highest {
			middle = low + (high-low)*(wanted-lowest)/(highest-lowest)
		}
		there, err := read(x.IDOffset(middle), len(id))
		switch {
		case err != nil:
			return -1, err
		case ID(there) == id:
			return middle, nil
		case ID(there) < id:
			low, lowest = middle+1, valueOf(there)
		default:
			high, highest = middle, valueOf(there)+1
		}
	}
	return -1, nil
}

// valueOf reads the three bytes after an id's first. Those that are cut off count as zero.
func valueOf[T ID | []byte](id T) int {
	var start [4]byte
	copy(start[:], id)
	return int(start[1])<<16 | int(start[2])<<8 | int(start[3])
}

// Offset returns where the pack has the entry at a position.
func (x *packIndex) Offset(position int) (int64, error) {
	table := x.ChecksumOffset(x.Len())
	field, err := x.index.bytes(table+4*int64(position), 4)
	if err != nil {
		return 0, err
	}
	offset := int64(binary.BigEndian.Uint32(field))
	if offset < largeOffset {
		return offset, nil
	}
	if field, err = x.index.bytes(table+4*int64(x.Len())+8*(offset-largeOffset), 8); err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint64(field)), nil
}
