package history

import (
	"io"
	"sort"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// masked returns what is shown of one of the pack's two files, or nil if that is the file itself.
func (p *shownPack) masked(tree *host.Tree, at *site) *tables.Substitute {
	if len(p.blanks) == 0 {
		return nil
	}
	masked, sameAs, path, onDisk := p.dataMask(), "", at.Path, *at.Stat
	if at.part == packIndex {
		masked, sameAs = p.indexMask(), p.indexCopy
	}
	shown := onDisk
	shown.Born = p.made
	steady := onDisk.Nlink == 1 // No event here tells of a change through another name.
	return &tables.Substitute{Stat: &shown, Listed: true, Steady: steady, SameAs: sameAs, Open: func() (tables.Content, error) {
		file, err := tree.OpenFile(path, &onDisk)
		if err != nil {
			return nil, err
		}
		return &maskedFile{file, masked.count, masked.overlay}, nil
	}}
}

func (p *shownPack) dataMask() maskedFile {
	blanks, inFile := p.blanks, p.inFile
	return maskedFile{count: len(blanks), overlay: func(i int) overlay {
		b := &blanks[inFile[i]]
		return overlay{b.start, b.end, blankHeader}
	}}
}

func (p *shownPack) indexMask() maskedFile {
	pack, blanks := p.Pack, p.blanks
	// All the ids come before the first checksum.
	return maskedFile{count: 2 * len(blanks), overlay: func(i int) overlay {
		b := &blanks[i%len(blanks)]
		if i < len(blanks) {
			start := pack.IDOffset(int(b.position))
			return overlay{start, start + int64(len(b.id)), string(b.unusedID)}
		}
		start := pack.ChecksumOffset(int(b.position))
		return overlay{start: start, end: start + 4}
	}}
}

// copyIndex stores a large index as it is shown. git maps it and searches all over it, and root can have the kernel serve that from a file.
func (sc *scan) copyIndex(p *shownPack) (path string) {
	const worthwhile = 1 << 20
	_, index := p.Stats()
	if len(p.blanks) == 0 || index.Size < worthwhile || unix.Geteuid() != 0 {
		return ""
	}
	file, err := sc.guard.source.OpenFile(host.Join(sc.folder, "pack/"+p.Name+".idx"), index)
	if err != nil {
		return ""
	}
	masked := p.indexMask()
	masked.Content = file
	defer masked.Close()
	return sc.book.KeepPlain(p.Name, p.digest, index.Size, io.NewSectionReader(&masked, 0, index.Size))
}

// An overlay covers a stretch of a file with some bytes, and then zeroes.
type overlay struct {
	start, end int64
	bytes      string
}

// A maskedFile has count overlays, in the order of their places.
type maskedFile struct {
	tables.Content
	count   int
	overlay func(int) overlay
}

func (f *maskedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.Content.ReadAt(p, offset)
	end := offset + int64(n)
	for i := sort.Search(f.count, func(i int) bool { return f.overlay(i).end > offset }); i < f.count; i++ {
		o := f.overlay(i)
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
