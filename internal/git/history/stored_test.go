package history

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"os"
	"testing"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// The sample is of a repository with secrets/db in a pack, a blob that nothing names, and one that the view has written.
func TestVersion1KeepsItsMeaning(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	book := factbook.Open(folder + "/scan")
	if err := book.Sync(); err != nil || !book.Noted("secrets/db") {
		t.Fatalf("the paths are %q: %v", book.Notes(), err)
	}
	blob := func(text string) objects.ID { return objects.BlobID(sha1.Size, []byte(text+"\n")) }
	for text, facts := range map[string][]factbook.Fact{
		"one version": {namedByHost | hashOf("secrets/db")},
		"unnamed":     {stray, barred, scanned | factbook.Fact(objects.Blob)},
		"mine":        {written},
	} {
		for _, f := range facts {
			if !book.Has(keyOf(blob(text)), f) {
				t.Errorf("the blob %q lacks the fact %x", text, f)
			}
		}
	}
	digest, _ := hex.DecodeString("ef26ebc707a03a0e011870a8b651cc958e34a92f2d30e315202f5bf16522727a")
	kept, _ := book.Recall("pack", factbook.Question(digest), func() ([]byte, error) { return nil, nil })
	blanks := decodeBlanks(kept, sha1.Size)
	if len(blanks) != 1 || blanks[0].id != blob("one version") || blanks[0].size != int64(len("one version\n")) {
		t.Fatalf("the mask is %+v", blanks)
	}
	// This pack has no files, so the answer can only be the kept one.
	sc := scan{store: &store{book: book}}
	positions, err := sc.positionsOf(&objects.Pack{Name: "pack"}, factbook.Key{1}, []factbook.Key{keyOf(blanks[0].id)})
	if want := binary.BigEndian.AppendUint64(nil, uint64(blanks[0].position)); err != nil || !bytes.Equal(positions, want) {
		t.Errorf("the positions are %x: %v", positions, err)
	}

	m := memory{book: factbook.Open(folder + "/memory")}
	if _, err := m.sync(); err != nil {
		t.Fatal(err)
	}
	for kind, path := range map[string]string{noteAt: "/shop/.git/objects", noteTop: "/shop", noteSeen: ".env", noteLender: "/mirror/objects", noteMade: ""} {
		if !m.has(kind, path) {
			t.Errorf("the memory lacks %q", kind+path)
		}
	}
}
