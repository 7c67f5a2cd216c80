package history

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A pack is shown with each blob that is kept out blanked, and each delta that is built on one. The index has an unused id
// in its place, so every offset and position holds. git then looks for the real id among the loose objects, and finds
// a placeholder, or the rebuilt bytes of an allowed delta.

// blankHeader is that of an empty blob. The zeroes that follow are no zlib stream, or git could read the entry as one.
var blankHeader = []byte{0x30}

// A shownPack is a pack that has been scanned.
type shownPack struct {
	*objects.Pack
	// digest stands for the entries that are kept out, and made is when that last changed.
	digest [sha256.Size]byte
	made   time.Time
	// The overlays are empty if it is shown as it is.
	dataOverlays, indexOverlays []overlay
	// blanked has, by their first byte, the objects that are or ever were. A git that has the old index open still asks for those.
	blanked map[byte]map[objects.ID]blankedObject
}

type blankedObject struct {
	offset int64
	still  bool
}

// A blank is one entry of a mask, as it is kept.
type blank struct{ Position, Start, End int64 }

// An overlay covers a stretch of a file with some bytes, and then zeroes.
type overlay struct {
	start, end int64
	bytes      []byte
}

func (s *store) masksPacks() bool {
	for _, p := range s.packs {
		if len(p.dataOverlays) > 0 {
			return true
		}
	}
	return false
}

// maskPacks masks the new packs, and the others if the verdicts have changed. It reports whether any mask has.
func (sc *scan) maskPacks(packs []*objects.Pack, verdictsChanged bool) (changed bool, err error) {
	before := sc.packs
	sc.packs = map[string]*shownPack{} // If this fails, all are masked anew.
	shown := make(map[string]*shownPack, len(packs))
	for _, p := range packs {
		old := before[p.Name]
		if shown[p.Name] = old; old == nil || old.Pack != p {
			shown[p.Name] = &shownPack{Pack: p}
		}
		if next := shown[p.Name]; next != old || verdictsChanged {
			made := next.made
			if err := sc.mask(next); err != nil {
				return true, fmt.Errorf("%s.pack: %w", p.Name, err)
			}
			changed = changed || !next.made.Equal(made)
		}
	}
	if sc.packs = shown; changed && (len(before) > 0 || sc.surveyed) {
		sc.book.KeepOnly(func(name string) bool { return shown[name] != nil })
	}
	return changed, nil
}

func (sc *scan) mask(p *shownPack) error {
	var positions []int64
	for _, keys := range []map[factbook.Key]bool{sc.withheld, sc.strays} {
		for key := range keys {
			position, err := p.Find(objects.ID(key[:]))
			if err != nil {
				return err
			}
			if position >= 0 {
				positions = append(positions, int64(position))
			}
		}
	}
	if len(positions) == 0 && len(p.dataOverlays) == 0 {
		return nil
	}
	slices.Sort(positions)
	key := keyOfPack(p.Pack)
	question, _ := binary.Append(key[:], binary.BigEndian, positions) // It fails only for a type of no fixed size.
	digest := sha256.Sum256(question)
	if digest == p.digest {
		return nil
	}
	blanks, err := sc.blanksFor(p.Pack, positions, digest[:])
	if err != nil {
		return err
	}
	p.digest, p.made = digest, time.Now()
	return p.cover(blanks)
}

// blanksFor keeps its result, which takes a look at every entry of the pack.
func (sc *scan) blanksFor(p *objects.Pack, positions []int64, digest []byte) ([]blank, error) {
	if len(positions) == 0 {
		return nil, nil
	}
	if kept, same := bytes.CutPrefix(sc.book.Kept(p.Name), digest); same {
		blanks := make([]blank, len(kept)/binary.Size(blank{}))
		_, err := binary.Decode(kept, binary.BigEndian, blanks)
		return blanks, err
	}
	blanks, err := findBlanks(p, positions)
	if err != nil {
		return nil, err
	}
	result, err := binary.Append(slices.Clone(digest), binary.BigEndian, blanks)
	sc.book.Keep(p.Name, result)
	sc.surveyed = true
	return blanks, err
}

