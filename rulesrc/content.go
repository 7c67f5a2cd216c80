package rulesrc

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/denyfs/denyfs/tables"
)

// alwaysOn is the source of the rows that guard denyfs itself.
const alwaysOn = "always on"

// LeftOut is a rule that was written but is not in force.
type LeftOut struct {
	Effect tables.Effect
	Rule   string
	Source string
	Reason string
}

// The reasons for leaving a rule out, besides an error of its own.
const (
	otherTool    = "it is not about files"
	untrusted    = "a project file can only narrow access"
	agentsOwn    = "Claude Code's files give their deny rows only"
	otherProject = "it is for another project"
	outerProject = "it is for the checkout that this worktree lies in"
	doubtedKey   = "its key under \"projects\" could not be looked up"
	relativeKey  = "its key under \"projects\" is not an absolute path"
)

// entry is a row with the origin that it was parsed from.
type entry struct {
	row  tables.Row
	from tables.Origin
}

// content is what one reading of a source gave.
type content struct {
	entries []entry
	leftOut []LeftOut
	run     []RunOption
	// secretVariables are the names that an agent's settings keep from its commands.
	secretVariables []string
}

func (c *content) add(row tables.Row, from tables.Origin) {
	c.entries = append(c.entries, entry{row, from})
	for _, part := range row.Parts() {
		if row, err := tables.Parse(row.Effect, part, from); err == nil && row.Guards() {
			c.entries = append(c.entries, entry{row, from})
		}
	}
}

func (c *content) addFixed(rows ...tables.Row) {
	for _, row := range rows {
		c.entries = append(c.entries, entry{row: row})
	}
}

func (c *content) leaveOut(effect tables.Effect, rule, source, reason string) {
	c.leftOut = append(c.leftOut, LeftOut{effect, rule, source, reason})
}

// scopeOf names the reach of the negations in one text of a source. The rows of an older text
// may be in force beside it, and must not come under its negations.
func scopeOf(name string, text []byte) string {
	sum := sha256.Sum256(text)
	return name + "\x00" + string(sum[:])
}

// meaning is equal for entries that act alike, on whichever line they stand.
type meaning struct {
	effect tables.Effect
	rule   string
	from   tables.Origin
	// exceptions is a digest of the negations that apply to the entry.
	exceptions [sha256.Size]byte
}

func meanings(entries []entry) []meaning {
	all := make([]meaning, len(entries))
	later := map[string][sha256.Size]byte{}
	for i, e := range slices.Backward(entries) {
		m := meaning{effect: e.row.Effect, rule: e.row.Rule, from: e.from}
		m.from.Source, m.from.File = "", ""
		if m.effect != tables.Allow {
			m.exceptions = later[e.from.File]
		}
		if e.row.Negated() {
			later[e.from.File] = sha256.Sum256(fmt.Appendf(nil, "%x %d %t %q %q %q",
				m.exceptions, m.effect, m.from.CaseSensitive, m.from.Slash, m.from.Relative, m.rule))
		}
		all[i] = m
	}
	return all
}

func setOf(all []meaning) map[meaning]bool {
	set := make(map[meaning]bool, len(all))
	for _, m := range all {
		set[m] = true
	}
	return set
}

// narrowest returns entries that deny and ask wherever held or next does, and allow only where both do.
// If the change from held to next lets nothing more through, they are next's own.
func narrowest(held, next []entry) []entry {
	heldMeanings, nextMeanings := meanings(held), meanings(next)
	inHeld, inNext := setOf(heldMeanings), setOf(nextMeanings)

	var both []entry
	lingering := map[string]bool{}
	for i, e := range held {
		lost := e.row.Guards() && !inNext[heldMeanings[i]]
		if lost {
			lingering[e.from.File] = true
		}
		if lost || e.row.Negated() && lingering[e.from.File] {
			both = append(both, entry{e.row.Lingering(), e.from})
		}
	}
	for i, e := range next {
		if e.row.Effect != tables.Allow || inHeld[nextMeanings[i]] {
			both = append(both, e)
		}
	}
	return both
}

func withoutAllows(entries []entry) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.row.Effect == tables.Allow })
}
