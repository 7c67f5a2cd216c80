package tables

import (
	"errors"
	"fmt"
)

// The limits of the rule language.
const (
	// MaxRows is the most rows that may be in force, built-in and literal ones aside.
	MaxRows = 20_000
	// MaxPatternBytes is the length of the longest pattern.
	MaxPatternBytes = 4096
	// maxAlternatives is the most that the braces of one pattern may expand to.
	maxAlternatives = 1024
	// MaxSegments bounds the memory of all rows together, which the other limits alone do not.
	MaxSegments = 500_000
)

// ErrLimit is wrapped by every error for input that is past a limit.
var ErrLimit = errors.New("over the limit")

// checkLimits refuses a pattern that is too long or has too many brace alternatives.
func checkLimits(text string) error {
	if len(text) > MaxPatternBytes {
		return fmt.Errorf("%w of 4,096 bytes a pattern: shorten it", ErrLimit)
	}
	if countAlternatives(text) > maxAlternatives {
		return fmt.Errorf("%w of 1,024 brace alternatives a pattern: split it, or use a wildcard", ErrLimit)
	}
	return nil
}

// TooManySegments returns the error for a row that takes the total past MaxSegments.
func TooManySegments(row *Row) error {
	return fmt.Errorf("%s: the rows up to here are %w of 500,000 path segments in all: use fewer or shorter patterns",
		row.Source, ErrLimit)
}

// Expand returns the patterns of each row, unless the rows together are past a limit.
func Expand(rows []Row) ([][]Pattern, error) {
	// A long name weighs as much as several short ones.
	const bytesPerSegment = 64
	patterns := make([][]Pattern, len(rows))
	written, segments := 0, 0
	for i := range rows {
		row := &rows[i]
		if row.Group == "" && row.syntax != literalSyntax && !row.lingering {
			written++
		}
		if written > MaxRows {
			return nil, fmt.Errorf("%s: %w of 20,000 rows: join some with wildcards", row.Source, ErrLimit)
		}
		patterns[i] = row.patterns()
		for _, p := range patterns[i] {
			segments += p.segments + len(row.text)/bytesPerSegment
		}
		if segments > MaxSegments {
			return nil, TooManySegments(row)
		}
	}
	return patterns, nil
}
