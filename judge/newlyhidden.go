package judge

import "github.com/denyfs/denyfs/tables"

// NewlyHidden guesses which names the rows that have come since its last call may hide. It returns nil if none can.
// A mount calls it after a change, to put those names right in the kernel's cache before the rest.
func (j *Judge) NewlyHidden() func(name string) bool {
	snapshot, err := j.options.Rules.Current(j.life)
	if err != nil {
		return nil
	}
	before := j.guessedFor.Swap(snapshot.Placement)
	if before == nil {
		return nil
	}
	rows := snapshot.Placement.ReadDeniesSince(before)
	if len(rows) == 0 {
		return nil
	}
	return tables.LastNames(rows)
}
