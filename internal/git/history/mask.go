package history

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// A pack is shown with each blob that is kept out blanked, and each delta that is built on one. The index has an unused id
// in its place, so every offset and position holds. git then looks for the real id among the loose objects, and finds
// a placeholder, or the rebuilt bytes of an allowed delta.

// blankHeader is that of an empty blob. The zeroes that follow are no zlib stream, or git could read the entry as one.
const blankHeader = "\x30"

// positionsSuffix follows a pack's name, which is that of its kept blanks, in the name of its kept positions.
const positionsSuffix = ".positions"

// A shownPack is a pack that has been scanned.
type shownPack struct {
	*objects.Pack
	// digest stands for the entries that are kept out, and made is when that last changed.
	digest [sha256.Size]byte
	made   time.Time
	// blanks are in the order of their ids, and inFile has their numbers in that of the file. With none, it is shown as it is.
	blanks []blank
	inFile []int32
	// extract has the allowed ones, or is nil.
	extract *objects.Extract
	// indexCopy is the path of a file that has the masked index, or "".
	indexCopy string
	// unblanked has the sizes of the objects that only earlier masks had. A git that has the old index open still asks for those.
	unblanked map[objects.ID]int64
}

// A blank is one entry of a mask.
type blank struct {
	position, start, end int64
	// size is the object's, id its real one, and unusedID what the index shows.
	size         int64
	id, unusedID objects.ID
}

// A blank is kept as its four numbers and its two ids.
const blankNumbers = 4 * 8

func (b *blank) appendTo(data []byte) []byte {
	for _, number := range []int64{b.position, b.start, b.end, b.size} {
		data = binary.BigEndian.AppendUint64(data, uint64(number))
	}
	return append(append(data, b.id...), b.unusedID...)
}

func decodeBlanks(data []byte, idSize int) []blank {
	size, text := blankNumbers+2*idSize, objects.ID(data)
	blanks := make([]blank, len(data)/size)
	for i := range blanks {
		number := func(n int) int64 { return int64(binary.BigEndian.Uint64(data[i*size+8*n:])) }
		ids := text[i*size+blankNumbers : (i+1)*size]
		blanks[i] = blank{number(0), number(1), number(2), number(3), ids[:idSize], ids[idSize:]}
	}
	return blanks
}

func (s *store) anyPack(matches func(*shownPack) bool) bool {
	for _, p := range s.packs {
		if matches(p) {
			return true
		}
	}
	return false
}

func (s *store) masksPacks() bool {
	return s.anyPack(func(p *shownPack) bool { return len(p.blanks) > 0 })
}

// maskPacks masks the new packs, and the others if the verdicts have changed. It reports whether any mask has.
func (sc *scan) maskPacks(packs []*objects.Pack, verdictsChanged bool) (changed bool, err error) {
	before := sc.packs
	sc.packs = map[string]*shownPack{} // If this fails, all are masked anew.
	shown := make(map[string]*shownPack, len(packs))
	keptOut := sync.OnceValue(func() []factbook.Key {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(sc.withheld)), maps.Keys(sc.strays))
		slices.SortFunc(keys, func(a, b factbook.Key) int { return bytes.Compare(a[:], b[:]) })
		return keys
	})
	for _, p := range packs {
		old := before[p.Name]
		if shown[p.Name] = old; old == nil || old.Pack != p {
			shown[p.Name] = &shownPack{Pack: p, unblanked: map[objects.ID]int64{}}
		}
		if next := shown[p.Name]; next != old || verdictsChanged {
			made := next.made
			if err := sc.mask(next, keptOut()); err != nil {
				return true, fmt.Errorf("%s.pack: %w", p.Name, err)
			}
			changed = changed || !next.made.Equal(made)
		}
	}
	for name, old := range before {
		changed = changed || shown[name] != old && len(old.blanks) > 0
	}
	if sc.packs = shown; sc.surveyed || changed && len(before) > 0 {
		sc.book.KeepOnly(func(name string) bool { return shown[strings.TrimSuffix(name, positionsSuffix)] != nil })
	}
	return changed, nil
}

func (sc *scan) mask(p *shownPack, keptOut []factbook.Key) error {
	key := keyOfPack(p.Pack)
	positions, err := sc.positionsOf(p.Pack, key, keptOut)
	if err != nil || len(positions) == 0 && len(p.blanks) == 0 {
		return err
	}
	digest := sha256.Sum256(slices.Concat(key[:], positions))
	if digest == p.digest {
		return nil
	}
	blanks, err := sc.blanksFor(p.Pack, positions, digest)
	if err != nil {
		return err
	}
	p.digest, p.made = digest, time.Now()
	p.cover(blanks)
	p.extract, p.indexCopy = sc.extractOf(p), sc.copyIndex(p)
	return nil
}

// positionsOf returns those that a pack has of some objects, in order, as eight bytes each.
// It keeps its result, which takes a few reads for each object.
func (sc *scan) positionsOf(p *objects.Pack, packKey factbook.Key, keys []factbook.Key) ([]byte, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	question := sha256.New()
	question.Write(packKey[:])
	for i := range keys {
		question.Write(keys[i][:])
	}
	return sc.book.Recall(p.Name+positionsSuffix, factbook.Question(question.Sum(nil)), func() ([]byte, error) {
		var positions []int64
		find := p.Finder(len(keys))
		for _, key := range keys {
			position, err := find(objects.ID(key[:]))
			if err != nil {
				return nil, err
			}
			if position >= 0 {
				positions = append(positions, int64(position))
			}
		}
		slices.Sort(positions)
		sc.surveyed = true
		return binary.Append(nil, binary.BigEndian, positions)
	})
}

