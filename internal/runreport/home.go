package runreport

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/tables"
)

// describeMissed returns a sentence about the host's files that a command looked for in its private home, or "".
// It is for the person alone: to the command, such a name is like one that no one has.
func (r *Report) describeMissed(failed bool) string {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Missed)), func(path string) bool {
		program := r.Missed[path]
		// An agent starts a shell for each command, so what a shell's start-up misses would be told at every session.
		isRoutine := r.isAmong(roamers, program) || r.Agent != "" && r.isAmong(shells, program)
		return isRoutine && !failed || r.Plan.IsKeptApart(path)
	})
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
