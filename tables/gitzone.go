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
	inObjects
	// inRefs has the kinds of ref, such as heads, and amongRefs the names that people gave them.
	inRefs
	amongRefs
)

// enter returns the zone of an entry, and whether rows of one name pass over it.
// A submodule's name may hold slashes, so git's folders are known at any depth in .git.
func (z gitZone) enter(name string) (_ gitZone, spared bool) {
	switch {
	case name == ".git":
		return inGit, false
	case z == outsideGit, strings.HasPrefix(name, "."): // No ref starts with a dot.
		return outsideGit, false
	case z == inRefs, z == amongRefs:
		return amongRefs, z == amongRefs || strings.HasSuffix(name, ".lock")
	case z == inObjects && strings.Trim(name, "0123456789abcdef") == "":
		return inObjects, true
	case name == "refs":
		return inRefs, false
	case name == "objects":
		return inObjects, false
	}
	return inGit, name == "logs" || strings.HasSuffix(name, ".lock")
}
