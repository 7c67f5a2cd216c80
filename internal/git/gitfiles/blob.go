package gitfiles

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// ObjectID is the raw SHA-1 or SHA-256 name of a git object.
type ObjectID string

// String spells the id as git does.
func (id ObjectID) String() string { return hex.EncodeToString([]byte(id)) }

// Names reports whether id is that of a blob with this content.
func (id ObjectID) Names(content []byte) bool {
	same, _ := id.MatchesBlob(bytes.NewReader(content), int64(len(content)))
	return same
}

// MatchesBlob reports whether content is exactly size bytes long, and is the
// blob that id names. It reads at most one byte more than size.
func (id ObjectID) MatchesBlob(content io.Reader, size int64) (bool, error) {
	digest := sha256.New()
	if len(id) == sha1.Size {
		digest = sha1.New()
	}
	digest.Write(fmt.Appendf(nil, "blob %d\x00", size))
	read, err := io.Copy(digest, io.LimitReader(content, size+1))
	if err != nil {
		return false, err
	}
	return read == size && ObjectID(digest.Sum(nil)) == id, nil
}
