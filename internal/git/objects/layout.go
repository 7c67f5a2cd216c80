package objects

import (
	"fmt"
	"math"
	"slices"
)

// A Layout lists a pack's entries in the order in which the file has them.
type Layout struct {
	// Offsets has one more than the others: where the last entry ends.
	Offsets []int64
	// Positions are those in the index.
	Positions []int32
	// Kinds has that of the object, also for a delta.
	Kinds []Kind
	// Bases has the number in this list of a delta's base, and -1 for a whole object.
	Bases []int32
}

// Layout reads the header of every entry. It fails unless the index accounts for the pack from its first entry on.
func (p *Pack) Layout() (*Layout, error) {
	l := &Layout{Offsets: make([]int64, p.Len(), p.Len()+1)}
	for i := range l.Offsets {
		offset, err := p.Offset(i)
		if err != nil {
			return nil, err
		}
		if offset < 0 || offset > math.MaxInt64/MaxPackObjects {
			return nil, fmt.Errorf("%w: a pack has over %d GiB", ErrTooLarge, (math.MaxInt64/MaxPackObjects+1)>>30)
		}
		l.Offsets[i] = offset
	}
	l.Positions = SortOffsets(l.Offsets)
	if l.Offsets = append(slices.Compact(l.Offsets), p.end()); len(l.Offsets) != p.Len()+1 || l.Offsets[0] != packHeaderSize {
		return nil, corrupt("its index does not list each entry once")
	}
	l.Kinds, l.Bases = make([]Kind, p.Len()), make([]int32, p.Len())
	for i := range l.Kinds {
		e, err := p.entryAt(l.Offsets[i])
		if err != nil {
			return nil, err
		}
		if !e.isDelta() {
			l.Kinds[i], l.Bases[i] = e.kind, -1
			continue
		}
		base, found := slices.BinarySearch(l.Offsets[:p.Len()], e.base)
		if !found {
			return nil, corrupt("a delta's base is no entry")
		}
		l.Bases[i] = int32(base)
	}
	return l, Inherit(l, l.Kinds)
}

// SortOffsets sorts some offsets of a pack that has a layout, and returns the place that each had before.
func SortOffsets(offsets []int64) []int32 {
	// Plain numbers sort fastest, so each offset takes its place along in the low bits.
	for i := range offsets {
		offsets[i] = offsets[i]*MaxPackObjects + int64(i)
	}
	slices.Sort(offsets)
	places := make([]int32, len(offsets))
	for i, both := range offsets {
		offsets[i], places[i] = both/MaxPackObjects, int32(both%MaxPackObjects)
	}
	return places
}

// Inherit gives each delta whose value is zero that of the nearest object in its chain that has one.
// Every whole object must have one.
func Inherit[T comparable](l *Layout, values []T) error {
	var zero T
	for i := range values {
		from := int32(i)
		for depth := 0; values[from] == zero; depth++ {
			if from = l.Bases[from]; depth == maxDepth {
				return errTooDeep
			}
		}
		for at := int32(i); at != from; at = l.Bases[at] {
			values[at] = values[from]
		}
	}
	return nil
}
