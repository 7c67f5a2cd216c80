package judge

import (
	"strings"

	"github.com/denyfs/denyfs/internal/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// maxHashed bounds the file that is compared with its entry. A larger one counts as changed.
const maxHashed = 256 << 20

// A blob is what an index says of a file's content.
type blob struct {
	id gitfiles.ObjectID
	// size is 0 where git has not looked at the file.
	size uint32
}

// committed reports whether a file's bytes are those that git's index has for path.
func (t *trial) committed(path string, s *tables.Subject) bool {
	if !s.Stat.IsRegular() || s.Stat.Size > maxHashed {
		return false
	}
	for path, r := range t.indexes(path) {
		if r.err != nil {
			return false
		}
		if r.index == nil {
			continue
		}
		if entry, tracked := r.index.Lookup(path); tracked {
			return !entry.IntentToAdd && blob{entry.ID, entry.Size}.is(s)
		}
	}
	orphan, ok := t.judge.orphans.get(path)
	return ok && orphan.is(s)
}

func (b blob) is(s *tables.Subject) bool {
	if b.size != 0 && int64(b.size) != s.Stat.Size {
		return false
	}
	file, err := s.File.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	same, err := b.id.MatchesBlob(file, s.Stat.Size)
	return same && err == nil
}

// keepOrphans remembers the env files of a repository whose index or .git file is being deleted.
// rm -r may come to that first, and would then leave them behind as secrets.
// It widens nothing, since whoever can delete an index could as well have kept it.
func (t *trial) keepOrphans(r *repo) {
	index := t.judge.read(t.ctx, r).index
	if index == nil {
		return
	}
	walk := t.epoch.descent(r.top)
	for entry := range index.All() {
		p := walk.to(entry.Path)
		if row := p.match(tables.Read, false).Deny; row != nil && row.Group == tables.GroupEnv && !entry.IntentToAdd {
			// The copy lets the rest of the index go.
			t.judge.orphans.put(p.path, blob{gitfiles.ObjectID(strings.Clone(string(entry.ID))), entry.Size})
		}
	}
}
