package gitview

import (
	"crypto/sha1"
	"crypto/sha256"
	"sync/atomic"

	"github.com/denyfs/denyfs/internal/cache"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// Masks has the ids that the masks which programs have read would have as blobs.
type Masks struct {
	ids      cache.Map[objects.ID, bool]
	expected atomic.Bool
}

// Serving is for a mask that is being opened.
func (m *Masks) Serving(text []byte) {
	m.ids.Put(objects.BlobID(sha1.Size, text), true)
	m.ids.Put(objects.BlobID(sha256.Size, text), true)
	m.Expect()
}

// Expect is for rules under which an earlier view may have left the copy of a mask.
func (m *Masks) Expect() { m.expected.Store(true) }

// Any reports whether a program may have a mask.
func (m *Masks) Any() bool { return m.expected.Load() }

// Has reports whether an id is that of a mask.
func (m *Masks) Has(id objects.ID) bool {
	_, known := m.ids.Get(id)
	return known
}