// findBlanks returns, in the order of the file, the blobs at some positions and all that is built on them.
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
		if fate == blanked {
			blanks = append(blanks, blank{int64(layout.Positions[i]), layout.Offsets[i], layout.Offsets[i+1]})
		}
	}
	return blanks, nil
}

// cover makes the overlays. The old ones may still be being read.
func (p *shownPack) cover(blanks []blank) error {
	p.dataOverlays, p.indexOverlays = nil, nil
	for _, some := range p.blanked {
		for id, o := range some {
			some[id] = blankedObject{offset: o.offset}
		}
	}
	if p.blanked == nil {
		p.blanked = map[byte]map[objects.ID]blankedObject{}
	}
	for _, b := range blanks {
		p.dataOverlays = append(p.dataOverlays, overlay{b.Start, b.End, blankHeader})
	}
	slices.SortFunc(blanks, func(a, b blank) int { return cmp.Compare(a.Position, b.Position) })
	ids := make([]objects.ID, len(blanks))
	for i, b := range blanks {
		id, err := p.ID(int(b.Position))
		if err != nil {
			return err
		}
		if ids[i] = id; p.blanked[id[0]] == nil {
			p.blanked[id[0]] = map[objects.ID]blankedObject{}
		}
		p.blanked[id[0]][id] = blankedObject{b.Start, true}
	}
	for first := 0; first < len(blanks); {
		count := 1
		for next := first + 1; next < len(blanks) && blanks[next].Position == blanks[next-1].Position+1 && ids[next][0] == ids[first][0]; next++ {
			count++
		}
		if err := p.rename(int(blanks[first].Position), count, ids[first][0]); err != nil {
			return err
		}
		first += count
	}
	for _, b := range blanks {
		checksum := p.ChecksumOffset(int(b.Position))
		p.indexOverlays = append(p.indexOverlays, overlay{start: checksum, end: checksum + 4})
	}
	return nil
}

// rename gives a run of entries, whose ids have one first byte, ids that are spread evenly between their neighbours'.
// So they tell nothing of the real ones, and make no abbreviation ambiguous.
func (p *shownPack) rename(position, count int, firstByte byte) error {
	size := p.IDSize()
	bounds := [2]*big.Int{}
	for i, neighbour := range []int{position - 1, position + count} {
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
	step.Quo(step, big.NewInt(int64(count)+1))
	ids := make([]byte, count*size)
	for next := range slices.Chunk(ids, size) {
		id.Add(id, step).FillBytes(next)
	}
	p.indexOverlays = append(p.indexOverlays, overlay{p.IDOffset(position), p.IDOffset(position + count), ids})
	return nil
}

// masked returns what is shown of one of the pack's two files, or nil if that is the file itself.
func (p *shownPack) masked(tree *host.Tree, at *site) *tables.Substitute {
	overlays, path, onDisk := p.dataOverlays, at.Path, *at.Stat
	if at.part == packIndex {
		overlays = p.indexOverlays
	}
	if len(overlays) == 0 {
		return nil
	}
	shown := onDisk
	shown.Born = p.made
	return &tables.Substitute{Stat: &shown, Listed: true, Open: func() (tables.Content, error) {
		file, err := tree.OpenFile(path, &onDisk)
		if err != nil {
			return nil, err
		}
		return &maskedFile{file, overlays}, nil
	}}
}

type maskedFile struct {
	tables.Content
	overlays []overlay
}

func (f *maskedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.Content.ReadAt(p, offset)
	end := offset + int64(n)
	first, _ := slices.BinarySearchFunc(f.overlays, offset+1, func(o overlay, at int64) int { return cmp.Compare(o.end, at) })
	for _, o := range f.overlays[first:] {
		if o.start >= end {
			break
		}
		from := max(o.start, offset)
		covered := p[from-offset : min(o.end, end)-offset]
		clear(covered)
		copy(covered, o.bytes[min(from-o.start, int64(len(o.bytes))):])
	}
	return n, err
}
