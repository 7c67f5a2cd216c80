package gitview

import (
	"bytes"
	"context"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

const (
	// maxHashed bounds the file that is compared with its entry. A larger one counts as changed.
	maxHashed = 256 << 20
	// maxText bounds the file that is also compared as text.
	maxText = 1 << 20
)

// A blob is what an index says of a file's content.
type blob struct {
	id gitfiles.ObjectID
	// size is 0 where git has not looked at the file.
	size uint32
}

// Committed reports whether a file's bytes are those that the host's index has for path, or had before the view replaced it.
// A link counts only if it leads to another env file, and then also if the view made it.
func (v *View) Committed(ctx context.Context, path string, s *tables.Subject) bool {
	switch {
	case s.Stat.IsSymlink():
		if text, err := v.source.Readlink(s.Path); err != nil || !v.LeadsToEnv(s.Path, text) {
			return false
		}
		if v.holdsAuthored(s) {
			return true
		}
	case !s.Stat.IsRegular() || s.Stat.Size > maxHashed:
		return false
	}
	for path, r := range v.indexes(ctx, path) {
		if r.err != nil {
			return false
		}
		if entry, tracked := r.index.Lookup(path); tracked {
			if !entry.IntentToAdd && v.matches(blob{entry.ID, entry.Size}, s) && !v.isBrought(r.repo, entry) {
				return true
			}
			break
		}
	}
	orphan, ok := v.orphans.Get(path)
	return ok && v.matches(orphan, s)
}

func (v *View) matches(b blob, s *tables.Subject) bool {
	if b.size != 0 && int64(b.size) != s.Stat.Size {
		return false
	}
	if s.Stat.Size <= maxText {
		text, err := v.source.Bytes(s, maxText)
		if err != nil {
			return false
		}
		// git may have ended the lines with CRLF as it checked the file out.
		crlf := []byte("\r\n")
		return b.id.Names(text) || bytes.Contains(text, crlf) && b.id.Names(bytes.ReplaceAll(text, crlf, []byte("\n")))
	}
	file, err := s.File.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	same, err := b.id.MatchesBlob(file, s.Stat.Size)
	return same && err == nil
}

// keepOrphans remembers the env files of a repository whose index or .git file the view is deleting or replacing.
// rm -r or git reset would otherwise leave them behind as secrets.
// It widens nothing, since whoever can do that to an index could as well have kept it.
func (v *View) keepOrphans(ctx context.Context, r *Repo) {
	walk := v.places.Descent(r.top)
	for entry := range v.read(ctx, r).index.All() {
		p := walk.To(entry.Path)
		if row := p.Match(tables.Read, false).Deny; !row.SparesPublic() && !row.SparesMost() || entry.IntentToAdd || v.isBrought(r, entry) {
			continue
		}
		// The copy lets the rest of the index go.
		at, known := p.Path, blob{gitfiles.ObjectID(strings.Clone(string(entry.ID))), entry.Size}
		if _, had := v.orphans.Get(at); had {
			// An entry that the file does not match must not displace one that it does.
			if st, err := v.source.Lstat(at); err != nil || !v.matches(known, v.source.Subject(at, st)) {
				continue
			}
		}
		v.orphans.Put(at, known)
	}
}
