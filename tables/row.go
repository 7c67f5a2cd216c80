package tables

import (
	"path"
)

// Face is the kind of access that a row speaks of.
type Face uint8

// The two faces.
const (
	Read Face = iota
	Write
)

// String returns "read" or "write".
func (f Face) String() string { return [...]string{"read", "write"}[f] }

// Effect is what a row does to the paths that it covers.
type Effect uint8

// The effects.
const (
	Deny Effect = iota
	Ask
	Allow
	// Mask denies both faces, and has a judge show the file with its secrets taken out.
	Mask
)

// String returns "deny", "ask", "allow" or "mask".
func (e Effect) String() string { return [...]string{"deny", "ask", "allow", "mask"}[e] }

// Denies reports whether the real file is kept from the view.
func (e Effect) Denies() bool { return e == Deny || e == Mask }

// Origin says where a rule was written.
type Origin struct {
	// Source is what a refusal cites: "file:line", or a flag's name.
	Source string
	// Slash and Relative are the folders that anchor "/p" and "a/b". Empty means the project root.
	Slash, Relative string
	// File bounds a negation: it takes paths out of earlier rows with the same File only.
	File string
	// Flag lets a bare pattern stand for Read(pattern).
	Flag bool
	// CaseSensitive makes a deny or ask row mind letter case and Unicode normal form.
	CaseSensitive bool
	// Kind is Own, or says what a borrowed row was written for.
	Kind Kind
	// InProject marks a project's own file, which came with the code and so is trusted less than the user's.
	InProject bool
	// With is, for a mask row, the name of the file to show.
	With string
}

// Row is one parsed rule. Rows can be compared with ==.
type Row struct {
	Rule   string // as written
	Source string // "file:line", "--deny" or "built-in env"
	Effect Effect
	Face   Face
	Group  string  // the built-in group, or "" for any other row
	Reason string  // why a row that no person wrote is there
	Git    GitPart // what a row of the git group guards
	Direnv bool    // the row holds only for a new file, where an .envrc could load it
	With   string  // the file that a mask row shows, from the same folder
	Format Format  // what a row of the tokens group masks
	// UntrackedOnly limits a built-in row to regular files that git does not track.
	UntrackedOnly bool
	// NamesFolder says that a built-in row is for a folder, of which an allow row for that name would show nothing.
	NamesFolder bool

	text            string // the pattern, without its tool name and "!"
	syntax          syntax
	kind            Kind
	slash, relative string
	file            string
	negated         bool
	caseSensitive   bool
	covers          cover
	lingering       bool
	inProject       bool
	worktrees       *[]Worktree
	translated      bool // Rule is in another language, and text says just what it means
}

// syntax is the language that a row's text is in.
type syntax uint8

const (
	ruleSyntax syntax = iota
	ignoreSyntax
	literalSyntax
)

// cover narrows what a row takes in at a path that it matches.
type cover uint8

const (
	coverTree   cover = iota // whatever is there, and all below it
	coverFolder              // the same, but only if it is a folder
	coverFile                // anything but a folder
	coverPath                // whatever is there, and nothing below it
)

// Negated reports whether the row takes paths out of earlier rows, as Read(!p) does.
func (r *Row) Negated() bool { return r.negated }

// Lingering returns the row as one that has left its source and stays in force for a while. MaxRows does not count it.
func (r Row) Lingering() Row {
	r.lingering = true
	return r
}

// Guards reports whether the row denies or asks, rather than letting something through.
func (r *Row) Guards() bool { return r.Effect != Allow && !r.negated }

// NamesAnyCase reports whether the row guards names that may be on the disk in another letter case or normal form.
// A literal row does not count: it is for the one path that denyfs itself opens.
func (r *Row) NamesAnyCase() bool { return r.Guards() && !r.caseSensitive && r.syntax != literalSyntax }

// generous reports whether the row is given the benefit of every doubt.
// What a person writes to let something through never is.
func (r *Row) generous() bool { return r.Guards() || r.Group != "" }

// Literal returns a row for one absolute path, which is never read as a glob.
// No allow row lifts it and no negation touches it.
func Literal(effect Effect, face Face, absPath, source, reason string) Row {
	absPath = path.Clean(absPath)
	return Row{
		Rule: Spell(face, "/"+absPath), Source: source, Effect: effect, Face: face, Reason: reason,
		text: absPath, syntax: literalSyntax, kind: AlwaysOn,
	}
}

// Spell writes a pattern as a rule.
func Spell(face Face, pattern string) string {
	return [...]string{"Read", "Edit"}[face] + "(" + pattern + ")"
}

// Kind says who wrote a row, and for what. It decides which exceptions the row has.
type Kind uint8

// The kinds. The zero value has no exception.
const (
	Own        Kind = iota // the person's, written for denyfs: a flag, a rule file or an ignore file
	AlwaysOn               // it guards denyfs itself
	BuiltIn                // part of a built-in group
	ForTools               // borrowed from an agent's settings, where it binds that agent's file tools
	ForSandbox             // borrowed from an agent's sandbox, where it binds the programs that the agent starts
	Policy                 // borrowed from an organisation's policy for an agent
)

// Borrowed reports whether a row of this kind was found in an agent's own settings.
func (k Kind) Borrowed() bool { return k == ForTools || k == ForSandbox || k == Policy }

// Kind returns who wrote the row.
func (r *Row) Kind() Kind { return r.kind }
