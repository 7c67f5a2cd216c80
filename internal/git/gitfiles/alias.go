package gitfiles

import (
	"slices"
	"strings"
)

// plainCommands are the git commands that an alias may stand for unasked, each
// with its short options that name a program. Any other word may be a shell
// command, an add-on, another alias, or a command such as config, bisect or
// worktree whose arguments can start a program or put one among the hooks.
var plainCommands = map[string]string{
	"rebase": "xs", // --exec, --strategy
	"merge":  "s",
	"pull":   "s",
	"grep":   "O", // --open-files-in-pager

	"add": "", "am": "", "annotate": "", "blame": "", "branch": "", "cat-file": "",
	"checkout": "", "cherry": "", "cherry-pick": "", "clean": "", "commit": "",
	"count-objects": "", "describe": "", "diff": "", "diff-files": "", "diff-index": "",
	"diff-tree": "", "fetch": "", "for-each-ref": "", "fsck": "", "gc": "", "log": "",
	"ls-files": "", "ls-tree": "", "merge-base": "", "name-rev": "", "notes": "",
	"push": "", "range-diff": "", "reflog": "", "remote": "", "reset": "", "restore": "",
	"rev-list": "", "rev-parse": "", "revert": "", "rm": "", "shortlog": "", "show": "",
	"show-branch": "", "show-ref": "", "stash": "", "status": "", "switch": "",
	"symbolic-ref": "", "tag": "", "update-index": "",
}

// programOptions are those commands' long options that name a program.
var programOptions = []string{
	"exec", "upload-pack", "receive-pack", "strategy", "open-files-in-pager",
	"output", // writes chosen text to any file, a hook included
}

// plainGitOptions may come before the command. Others, such as -c, -C and
// --exec-path, bring in other config or other programs.
var plainGitOptions = []string{"-p", "--paginate", "-P", "--no-pager", "--no-optional-locks"}

func aliasRunsProgram(c candidate) bool {
	args := words(c.value)
	for len(args) > 0 && slices.Contains(plainGitOptions, args[0]) {
		args = args[1:]
	}
	return len(args) > 0 && commandRunsProgram(args[0], args[1:])
}

func commandRunsProgram(command string, args []string) bool {
	shortOptions, plain := plainCommands[command]
	return !plain || slices.ContainsFunc(args, func(arg string) bool {
		if long, ok := strings.CutPrefix(arg, "--"); ok {
			// git takes any unambiguous start of an option's name.
			name, _, _ := strings.Cut(long, "=")
			return name != "" && slices.ContainsFunc(programOptions, func(option string) bool {
				return strings.HasPrefix(option, name)
			})
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, shortOptions) || namesHelper(arg)
	})
}

// words splits a command line as git does. The split must be exact: a command
// word with a quoted blank and a slash in it is the path of a program.
func words(line string) []string {
	var all []string
	var word []byte
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote == 0 && (isBlank(c) || c == '\n'):
			all, word = append(all, string(word)), word[:0]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		case c == '\\' && quote != '\'' && i+1 < len(line):
			i++
			word = append(word, line[i])
		default:
			word = append(word, c)
		}
	}
	return slices.DeleteFunc(append(all, string(word)), func(word string) bool { return word == "" })
}
