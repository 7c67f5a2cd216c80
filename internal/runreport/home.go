package runreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/tables"
)

// Missed returns a sentence about the host's files that a command looked for in its private home, or "".
// It is for the person alone: to the command, such a name is like one that no one has.
func (r *Report) Missed(paths []string) string {
	paths = slices.DeleteFunc(slices.Clone(paths), r.Plan.IsKeptApart)
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), maxSummed)] {
		names = append(names, escape.Text(r.Names.fromHome(path)))
	}
	if len(paths) > maxSummed {
		names = append(names, "and more")
	}
	return fmt.Sprintf("Looked for, and only in your own home: %s. To show one, add a flag such as `%s`.",
		strings.Join(names, " "), r.allowFlag(tables.Read, paths[0]))
}
