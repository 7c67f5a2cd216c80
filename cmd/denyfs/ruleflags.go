package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// ruleFlags are the flags that say where rules come from.
type ruleFlags struct {
	deny, ask, allow       []string
	ruleFiles, ignoreFiles []string
	noBuiltin, configDirs  []string
	noDiscover             bool
	session                string
}

func (f *ruleFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.deny, "deny", nil, "deny what `RULE` covers: Read(PATTERN), Edit(PATTERN) or a bare pattern")
	flags.StringArrayVar(&f.ask, "ask", nil, "ask a person before what `RULE` covers")
	flags.StringArrayVar(&f.allow, "allow", nil, "lift a built-in row at the path that `RULE` names, or show that folder to run")
	flags.StringArrayVar(&f.ruleFiles, "rules", nil, "read rules from `FILE` too")
	flags.StringArrayVar(&f.ignoreFiles, "ignore-file", nil, "deny reading what `FILE` lists, in gitignore syntax")
	flags.StringArrayVar(&f.noBuiltin, "no-builtin", nil, "turn off a built-in `GROUP`, or all")
	flags.StringArrayVar(&f.configDirs, "config-dir", nil, "place the rows for ~/.sema under `DIR` too")
	flags.BoolVar(&f.noDiscover, "no-discover", false, "read no rule source that a flag does not name")
	flags.StringVar(&f.session, "session", "", "use the rows and approvals of session `NAME` (default: the project's own)")
	// This fails only for a flag that is not defined.
	_ = cmd.RegisterFlagCompletionFunc("no-builtin", cobra.FixedCompletions(append(tables.Groups(), "all"), cobra.ShellCompDirectiveNoFileComp))
}

// config returns the rule sources of the project at root. It creates no folder.
func (f *ruleFlags) config(root string) (rulesrc.Config, error) {
	if slices.Contains(slices.Concat(f.ruleFiles, f.ignoreFiles, f.configDirs), "") {
		return rulesrc.Config{}, errors.New("--rules, --ignore-file or --config-dir was given an empty path: name one, or drop the flag")
	}
	state, err := dirs.StatePath()
	if err != nil {
		return rulesrc.Config{}, err
	}
	runtime, err := dirs.RuntimePath()
	return rulesrc.Config{
		Root: root, Deny: f.deny, Ask: f.ask, Allow: f.allow, NoBuiltin: f.noBuiltin,
		RuleFiles: f.ruleFiles, IgnoreFiles: f.ignoreFiles, NoDiscover: f.noDiscover, Session: f.session,
		ConfigDirs: f.configDirs, StateDir: state, RuntimeDir: runtime, GitPlaces: judge.FindGitPlaces,
	}, err
}

// projectRoot returns the canonical path of workspace or, if that is empty,
// of the git work tree that holds the working directory, else of the working directory.
func projectRoot(workspace string) (string, error) {
	root, err := filepath.Abs(workspace)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", fmt.Errorf("the project root cannot be used: %w: name a folder with --workspace", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the project root %s is not a folder: name one with --workspace", root)
	}
	for top := root; workspace == ""; top = filepath.Dir(top) {
		if isWorkTree(top) {
			return top, nil
		}
		if top == "/" {
			break
		}
	}
	return root, nil
}

// asSpelled returns the path by which workspace, or else $PWD, leads to the canonical root.
// The folders above that spelling can hold rule files too.
func asSpelled(workspace, root string) string {
	for path, err := filepath.Abs(workspace); err == nil && path != "/"; path = filepath.Dir(path) {
		if canonical, _ := filepath.EvalSymlinks(path); canonical == root {
			return path
		}
	}
	return root
}

// isWorkTree asks only whether .git is there. Running git would run what the repository's config names,
// and if a broken repository did not count, a confined program could widen its next root by breaking one.
func isWorkTree(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}
