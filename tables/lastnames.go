package tables

import (
	"path"
	"slices"
)

// LastNames returns a quick guess at whether some rows cover a file, from its name alone and in any folder.
// It is true for a name that a pattern ends in, and for an editor's copy of one. Nothing may be judged by it.
func LastNames(rows []Row) func(name string) bool {
	var set globSet
	for i := range rows {
		for _, p := range rows[i].patterns() {
			set.globs = append(set.globs, globEdge{glob: squeezeStars(Fold(p.lastGlob()))})
		}
	}
	set.index()
	matches := func(name string) bool { return len(set.match(Fold(name), nil)) > 0 }
	return func(name string) bool { return matches(name) || slices.ContainsFunc(originalsOf(name), matches) }
}

func (p *Pattern) lastGlob() string {
	last := segment{text: path.Base(p.Head)}
	if len(p.tail) > 0 {
		last = p.tail[len(p.tail)-1]
	}
	if last.glob {
		return last.text
	}
	return QuoteGlob(last.text)
}
