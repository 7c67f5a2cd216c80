package tables

import "strings"

// gitZone says where in a .git folder a path lies.
//
// A row of one name for any depth, such as secrets/**, logs or *.lock, is meant for the workspace. It would also match
// the branch fix/secrets, the reflogs or index.lock, and git gc destroys the commits of what it cannot see.
// So such a row passes over the names that git makes for itself. A longer row, such as **/refs/heads/main, does not.
type gitZone uint8

const (
	outsideGit gitZone = iota
	inGit
	// amongGitsOwn is below refs, logs and objects.
	amongGitsOwn
)

// enter returns the zone of an entry, and whether rows of one name pass over it.
func (z gitZone) enter(name string) (_ gitZone, spared bool) {
	switch {
	case name == ".git":
		return inGit, false
	case z == outsideGit, strings.HasPrefix(name, "."): // No ref starts with a dot.
		return outsideGit, false
	case z == amongGitsOwn, name == "logs":
		return amongGitsOwn, true
	case name == "refs", name == "objects":
		return amongGitsOwn, false
	}
	return inGit, strings.HasSuffix(name, ".lock")
}
