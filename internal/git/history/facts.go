package history

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// A fact has its kind in the top byte. The rest is the hash of a path, if it has one, and the book's notes are the paths.
// The numbers are stored, so none may change its meaning.
const (
	// A blob has had the path: in a commit or index of the host's, in one of the view's, or among a stash's untracked files.
	// A blob that the host has tagged has the first, with no path.
	namedByHost  factbook.Fact = 1 << kindShift
	namedByView  factbook.Fact = 2 << kindShift
	namedByStash factbook.Fact = 3 << kindShift
	// A tree that was not in the store lies at the path, in a commit of the host's or of the view's.
	wantedByHost factbook.Fact = 4 << kindShift
	wantedByView factbook.Fact = 5 << kindShift
	// scanned says that an object or a pack need not be read again. The rest is the kind of object.
	scanned factbook.Fact = 6 << kindShift
	// written says that an object or a file came through the view.
	written factbook.Fact = 7 << kindShift
	// stray says that nothing named a blob when it was found.
	stray factbook.Fact = 8 << kindShift
	// barred says that the view has had an index to write since, so that no index can speak for it.
	barred factbook.Fact = 9 << kindShift
	// proven says that a readable file at the path had a blob's bytes, or that the host had a trivial blob there.
	proven factbook.Fact = 10 << kindShift

	kindShift = 56
)

// A pathHash stands for a path in a fact.
type pathHash = factbook.Fact

func kindOf(f factbook.Fact) factbook.Fact { return f >> kindShift << kindShift }

func pathOf(f factbook.Fact) pathHash { return f - kindOf(f) }

func namesBlob(f factbook.Fact) bool { return namedByHost <= f && f < wantedByHost }

func hashOf(path string) pathHash {
	sum := sha256.Sum256([]byte(path))
	return pathOf(factbook.Fact(binary.BigEndian.Uint64(sum[:])))
}

// keyOf cuts a SHA-256 id short, which leaves enough to tell it from any other.
func keyOf(id objects.ID) (key factbook.Key) {
	copy(key[:], id)
	return key
}

// keysOfBlob returns the key of a blob with some content, in each object format.
func keysOfBlob(content []byte) []factbook.Key {
	return []factbook.Key{keyOf(objects.BlobID(sha1.Size, content)), keyOf(objects.BlobID(sha256.Size, content))}
}

// keyOfFile is for what is no object.
func keyOfFile(name string) factbook.Key {
	sum := sha256.Sum256([]byte(name))
	return factbook.Key(sum[:])
}