// blanksFor keeps its result, which takes a look at every entry of the pack.
func (sc *scan) blanksFor(p *objects.Pack, encoded []byte, digest factbook.Question) ([]blank, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	kept, err := sc.book.Recall(p.Name, digest, func() (result []byte, err error) {
		positions := make([]int64, len(encoded)/8)
		if _, err := binary.Decode(encoded, binary.BigEndian, positions); err != nil {
			return nil, err
		}
		blanks, err := findBlanks(p, positions)
		for i := range blanks {
			result = blanks[i].appendTo(result)
		}
		sc.surveyed = true
		return result, err
	})
	return decodeBlanks(kept, p.IDSize()), err
}

// findBlanks returns, in the order of the index, the blobs at some positions and all that is built on them.
func findBlanks(p *objects.Pack, positions []int64) ([]blank, error) {
	const shown, blanked = 1, 2
	layout, err := p.Layout()
	if err != nil {
		return nil, err
	}
	fates := make([]uint8, len(layout.Kinds))
	for i, kind := range layout.Kinds {
		// A tree can call anything a blob.
		if _, keptOut := slices.BinarySearch(positions, int64(layout.Positions[i])); keptOut && kind == objects.Blob {
			fates[i] = blanked
		} else if layout.Bases[i] < 0 {
			fates[i] = shown
		}
	}
	if err := objects.Inherit(layout, fates); err != nil {
		return nil, err
	}
	var blanks []blank
	for i, fate := range fates {
		if fate != blanked {
			continue
		}
		b := blank{position: int64(layout.Positions[i]), start: layout.Offsets[i], end: layout.Offsets[i+1]}
		if b.size, err = p.Size(b.start); err != nil {
			return nil, err
		}
		if b.id, err = p.ID(int(b.position)); err != nil {
			return nil, err
		}
		blanks = append(blanks, b)
	}
	slices.SortFunc(blanks, func(a, b blank) int { return cmp.Compare(a.position, b.position) })
	for rest := blanks; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].position == rest[0].position+int64(count) && rest[count].id[0] == rest[0].id[0] {
			count++
		}
		if err := rename(p, rest[:count]); err != nil {
			return nil, err
		}
		rest = rest[count:]
	}
	return blanks, nil
}

// rename gives a run of entries, whose ids have one first byte, ids that are spread evenly between their neighbours'.
// So they tell nothing of the real ones, and make no abbreviation ambiguous.
func rename(p *objects.Pack, run []blank) error {
	size, position, firstByte := p.IDSize(), int(run[0].position), run[0].id[0]
	bounds := [2]*big.Int{}
	for i, neighbour := range []int{position - 1, position + len(run)} {
		bound := append([]byte{firstByte}, bytes.Repeat([]byte{byte(i * 0xff)}, size-1)...)
		if 0 <= neighbour && neighbour < p.Len() {
			id, err := p.ID(neighbour)
			if err != nil {
				return err
			}
			if id[0] == firstByte {
				bound = []byte(id)
			}
		}
		bounds[i] = new(big.Int).SetBytes(bound)
	}
	id, step := bounds[0], new(big.Int).Sub(bounds[1], bounds[0])
	step.Quo(step, big.NewInt(int64(len(run))+1))
	for i := range run {
		run[i].unusedID = objects.ID(id.Add(id, step).FillBytes(make([]byte, size)))
	}
	return nil
}

// cover takes new blanks. The old ones may still be being read.
func (p *shownPack) cover(blanks []blank) {
	before, starts := p.blanks, make([]int64, len(blanks))
	for i := range blanks {
		starts[i] = blanks[i].start
	}
	p.blanks, p.inFile = blanks, objects.SortOffsets(starts)
	for _, b := range before {
		if _, known := p.everBlanked(b.id); !known {
			p.unblanked[b.id] = b.size
		}
	}
}

func (p *shownPack) findBlank(id objects.ID) (place int, found bool) {
	return slices.BinarySearchFunc(p.blanks, id, func(b blank, id objects.ID) int { return cmp.Compare(b.id, id) })
}

// everBlanked returns the size of an object that this mask or an earlier one has blanked.
func (p *shownPack) everBlanked(id objects.ID) (size int64, blanked bool) {
	if i, found := p.findBlank(id); found {
		return p.blanks[i].size, true
	}
	size, blanked = p.unblanked[id]
	return size, blanked
}

// blanksIn returns the blanks whose ids start with a byte.
func (p *shownPack) blanksIn(first byte) []blank {
	start, _ := p.findBlank(objects.ID([]byte{first}))
	rest := p.blanks[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].id[0] > first })]
}

func (s *store) hasUnblanked() bool {
	return s.anyPack(func(p *shownPack) bool { return len(p.unblanked) > 0 })
}

func (s *store) blanksAnyIn(first byte) bool {
	return s.anyPack(func(p *shownPack) bool { return len(p.blanksIn(first)) > 0 })
}
