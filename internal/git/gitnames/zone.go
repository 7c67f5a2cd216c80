package gitnames

import (
	"slices"
	"strings"
)

// Zone says where in a .git folder a path lies. The zero Zone is outside any.
//
// A row of one name for any depth, such as secrets/**, logs or *.lock, is meant for the workspace. It would also match
// the branch fix/secrets, the reflogs or index.lock, and git gc destroys the commits of what it cannot see.
// So such a row passes over the names that git makes for itself. A longer row, such as **/refs/heads/main, does not.
type Zone uint8

const (
	outsideGit Zone = iota
	inGit
	inStore
	inSteps
	inModules
	inWorktrees
	// inRefs has the kinds of ref, such as heads, and amongRefs the names that people gave them.
	inRefs
	amongRefs
)

// Sparing says which rows of one name pass over an entry.
type Sparing uint8

// The kinds of sparing.
const (
	NoRows Sparing = iota
	// FolderRows are those written like config/**. They still take in a folder of that name, such as a submodule's.
	FolderRows
	// RowsIfFile is all rows, unless the entry is a folder.
	RowsIfFile
	AllRows
)

// configFiles may hold a token, so a row for a file of that name takes them in. A row for a folder does not:
// without its config, git commits what a filter should have encrypted.
var configFiles = []string{"config", "config.worktree"}

// gitsFolders gives the zone that each of git's folders opens.
var gitsFolders = map[string]Zone{
	"refs": inRefs, "objects": inStore, "reftable": inStore, "modules": inModules, "worktrees": inWorktrees,
	"logs": inGit, "info": inGit, "branches": inGit,
	"rebase-merge": inSteps, "rebase-apply": inSteps, "sequencer": inSteps, "rr-cache": inSteps,
}

// IsGitsFile reports whether git keeps a file at a clean path, which a row for a folder of that name does not mean.
func IsGitsFile(path string) bool {
	zone, spared := outsideGit, NoRows
	for name := range strings.SplitSeq(path, "/") {
		zone, spared = zone.Enter(name)
	}
	return spared == FolderRows || spared == RowsIfFile
}

// Enter returns the zone of an entry, and which rows pass over it.
// A submodule's name may hold slashes, so git's folders are known at any depth in .git.
func (z Zone) Enter(name string) (Zone, Sparing) {
	switch {
	case name == ".git":
		return inGit, NoRows
	case z == outsideGit:
		return outsideGit, NoRows
	case z == inStore && (strings.Trim(name, "0123456789abcdef") == "" || isStoreName(name)),
		z == inRefs && name == ".tmp-renamed-log":
		return z, AllRows
	case strings.HasPrefix(name, "."): // No ref starts with a dot.
		return outsideGit, NoRows
	case z == inModules: // The submodule's history is denied with its folder.
		return inGit, NoRows
	case z == amongRefs, z == inRefs && (isRefKind(name) || strings.HasSuffix(name, ".lock")):
		return amongRefs, AllRows
	case z == inRefs:
		return amongRefs, NoRows
	case z == inWorktrees, strings.HasSuffix(name, ".lock"):
		return inGit, AllRows
	case gitsFolders[name] != outsideGit:
		return gitsFolders[name], AllRows
	case z == inSteps && isStepName(name):
		return inSteps, AllRows
	case slices.Contains(configFiles, name):
		return inGit, FolderRows
	case isFileName(name):
		return inGit, RowsIfFile
	}
	return inGit, NoRows
}
