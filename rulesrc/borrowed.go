package rulesrc

import (
	"regexp"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/unseen"
	"github.com/denyfs/denyfs/tables"
)

// The reasons for leaving a borrowed rule out.
const (
	wholeTool   = "it turns off a tool of the agent's, and names no path"
	buildFolder = "builds and git need that folder; the agent's own tools still keep out of it"
	wholeHome   = "the agent itself lives in the home; run shows only a listed part of it"
)

// toolWildcard matches a rule for several of an agent's tools, such as Web*.
var toolWildcard = regexp.MustCompile(`^[\w-]*\*[\w*-]*(\(.*\))?$`)

// whyNotBorrowed says why a deny rule of an agent's gives no row, or returns "". row is what it parsed as, if it did.
func (p *parser) whyNotBorrowed(rule string, row *tables.Row, parsed bool) string {
	switch {
	case !parsed && p.claude && toolWildcard.MatchString(strings.TrimSpace(unseen.Strip(rule))),
		parsed && p.kind.Borrowed() && row.IsBare():
		return wholeTool
	case parsed && p.kind == tables.ForTools && row.NamesOnlyBuildFolders():
		return buildFolder
	}
	return ""
}

// addInProject also anchors a user-level Read(/**/x) at the project. As written it holds only in ~/.claude, which nobody means.
func (p *parser) addInProject(row tables.Row, from tables.Origin) {
	if p.userLevel && row.AtEveryDepth() {
		from.Slash = ""
		p.entries = append(p.entries, entry{row.AnchoredAtProject(), from})
	}
}

// addPassedOver adds the places that borrowed rows pass over, if there is such a row.
func (w *wanted) addPassedOver() {
	if slices.ContainsFunc(w.rows, func(row tables.Row) bool { return row.Kind() == tables.ForTools && row.Guards() }) {
		w.rows = append(w.rows, tables.PassedOver()...)
	}
}
