package gitview

import (
	"crypto/sha256"
	"slices"

	"github.com/denyfs/denyfs/tables"
)

// MaxAuthored bounds a file that counts as written through the view.
const MaxAuthored = 1 << 20

type digest = [sha256.Size]byte

// An authoredFile is known by its path, since it has no identity until it is made, and by its identity, since its folder may move.
type authoredFile struct {
	path string
	id   tables.Identity
}

func keysOf(s *tables.Subject) []authoredFile {
	if s.Stat == nil {
		return []authoredFile{{path: s.Path}}
	}
	return []authoredFile{{path: s.Path}, {id: s.Stat.Identity}}
}

// Author notes what the view is putting in a file, and what that holds until then.
func (v *View) Author(s *tables.Subject, versions ...[]byte) {
	var digests []digest
	for _, text := range versions {
		digests = append(digests, sha256.Sum256(text))
	}
	for _, key := range keysOf(s) {
		v.authored.Put(key, digests)
	}
}

// Reauthor notes a write to a file, unless the host has put something in it.
func (v *View) Reauthor(s *tables.Subject, next []byte) {
	if text, authored := v.authoredText(s); authored {
		v.Author(s, text, next)
	}
}

// Authored reports whether a regular file holds just what the view put there.
func (v *View) Authored(s *tables.Subject) bool { return s.Stat.IsRegular() && v.holdsAuthored(s) }

func (v *View) holdsAuthored(s *tables.Subject) bool {
	_, authored := v.authoredText(s)
	return authored
}

func (v *View) authoredText(s *tables.Subject) (text []byte, authored bool) {
	var digests []digest
	for _, key := range keysOf(s) {
		known, _ := v.authored.Get(key)
		digests = append(digests, known...)
	}
	if len(digests) == 0 || s.Stat == nil {
		return nil, false
	}
	text, err := v.source.Bytes(s, MaxAuthored)
	return text, err == nil && slices.Contains(digests, sha256.Sum256(text))
}
