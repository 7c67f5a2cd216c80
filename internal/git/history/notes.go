package history

import (
	"crypto/sha1"
	"maps"
	"strings"

	"github.com/denyfs/denyfs/internal/factbook"
	"github.com/denyfs/denyfs/internal/git/objects"
)

// git keeps a note at a path that spells the id of its object. With diff.DRIVER.cachetextconv, the note on a blob is
// that blob's text, and may be its decrypted text. So such a path counts if the object is kept out.

func (s *store) findNotes(paths []string) {
	for _, path := range paths {
		if len(path) < 2*sha1.Size || !isFanOut(path[:2]) {
			continue
		}
		if id, spelled := objects.ParseID(strings.ReplaceAll(path, "/", "")); spelled {
			s.notesOn[keyOf(id)] = append(s.notesOn[keyOf(id)], hashOf(path))
		}
	}
}

// countNotes reports whether any path has come to count.
func (s *store) countNotes() (counted bool) {
	before := len(s.notesOn)
	maps.DeleteFunc(s.notesOn, func(object factbook.Key, paths []pathHash) bool {
		if !s.withheld[object] && !s.strays[object] {
			return false
		}
		for _, hash := range paths {
			s.counted[hash] = true
		}
		return true
	})
	return len(s.notesOn) < before
}
