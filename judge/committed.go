package judge

import (
	"bytes"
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

// committed reports whether a file's bytes are those that git's index has for path, or had before the view replaced it.
// A link counts only if it leads to another env file, and then also if the view made it.
func (t *trial) committed(path string, s *tables.Subject) bool {
	switch {
	case s.Stat.IsSymlink():
		if text, err := readlink(s.Path); err != nil || !t.leadsToEnv(s.Path, text) {
			return false
		}
		if t.authored(s) {
			return true
		}
	case !s.Stat.IsRegular() || s.Stat.Size > maxHashed:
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
			if !entry.IntentToAdd && (blob{entry.ID, entry.Size}).is(s) {
				return true
			}
			break
		}
	}
	orphan, ok := t.judge.orphans.get(path)
	return ok && orphan.is(s)
}

func (b blob) is(s *tables.Subject) bool {
	if b.size != 0 && int64(b.size) != s.Stat.Size {
		return false
	}
	if s.Stat.Size <= maxText {
		text, err := bytesOf(s, maxText)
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

// bytesOf returns a file's content, or a link's text.
func bytesOf(s *tables.Subject, limit int64) ([]byte, error) {
	if s.Stat.IsSymlink() {
		text, err := readlink(s.Path)
		return []byte(text), err
	}
	return content(s.File, s.Stat, limit)
}

// keepOrphans remembers the env files of a repository whose index or .git file the view is deleting or replacing.
// rm -r or git reset would otherwise leave them behind as secrets.
// It widens nothing, since whoever can do that to an index could as well have kept it.
func (t *trial) keepOrphans(r *repo) {
	index := t.judge.read(t.ctx, r).index
	if index == nil {
		return
	}
	walk := t.epoch.descent(r.top)
	for entry := range index.All() {
		p := walk.to(entry.Path)
		if row := p.match(tables.Read, false).Deny; row == nil || row.Group != tables.GroupEnv || entry.IntentToAdd {
			continue
		}
		// The copy lets the rest of the index go.
		at, known := p.path, blob{gitfiles.ObjectID(strings.Clone(string(entry.ID))), entry.Size}
		if _, had := t.judge.orphans.get(at); had {
			// An entry that the file does not match must not displace one that it does.
			if st, err := lstat(at); err != nil || !known.is(stop{path: at, stat: st}.subject()) {
				continue
			}
		}
		t.judge.orphans.put(at, known)
	}
}
