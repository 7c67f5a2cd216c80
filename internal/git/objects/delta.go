package objects

import (
	"encoding/binary"
	"fmt"
)

var errBadDelta = corrupt("a delta does not fit its base")

// deltaSizes reads the start of a delta.
func deltaSizes(delta []byte) (base, result int64, steps []byte, err error) {
	var sizes [2]int64
	for i := range sizes {
		size, n := binary.Uvarint(delta)
		if n <= 0 || size >= 1<<62 {
			return 0, 0, nil, errBadDelta
		}
		sizes[i], delta = int64(size), delta[n:]
	}
	return sizes[0], sizes[1], delta, nil
}

func applyDelta(base, delta []byte) ([]byte, error) {
	baseSize, size, steps, err := deltaSizes(delta)
	switch {
	case err != nil, baseSize != int64(len(base)):
		return nil, errBadDelta
	case size > MaxSize:
		return nil, fmt.Errorf("%w: a delta makes over %d MiB", ErrTooLarge, MaxSize>>20)
	}
	result := make([]byte, 0, size)
	for len(steps) > 0 {
		var part []byte
		if part, steps = nextPart(base, steps); len(part) == 0 || len(part) > cap(result)-len(result) {
			return nil, errBadDelta
		}
		result = append(result, part...)
	}
	if int64(len(result)) != size {
		return nil, errBadDelta
	}
	return result, nil
}

// nextPart returns the bytes that a delta's first step adds, which are none if it is invalid.
func nextPart(base, steps []byte) (part, rest []byte) {
	const copies, sizeIfZero = 0x80, 0x10000
	step, rest := steps[0], steps[1:]
	if step&copies == 0 {
		if int(step) > len(rest) {
			return nil, nil
		}
		return rest[:step], rest[step:]
	}
	// Each of the other bits says that one byte follows: four of the offset, then three of the size.
	var fields uint64
	for bit := range 7 {
		if step&(1<<bit) == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		fields, rest = fields|uint64(rest[0])<<(8*bit), rest[1:]
	}
	offset, size := fields&0xffffffff, fields>>32
	if size == 0 {
		size = sizeIfZero
	}
	if offset+size > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+size], rest
}
