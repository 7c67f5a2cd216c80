package objects

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/denyfs/denyfs/internal/host"
)

// blobsOf returns the one pack of a repository, and its blobs in the order of their ids.
func blobsOf(t *testing.T, dir string) (p *Pack, blobs []PackedBlob) {
	s := Open(host.Machine, dir+"/.git/objects")
	defer s.Rest()
	packs, err := s.ListPacks()
	if err != nil {
		t.Fatal(err)
	}
	for position := range packs[0].Len() {
		id, _ := packs[0].ID(position)
		offset, _ := packs[0].Offset(position)
		kind, data, err := packs[0].Read(offset)
		if err != nil {
			t.Fatal(err)
		}
		if kind == Blob {
			blobs = append(blobs, PackedBlob{id, offset, int64(len(data))})
		}
	}
	return packs[0], blobs
}

func TestGitReadsAnExtract(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) { gitReadsAnExtract(t, format) })
	}
}

func gitReadsAnExtract(t *testing.T, format string) {
	dir := repository(t, format, "seq 20000 | head -c 65535 > largest; seq 20000 > large; : > empty; git add -A; git commit -qm sizes; git repack -adq")
	p, blobs := blobsOf(t, dir)
	// One entry is not what its id says.
	entryOf := func(text string) *PackedBlob {
		return &blobs[slices.IndexFunc(blobs, func(b PackedBlob) bool { return b.ID == BlobID(len(b.ID), []byte(text)) })]
	}
	entryOf("1\n").Offset = entryOf("2\n").Offset
	wrong := entryOf("1\n").ID
	x := p.Extract(slices.Clone(blobs), ID(strings.Repeat("x", p.IDSize())))
	var ids []string
	for _, b := range blobs {
		if x.Has(b.ID) != (0 < b.Size && b.Size <= maxExtracted) {
			t.Errorf("it has a blob of %d bytes: %t", b.Size, x.Has(b.ID))
		}
		if x.Has(b.ID) && b.ID != wrong {
			ids = append(ids, b.ID.String())
		}
	}
	readAll := "printf '%s\\n' " + strings.Join(ids, " ") + " | git cat-file --batch"
	want := sh(t, dir, readAll)

	content, err := x.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	sh(t, dir, "rm .git/objects/pack/*")
	data, err := io.ReadAll(io.NewSectionReader(content, 0, x.Size()+1))
	if err != nil || int64(len(data)) != x.Size() {
		t.Fatalf("it has %d bytes of %d: %v", len(data), x.Size(), err)
	}
	if err := iotest.TestReader(io.NewSectionReader(content, 0, 300), data[:300]); err != nil {
		t.Error(err)
	}
	for ending, file := range map[string][]byte{".pack": data, ".idx": x.Index()} {
		if err := os.WriteFile(dir+"/.git/objects/pack/"+x.Name()+ending, file, 0o444); err != nil {
			t.Fatal(err)
		}
	}
	if sh(t, dir, readAll) != want {
		t.Error("the blobs differ from those of the real pack")
	}
	sh(t, dir, "! git cat-file blob "+wrong.String())
	if _, err := x.Open(); !Moved(err) {
		t.Errorf("an open with the real pack gone: %v", err)
	}
}
