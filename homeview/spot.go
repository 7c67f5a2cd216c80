package homeview

import (
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/tables"
)

// Spot is one path in a placement, as spelled and as viewed. It never changes, and can be kept and shared.
type Spot struct {
	views   *views
	spelled spelling
	viewed  []spelling
	unread  string
	// anchored says that rows for any depth do not count here.
	anchored bool
}

type spelling struct {
	cursor tables.Cursor
	known  *knownFolder // the same path, if it is a known folder
}

func (s *spelling) step(name string) spelling {
	return spelling{s.cursor.Step(name), s.known.child(name)}
}

// Child returns the spot of an entry of this folder. id is the entry's identity if it is a folder, and zero
// if it is anything else or absent. It does no I/O, but for one bounded lookup if that is a head's folder in another place.
func (s Spot) Child(name string, id tables.Identity) Spot {
	child := s
	child.spelled = s.spelled.step(name)
	child.viewed = make([]spelling, len(s.viewed))
	for i := range s.viewed {
		child.viewed[i] = s.viewed[i].step(name)
	}
	if id != (tables.Identity{}) {
		for _, known := range s.views.byIdentity[id] {
			if !child.has(known) && !s.views.left(known, id) {
				child.view(spelling{known.view, known})
			}
		}
	}
	return child
}

func (s *Spot) has(known *knownFolder) bool {
	return s.spelled.known == known || slices.ContainsFunc(s.viewed, func(mine spelling) bool { return mine.known == known })
}

// view adds a spelling, unless the spot has it already.
func (s *Spot) view(other spelling) {
	if other.known != nil && s.has(other.known) {
		return
	}
	if s.anchored {
		other.cursor = other.cursor.Anchored()
	}
	s.viewed = append(slices.Clip(s.viewed), other)
}

// Also returns the spot, judged as another of the same placement too, here and below.
// It is for a folder that the caller knows to be a bind mount of the other.
func (s Spot) Also(other Spot) Spot {
	s.viewed = append(slices.Clip(s.viewed), other.spelled)
	for _, viewed := range other.viewed {
		s.view(viewed)
	}
	if s.unread == "" {
		s.unread = other.unread
	}
	if s.anchored {
		return s.Anchored()
	}
	return s
}

// Anchored returns the spot with anchored rows only, here and below.
func (s Spot) Anchored() Spot {
	s.anchored = true
	s.spelled.cursor = s.spelled.cursor.Anchored()
	s.viewed = slices.Clone(s.viewed)
	for i := range s.viewed {
		s.viewed[i].cursor = s.viewed[i].cursor.Anchored()
	}
	return s
}

// Match returns the rows that cover the path on a face, as spelled or as viewed.
// It means nothing unless [Spot.Unread] is empty.
func (s Spot) Match(face tables.Face, isDir bool) tables.Match {
	if len(s.viewed) == 0 {
		return s.spelled.cursor.Match(face, isDir)
	}
	return s.spelled.cursor.Match(face, isDir, s.viewedCursors()...)
}

// Heads returns anchored deny and ask rows whose literal head has this path as a segment.
func (s Spot) Heads() tables.Match { return s.spelled.cursor.Heads(s.viewedCursors()...) }

func (s *Spot) viewedCursors() []tables.Cursor {
	cursors := make([]tables.Cursor, len(s.viewed))
	for i := range s.viewed {
		cursors[i] = s.viewed[i].cursor
	}
	return cursors
}

// SameBelow reports whether every path below two folders is sure to match alike.
// A false answer only means that the paths must be compared one by one.
func (s Spot) SameBelow(other Spot) bool {
	same := func(a, b spelling) bool { return a.cursor.SameBelow(b.cursor) }
	return s.unread == other.unread && same(s.spelled, other.spelled) && slices.EqualFunc(s.viewed, other.viewed, same)
}

// AnchoredBelow reports whether an anchored row can match this path, or one below it, on a face.
// It is true where the view is unknown.
func (s Spot) AnchoredBelow(face tables.Face) bool {
	below := func(at spelling) bool { return at.cursor.AnchoredBelow(face) }
	return s.unread != "" || below(s.spelled) || slices.ContainsFunc(s.viewed, below)
}

// Unread returns the path whose identity could not be read, or "" if the view is known.
// An operation on a spot with an unknown view must be refused.
func (s Spot) Unread() string { return s.unread }

// UnreadSentence explains the refusal of a path whose view is unknown. The caller escapes the two paths.
func UnreadSentence(face tables.Face, subject, unread string) string {
	return fmt.Sprintf("Refused to %[1]s `%s`: the identity of `%s` could not be read, "+
		"so the %[1]s deny rules anchored at a home could not be checked.", face, subject, unread)
}
