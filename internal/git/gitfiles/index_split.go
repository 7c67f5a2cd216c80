package gitfiles

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

var errSplit = fmt.Errorf("%w: it does not fit its shared index", errCorrupt)

// joined returns the whole index's records: the file's own, applied to those
// of the shared index if it names one.
func (f *indexFile) joined(readShared func(name string) ([]byte, error)) ([]record, error) {
	if f.link == "" {
		return f.records, nil
	}
	link := &reader{rest: f.link}
	id := link.take(f.idSize)
	if link.short {
		return nil, errSplit
	}
	if strings.Trim(id, "\x00") == "" {
		return f.records, nil
	}
	shared, err := readSharedIndex(ObjectID(id), readShared)
	if err != nil {
		return nil, fmt.Errorf("shared index: %w", err)
	}
	deleted, replaced := make([]bool, len(shared.records)), make([]bool, len(shared.records))
	if link.rest != "" && (!readBitmap(link, deleted) || !readBitmap(link, replaced)) {
		return nil, errSplit
	}
	return applySplit(shared.records, f.records, deleted, replaced)
}

func readSharedIndex(id ObjectID, read func(name string) ([]byte, error)) (*indexFile, error) {
	data, err := read("sharedindex." + id.String())
	if err != nil {
		return nil, err
	}
	return decodeIndex(string(data), len(id))
}

// applySplit edits shared by own, which holds first one nameless record for
// each that is replaced, and then the added ones.
func applySplit(shared, own []record, deleted, replaced []bool) ([]record, error) {
	kept := shared[:0]
	for i, r := range shared {
		if replaced[i] {
			if len(own) == 0 || own[0].path != "" {
				return nil, errSplit
			}
			own[0].path = r.path
			r, own = own[0], own[1:]
		}
		if !deleted[i] {
			kept = append(kept, r)
		}
	}
	if len(kept)+len(own) > MaxIndexEntries {
		return nil, errIndexEntries
	}
	// An added record comes first, so that it wins over a shared one of the same path and stage.
	all := slices.Concat(own, kept)
	slices.SortStableFunc(all, compareRecords)
	return slices.CompactFunc(all, func(a, b record) bool { return compareRecords(a, b) == 0 }), nil
}

// readBitmap expands an EWAH bitmap into set. It fails if a bit lies beyond it.
func readBitmap(in *reader, set []bool) bool {
	in.uint32() // the length in bits
	words := &reader{rest: in.take(8 * int(in.uint32()))}
	in.uint32() // where a writer would append
	next := 0
	expand := func(word uint64) bool {
		if next > len(set) || bits.Len64(word) > len(set)-next {
			return false
		}
		for ; word != 0; word &= word - 1 {
			set[next+bits.TrailingZeros64(word)] = true
		}
		next += 64
		return true
	}
	for words.rest != "" {
		// A marker gives a bit, how many words repeat it, and how many literal words follow.
		marker := words.uint64()
		for range marker >> 1 & 0xffffffff {
			if !expand(-(marker & 1)) {
				return false
			}
		}
		for range marker >> 33 {
			if !expand(words.uint64()) {
				return false
			}
		}
	}
	return !in.short && !words.short
}
