package objects

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/tables"
)

const (
	packHeaderSize = 12
	// The kinds of entry that are not whole objects.
	deltaByOffset Kind = 6
	deltaByID     Kind = 7
	// maxDepth is over twice the longest chain that git makes.
	maxDepth = 10_000
	// maxRebuilt bounds the bytes that are made on the way along one chain.
	maxRebuilt = 4 << 30
)

var errTooDeep = fmt.Errorf("%w: a chain of deltas is too long, or is a loop", ErrTooLarge)

// A Pack is one version of a pack and its index. It belongs to the [Store] that opened it.
type Pack struct {
	// Name is that of both files, less the ending.
	Name string
	packIndex
	data *file
}

// Stats describes the files as they were when the pack was opened.
func (p *Pack) Stats() (pack, index *tables.Stat) { return p.data.stat, p.index.stat }

// check makes sure that the index is this pack's.
func (p *Pack) check() error {
	if err := p.readHeader(); err != nil {
		return err
	}
	head, err := p.data.bytes(0, packHeaderSize)
	if err != nil {
		return err
	}
	if version := binary.BigEndian.Uint32(head[4:]); string(head[:4]) != "PACK" || version != 2 && version != 3 {
		return corrupt("it is no pack of version 2 or 3")
	}
	own, err := p.data.bytes(p.end(), p.idSize)
	if err != nil {
		return err
	}
	indexed, err := p.index.bytes(p.index.stat.Size-2*int64(p.idSize), p.idSize)
	if err == nil && (!bytes.Equal(own, indexed) || int(binary.BigEndian.Uint32(head[8:])) != p.Len()) {
		return corrupt("its index is another pack's")
	}
	return err
}

// end is where the last entry ends.
func (p *Pack) end() int64 { return p.data.stat.Size - int64(p.idSize) }

// An entry is the header of one object in a pack.
type entry struct {
	kind Kind
	// size is that of what stream inflates to: the object, or the delta on base.
	size, stream, base int64
}

func (e entry) isDelta() bool { return e.kind == deltaByOffset || e.kind == deltaByID }

func (p *Pack) entryAt(offset int64) (e entry, err error) {
	const longest = 10 + 32
	if offset < packHeaderSize || offset >= p.end() {
		return e, corrupt("an entry lies outside the pack")
	}
	head, err := p.data.bytes(offset, int(min(longest, p.data.stat.Size-offset)))
	if err != nil {
		return e, err
	}
	e.kind, e.size = Kind(head[0]>>4&7), int64(head[0]&15)
	used := 1
	if head[0]&0x80 != 0 {
		high, n := binary.Uvarint(head[1:])
		if n <= 0 || high >= 1<<56 {
			return e, corrupt("an entry has no size")
		}
		e.size, used = e.size|int64(high)<<4, 1+n
	}
	n, err := p.findBase(&e, offset, head[used:])
	e.stream = offset + int64(used+n)
	return e, err
}

// findBase reads the rest of an entry's header, and returns its length.
func (p *Pack) findBase(e *entry, offset int64, head []byte) (int, error) {
	switch {
	case Commit <= e.kind && e.kind <= Tag:
		return 0, nil
	case e.kind == deltaByOffset:
		back := int64(-1)
		for i, b := range head[:min(len(head), 8)] {
			if back = (back+1)<<7 | int64(b&0x7f); b&0x80 == 0 {
				e.base = offset - back
				return i + 1, nil
			}
		}
	case e.kind == deltaByID && len(head) >= p.idSize:
		position, err := p.Find(ID(head[:p.idSize]))
		if err != nil {
			return 0, err
		}
		if position < 0 {
			return 0, corrupt("a delta's base is not in the pack")
		}
		e.base, err = p.Offset(position)
		return p.idSize, err
	}
	return 0, corrupt("an entry is of no known kind")
}

// inflate calls use with what an entry's stream holds.
func (p *Pack) inflate(e entry, use func(Object) error) error {
	z := newInflater()
	defer z.release()
	if err := z.start(&cursor{p.data, e.stream}, e.size); err != nil {
		return err
	}
	return use(Object{e.kind, e.size, z})
}

func (p *Pack) inflated(e entry) (data []byte, err error) {
	err = p.inflate(e, func(o Object) error {
		data, err = o.Bytes(MaxSize)
		return err
	})
	return data, err
}

// With calls use with the object at an offset.
func (p *Pack) With(offset int64, use func(Object) error) error {
	const worthKeeping = 1 << 20
	e, err := p.entryAt(offset)
	if err != nil {
		return err
	}
	if !e.isDelta() && e.size > worthKeeping {
		return p.inflate(e, use)
	}
	kind, data, err := p.Read(offset)
	if err != nil {
		return err
	}
	return use(Object{kind, int64(len(data)), bytes.NewReader(data)})
}

// Size returns the size of the object at an offset, without rebuilding it.
func (p *Pack) Size(offset int64) (size int64, err error) {
	e, err := p.entryAt(offset)
	if err != nil || !e.isDelta() {
		return e.size, err
	}
	e.size = min(e.size, 2*binary.MaxVarintLen64)
	start, err := p.inflated(e)
	if err == nil {
		_, size, _, err = deltaSizes(start)
	}
	return size, err
}

// Read returns the object at an offset. The caller must not change its bytes.
func (p *Pack) Read(offset int64) (Kind, []byte, error) {
	type link struct {
		entry
		offset int64
	}
	var chain []link
	cache := &p.data.shelf.objects
	object, known := cache.get(spot{p.data, offset})
	for !known {
		e, err := p.entryAt(offset)
		switch {
		case err != nil:
			return 0, nil, err
		case len(chain) == maxDepth:
			return 0, nil, errTooDeep
		case e.isDelta():
			chain, offset = append(chain, link{e, offset}), e.base
			object, known = cache.get(spot{p.data, offset})
		default:
			data, err := p.inflated(e)
			if err != nil {
				return 0, nil, err
			}
			object, known = whole{e.kind, data}, true
			cache.put(spot{p.data, offset}, object)
		}
	}
	var rebuilt int64
	for _, l := range slices.Backward(chain) {
		delta, err := p.inflated(l.entry)
		if err == nil {
			object.data, err = applyDelta(object.data, delta)
		}
		if err != nil {
			return 0, nil, err
		}
		if rebuilt += int64(len(object.data) + len(delta)); rebuilt > maxRebuilt {
			return 0, nil, errTooDeep
		}
		cache.put(spot{p.data, l.offset}, object)
	}
	return object.kind, object.data, nil
}
