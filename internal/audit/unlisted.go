package audit

import (
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/internal/escape"
)

// NoticeUnlisted is written once for each row that keeps a name out of a listing. A program that goes by
// listings, as Python does for an import, never asks for that name, so there is no refusal to tell of.
const NoticeUnlisted = "permission.name_unlisted"

// The rows that are remembered for that, and the paths for each.
const (
	maxUnlistedRows  = 256
	maxUnlistedPaths = 3
)

// Unlisted is a row that has kept names out of listings.
type Unlisted struct {
	Rule, Source string
	// Paths has the latest of them, the last one first.
	Paths []string
}

// RecordUnlisted tells the person, and never the confined program, that a row has kept a path out of a listing.
func (l *Log) RecordUnlisted(path, rule, source string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	row := Unlisted{Rule: rule, Source: source, Paths: []string{path}}
	i := slices.IndexFunc(l.tally.Unlisted, func(u Unlisted) bool { return u.Rule == rule && u.Source == source })
	switch {
	case i >= 0:
		earlier := slices.DeleteFunc(slices.Clone(l.tally.Unlisted[i].Paths), func(other string) bool { return other == path })
		row.Paths = append(row.Paths, earlier[:min(len(earlier), maxUnlistedPaths-1)]...)
		l.tally.Unlisted = slices.Delete(l.tally.Unlisted, i, i+1)
	case len(l.tally.Unlisted) == maxUnlistedRows:
		return
	default:
		sentence := fmt.Sprintf("The rule `%s` (%s) kept `%s` out of a listing.", rule, source, path)
		l.write(l.stamped(Record{Notice: NoticeUnlisted, Sentence: escape.Text(sentence), Rows: []string{rule}, Source: source}))
	}
	l.tally.Unlisted = slices.Insert(l.tally.Unlisted, 0, row)
}
