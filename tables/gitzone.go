package tables

import (
	"slices"
	"strings"
)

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

// sparing says which rows of one name pass over an entry.
type sparing uint8

const (
	noRows sparing = iota
	// folderRows are those written like config/**. They still take in a folder of that name, such as a submodule's.
	folderRows
	allRows
)

// gitsFiles have names that a denied folder may have too. Without its config, git commits what a filter should have encrypted.
// git init looks for CoNfIg to learn whether the disk ignores case.
var gitsFiles = []string{"config", "CoNfIg", "config.worktree", "index", "HEAD", "attributes", "exclude"}

// IsGitsFile reports whether git keeps a file at a clean path, which a row for a folder of that name does not mean.
func IsGitsFile(path string) bool {
	zone, spared := outsideGit, noRows
	for name := range names(path) {
		zone, spared = zone.enter(name)
	}
	return spared == folderRows
}

// enter returns the zone of an entry, and which rows pass over it.
// A submodule's name may hold slashes, so git's folders are known at any depth in .git.
func (z gitZone) enter(name string) (gitZone, sparing) {
	switch {
	case name == ".git":
		return inGit, noRows
	case z == outsideGit, strings.HasPrefix(name, "."): // No ref starts with a dot.
		return outsideGit, noRows
	case z == amongRefs, z == inRefs && strings.HasSuffix(name, ".lock"):
		return amongRefs, allRows
	case z == inRefs:
		return amongRefs, noRows
	case z == inObjects && strings.Trim(name, "0123456789abcdef") == "":
		return inObjects, allRows
	case name == "refs":
		return inRefs, noRows
	case name == "objects":
		return inObjects, noRows
	case name == "logs", strings.HasSuffix(name, ".lock"):
		return inGit, allRows
	case slices.Contains(gitsFiles, name):
		return inGit, folderRows
	}
	return inGit, noRows
}
