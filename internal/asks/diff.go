package asks

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

const (
	// MaxCompared is the largest file of which an ask shows a diff.
	MaxCompared = 512 << 10
	// The bounds of a diff, which must leave the question on the screen.
	maxDiffLines = 60
	maxDiffBytes = 6 << 10
)

// Diff returns the hunks of a unified diff. Its last line says so if some are left out.
func Diff(before, after []byte) []string {
	switch {
	case bytes.Equal(before, after):
		return []string{"(the same content)"}
	case bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0:
		return []string{fmt.Sprintf("(not text: %d bytes, and then %d)", len(before), len(after))}
	}
	const headerLines = 3
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("old", before, "new", after)), "\n"), "\n")[headerLines:]
	size := 0
	for i, line := range lines {
		if size += len(line); i == maxDiffLines || size > maxDiffBytes {
			return append(lines[:i:i], fmt.Sprintf("(%d more lines are NOT shown)", len(lines)-i))
		}
	}
	return lines
}

// outdates reports whether an ask has a diff that the parked one lacks. A try with no diff leaves the last one,
// since a program whose rename is refused often goes on to write in place.
func (a Ask) outdates(parked Ask) bool { return a.Diff != nil && !slices.Equal(a.Diff, parked.Diff) }
