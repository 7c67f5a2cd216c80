package objects

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// maxExtracted bounds a blob in an extract, since a read of any part rebuilds all of it.
const maxExtracted = math.MaxUint16

// An Extract is a pack that is on no disk. It has some blobs of a real one, each whole and not compressed,
// so their places follow from their sizes, and none is rebuilt before it is read. It is safe for concurrent use.
//
// Its checksums are made up. git checks those only in fsck, and when it writes a pack to a file.
type Extract struct {
	tree     *host.Tree
	from     *Pack
	checksum ID
	// blobs are in the order of their ids. inFile has their numbers in the order of the file, and starts their offsets by number.
	blobs          []PackedBlob
	inFile, starts []int32
	end            int64
	index          func() []byte
}

// A PackedBlob is an entry of a real pack.
type PackedBlob struct {
	ID           ID
	Offset, Size int64
}

// Extract takes blobs in the order of their ids, and leaves out those that are large. It returns nil if none is left.
func (p *Pack) Extract(blobs []PackedBlob, checksum ID) *Extract {
	x := &Extract{tree: p.data.shelf.tree, from: p, checksum: checksum, blobs: blobs[:0]}
	room, offsets := int64(largeOffset-packHeaderSize), make([]int64, 0, len(blobs))
	for _, b := range blobs {
		if size := extractedSize(b.Size); 0 < b.Size && b.Size <= maxExtracted && size < room {
			x.blobs, offsets, room = append(x.blobs, b), append(offsets, b.Offset), room-size
		}
	}
	if len(x.blobs) == 0 {
		return nil
	}
	// The blobs of one chain of deltas lie together, and so are rebuilt together.
	x.inFile = SortOffsets(offsets)
	x.starts, x.end = make([]int32, len(x.blobs)), packHeaderSize
	for _, number := range x.inFile {
		x.starts[number] = int32(x.end)
		x.end += extractedSize(x.blobs[number].Size)
	}
	x.index = sync.OnceValue(x.makeIndex)
	return x
}

// blobHeader always has three bytes, which git allows. So it needs no measuring.
func blobHeader(size int64) []byte {
	return []byte{0x80 | byte(Blob)<<4 | byte(size&15), 0x80 | byte(size>>4&0x7f), byte(size >> 11)}
}

func extractedSize(size int64) int64 { return int64(len(blobHeader(size))) + storedSize(size) }

// Has reports whether a blob is in the extract, which may be nil.
func (x *Extract) Has(id ID) bool {
	if x == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(x.blobs, id, func(b PackedBlob, id ID) int { return cmp.Compare(b.ID, id) })
	return found
}

// Name is that of both files, less the ending.
func (x *Extract) Name() string { return "pack-" + x.checksum.String() }

// Size is that of the pack.
func (x *Extract) Size() int64 { return x.end + int64(len(x.checksum)) }

// Index returns the bytes of the index, which the caller must not change.
func (x *Extract) Index() []byte { return x.index() }

func (x *Extract) makeIndex() []byte {
	index := append(make([]byte, 0, int(idsStart)+(len(x.blobs)+2)*(len(x.checksum)+8)), indexSignature...)
	for first := range 256 {
		upTo := sort.Search(len(x.blobs), func(i int) bool { return int(x.blobs[i].ID[0]) > first })
		index = binary.BigEndian.AppendUint32(index, uint32(upTo))
	}
	for _, b := range x.blobs {
		index = append(index, b.ID...)
	}
	index = append(index, make([]byte, 4*len(x.blobs))...)
	for _, start := range x.starts {
		index = binary.BigEndian.AppendUint32(index, uint32(start))
	}
	return append(append(index, x.checksum...), x.checksum...)
}

// Open holds the real pack open, so the extract can be read to its end whatever becomes of that.
func (x *Extract) Open() (tables.Content, error) {
	r := &extractReader{Extract: x, store: Open(x.tree, "")}
	var err error
	r.real, err = r.store.OpenPack(x.from.Name, x.from.data.path, x.from.index.path)
	if err == nil && (!SameFile(r.real.data.stat, x.from.data.stat) || !SameFile(r.real.index.stat, x.from.index.stat)) {
		err = host.ErrReplaced
	}
	if err != nil {
		r.store.Rest()
		return nil, err
	}
	return r, nil
}

type extractReader struct {
	*Extract
	mu    sync.Mutex
	store *Store
	real  *Pack
}

func (r *extractReader) ReadAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.store.shelf.dropCaches() // A program can have any number of readers.
	end := min(offset+int64(len(p)), r.Size())
	if offset >= r.Size() {
		return 0, io.EOF
	}
	put := func(start int64, part []byte) {
		if start < end && start+int64(len(part)) > offset {
			copy(p[max(start-offset, 0):], part[max(offset-start, 0):])
		}
	}
	put(0, binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(r.blobs))))
	put(r.end, []byte(r.checksum))
	after := sort.Search(len(r.inFile), func(i int) bool { return int64(r.starts[r.inFile[i]]) > offset })
	for _, number := range r.inFile[max(after-1, 0):] {
		start := int64(r.starts[number])
		if start >= end {
			break
		}
		entry, err := r.entry(r.blobs[number])
		if err != nil {
			return 0, err
		}
		put(start, entry)
	}
	if n := int(end - offset); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// entry gives a blob that is not what its id names a stream that cannot be inflated, so that its neighbours can still be read.
func (r *extractReader) entry(b PackedBlob) ([]byte, error) {
	kind, content, err := r.real.Read(b.Offset)
	switch {
	case err == nil && kind == Blob && int64(len(content)) == b.Size && BlobID(len(b.ID), content) == b.ID:
		return appendStored(blobHeader(b.Size), content), nil
	case err == nil, errors.Is(err, ErrCorrupt), errors.Is(err, ErrTooLarge):
		return append(blobHeader(b.Size), make([]byte, storedSize(b.Size))...), nil
	}
	return nil, err
}

func (r *extractReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store.Rest()
	return nil
}
