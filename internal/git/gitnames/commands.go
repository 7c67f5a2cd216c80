package gitnames

import (
	"path"
	"slices"
	"strings"
)

// optionsWithValue are those of git itself whose value may be the next argument.
var optionsWithValue = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--attr-source", "--shallow-file"}

// Command returns the command that a command line of git's runs, and its arguments. It is empty for another program.
// git runs an alias as a second process, so no alias need be known.
func Command(line []string) (command string, arguments []string) {
	if len(line) == 0 {
		return "", nil
	}
	program := path.Base(line[0])
	if command, dashed := strings.CutPrefix(program, "git-"); dashed {
		return command, line[1:]
	}
	for i := 1; i < len(line) && program == "git"; i++ {
		switch {
		case slices.Contains(optionsWithValue, line[i]):
			i++
		case !strings.HasPrefix(line[i], "-"):
			return line[i], line[i+1:]
		}
	}
	return "", nil
}

// checkingOut lists the commands that bring the work tree into line with a commit or the index.
// pull, worktree add, bisect and submodule run one of them.
var checkingOut = []string{
	"am", "checkout", "checkout--worker", "checkout-index", "cherry-pick", "clone", "merge", "merge-recursive", "merge-subtree",
	"read-tree", "rebase", "reset", "restore", "revert", "sparse-checkout", "stash", "switch",
}

// ChecksOut reports whether a command brings the work tree into line with a commit or the index.
// clean and apply do so only on behalf of stash, so parent may be asked for the command that ran this one.
func ChecksOut(command string, parent func() string) bool {
	return slices.Contains(checkingOut, command) || (command == "clean" || command == "apply") && parent() == "stash"
}

// A Sweep is what a command begins by doing to the whole work tree.
type Sweep uint8

// The sweeps, each of which includes the one before.
const (
	NoSweep Sweep = iota
	StatsFiles
	ListsFolders
)

// SweepOf goes by a command's name and arguments, so it can be wrong either way.
func SweepOf(command string, arguments []string) Sweep {
	// Any word may be a path, which narrows some commands.
	narrow := slices.ContainsFunc(arguments, func(word string) bool {
		return !strings.HasPrefix(word, "-") || word == "--cached" || word == "--staged"
	})
	switch command {
	case "switch", "commit", "merge", "pull", "rebase":
		return StatsFiles
	case "diff", "stash", "checkout":
		if !narrow {
			return StatsFiles
		}
	case "status", "add":
		if !narrow {
			return ListsFolders
		}
	}
	return NoSweep
}
