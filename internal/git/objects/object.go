package objects

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// ID is an object's raw name.
type ID = gitfiles.ObjectID

// Kind is an object's type, by the number that a pack gives it.
type Kind uint8

// The kinds of object.
const (
	Commit Kind = 1 + iota
	Tree
	Blob
	Tag
)

var kindNames = [...]string{Commit: "commit", Tree: "tree", Blob: "blob", Tag: "tag"}

// MaxSize bounds an object that is held in memory whole. A larger one can be streamed, unless it is a delta.
const MaxSize = 128 << 20

// The reasons, besides the disk's, for which an object is not read.
var (
	ErrMissing  = errors.New("there is no such object")
	ErrCorrupt  = errors.New("it is damaged")
	ErrTooLarge = errors.New("it is over a limit")
)

func corrupt(why string) error { return fmt.Errorf("%w: %s", ErrCorrupt, why) }

// ParseID reads an id as git spells it.
func ParseID(text string) (ID, bool) {
	if len(text) != 2*sha1.Size && len(text) != 2*sha256.Size || strings.ContainsAny(text, "ABCDEF") {
		return "", false
	}
	raw, err := hex.DecodeString(text)
	return ID(raw), err == nil
}

// An Object is open for reading until the next call of whatever opened it. Read fails unless it has just Size bytes.
type Object struct {
	Kind Kind
	Size int64
	io.Reader
}

// Bytes reads the whole of an object of at most limit bytes.
func (o Object) Bytes(limit int64) ([]byte, error) {
	if limit = min(limit, MaxSize); o.Size > limit {
		return nil, fmt.Errorf("%w: an object has over %d KiB", ErrTooLarge, limit>>10)
	}
	data := make([]byte, o.Size)
	_, err := io.ReadFull(o, data)
	return data, err
}

// Is reads the object to its end, copying it to w, and reports whether id is its name.
func (o Object) Is(id ID, w io.Writer) (bool, error) {
	digest := newDigest(len(id), o.Kind, o.Size)
	_, err := io.CopyBuffer(io.MultiWriter(digest, w), o.Reader, make([]byte, min(o.Size+1, 32<<10)))
	return err == nil && ID(digest.Sum(nil)) == id, err
}

// BlobID returns the id, of idSize bytes, of a blob with this content.
func BlobID(idSize int, content []byte) ID {
	digest := newDigest(idSize, Blob, int64(len(content)))
	digest.Write(content)
	return ID(digest.Sum(nil))
}

// IsBlob reports whether a file's content, or a symlink's text, is as long as it was found to be and is the blob that id names.
func IsBlob(tree *host.Tree, file *tables.Subject, id ID) bool {
	content, err := tree.Reader(file)
	if err != nil {
		return false
	}
	defer content.Close()
	digest := newDigest(len(id), Blob, file.Stat.Size)
	read, err := io.Copy(digest, io.LimitReader(content, file.Stat.Size+1))
	return err == nil && read == file.Stat.Size && ID(digest.Sum(nil)) == id
}

func newDigest(idSize int, kind Kind, size int64) hash.Hash {
	digest := sha256.New()
	if idSize == sha1.Size {
		digest = sha1.New()
	}
	digest.Write(header(kind, size))
	return digest
}

func header(kind Kind, size int64) []byte {
	return fmt.Appendf(nil, "%s %d\x00", kindNames[kind], size)
}
