package tables

import (
	"fmt"
	"slices"
	"strings"
)

// The built-in groups.
const (
	GroupEnv         = "env"
	GroupKeys        = "keys"
	GroupTokens      = "tokens"
	GroupCredentials = "credentials"
	GroupShell       = "shell"
	GroupGit         = "git"
	GroupAgents      = "agents"
	GroupData        = "data"
	GroupHistory     = "history"
)

// Covers says in a few words what a built-in group guards.
func Covers(name string) string {
	if i := slices.Index(Groups(), name); i >= 0 {
		return groups[i].summary
	}
	return ""
}

// GitPart is the part of a git folder that a row guards. A judge narrows each by operation and content.
type GitPart uint8

// The parts. Every row outside the git group has NotGit.
const (
	NotGit       GitPart = iota
	GitHooks             // the name "hooks" itself, and nothing below it
	GitHook              // anything in hooks but a sample
	GitConfig            // config and config.worktree
	GitCommondir         // a commondir file that is not a worktree's
	GitWorktree          // the commondir file in worktrees/NAME
	GitFile              // a .git that is not a folder
	GitMark              // a name by which git would recognise a git folder that no other row guards
)

// group is a set of built-in rows that is turned off as one.
type group struct {
	name    string
	effect  Effect
	face    Face
	summary string
	rows    []builtin
}

// builtin stands for one row for each of its patterns, which spaces separate.
// They are not joined with braces, because a head ends at the first glob and only a head is followed through links.
// A final slash sets [Row.NamesFolder], and is no part of the rule.
type builtin struct {
	patterns      string
	reason        string
	covers        cover
	git           GitPart
	format        Format
	untrackedOnly bool
	caseSensitive bool
	direnv        bool
}

// Groups returns the names of the built-in groups.
func Groups() []string {
	all := make([]string, len(groups))
	for i, g := range groups {
		all[i] = g.name
	}
	return all
}

// Builtin returns the rows of every built-in group that off does not name. "all" names them all.
func Builtin(off []string) ([]Row, error) {
	for _, name := range off {
		if name != "all" && !slices.Contains(Groups(), name) {
			return nil, fmt.Errorf("no built-in group is called %.80q: use %s or all", name, strings.Join(Groups(), ", "))
		}
	}
	var rows []Row
	for _, g := range groups {
		if !IsOff(g.name, off) {
			rows = g.appendRows(rows)
		}
	}
	return rows, nil
}

// IsOff reports whether a list of the groups to turn off takes in a group.
func IsOff(group string, off []string) bool {
	return slices.Contains(off, group) || slices.Contains(off, "all")
}

func (g *group) appendRows(rows []Row) []Row {
	for _, b := range g.rows {
		for pattern := range strings.FieldsSeq(b.patterns) {
			rows = append(rows, g.row(b, pattern))
		}
	}
	return rows
}

func (g *group) row(b builtin, pattern string) Row {
	pattern, namesFolder := strings.CutSuffix(pattern, "/")
	text, negated := strings.CutPrefix(pattern, "!")
	row := Row{
		Rule: Spell(g.face, pattern), Source: "built-in " + g.name, Effect: g.effect, Face: g.face,
		kind: BuiltIn, Group: g.name, Reason: b.reason, Git: b.git, Format: b.format, UntrackedOnly: b.untrackedOnly, Direnv: b.direnv,
		NamesFolder: namesFolder, text: text, negated: negated, covers: b.covers, caseSensitive: b.caseSensitive,
	}
	if b.untrackedOnly {
		row.file = "untracked" // Their negations take nothing out of the group's other rows.
	}
	return row
}
