package history

import (
	"crypto/sha1"
	"crypto/sha256"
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
	blanks := decodeBlanks(book.Kept("pack")[sha256.Size:], sha1.Size)
	if len(blanks) != 1 || blanks[0].id != blob("one version") || blanks[0].size != int64(len("one version\n")) {
		t.Errorf("the mask is %+v", blanks)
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
