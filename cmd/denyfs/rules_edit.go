package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// editFlags are the flags of `rules add` and `rules remove`.
type editFlags struct {
	session   string
	project   bool
	workspace string
	rules     [tables.Mask + 1][]string // by effect
}

func newRulesAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [--project | --session NAME] --deny|--mask|--ask|--allow RULE",
		Short: "Add a rule to your rule file, or to a session",
		Long: `Adds a rule to your own rule file, which every project reads. With --project it holds
for this project alone, and with --session for that session alone. Comments are kept,
and running mounts follow the change.`,
		Example: `  denyfs rules add --deny '*.pem'
  denyfs rules add --project --allow 'Read(~/code/lib/**)'
  denyfs rules add --session review --deny 'Edit(/src/**)'`,
	}
	return withEditing(cmd, (*rulesrc.Editor).Add, "Added %s %s to %s\n")
}

func newRulesRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove [--project | --session NAME] --deny|--mask|--ask|--allow RULE",
		Short:   "Remove a rule from your rule file, or from a session",
		Example: `  denyfs rules remove --deny '*.pem'`,
	}
	return withEditing(cmd, (*rulesrc.Editor).Remove, "Removed %s %s from %s\n")
}

// withEditing has cmd apply edit to the rules that its flags give, and report each by the format done.
func withEditing(cmd *cobra.Command, edit func(*rulesrc.Editor, ...rulesrc.Change) ([]rulesrc.Change, error), done string) *cobra.Command {
	var flags editFlags
	flags.register(cmd)
	cmd.Args, cmd.DisableFlagsInUseLine = operands(), true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		changes := flags.changes()
		if len(changes) == 0 {
			return usageError(cmd, errors.New("no rule was given"))
		}
		if cmd.Flags().Changed("workspace") && (!flags.project || flags.workspace == "") {
			return usageError(cmd, errors.New("--workspace takes a folder, and goes with --project"))
		}
		editor, scope, err := flags.editor(cmd.Flags().Changed("session"))
		if err != nil {
			return err
		}
		if changes, err = edit(editor, changes...); err != nil {
			return err
		}
		path := escape.Text(editor.Path() + scope)
		for _, c := range changes {
			fmt.Fprintf(cmd.OutOrStdout(), done, c.Effect, escape.Text(c.Rule), path)
		}
		if len(changes) == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Already in %s\n", path)
		}
		return nil
	}
	return cmd
}

func (f *editFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.session, "session", "", "change session `NAME` instead of your rule file")
	cmd.Flags().BoolVar(&f.project, "project", false, "change the rules that your rule file has for this project alone")
	cmd.Flags().StringVar(&f.workspace, "workspace", "", "with --project, take `DIR` as the project root")
	for i := range f.rules {
		effect := tables.Effect(i).String()
		cmd.Flags().StringArrayVar(&f.rules[i], effect, nil, "a `RULE` of the "+effect+" list")
	}
}

func (f *editFlags) changes() []rulesrc.Change {
	var changes []rulesrc.Change
	for effect, rules := range f.rules {
		for _, rule := range rules {
			changes = append(changes, rulesrc.Change{Effect: tables.Effect(effect), Rule: rule})
		}
	}
	return changes
}

// editor refuses an empty session name, which must not put a session's row in every project.
// scope says for whom the rows are, if the file's path does not.
func (f *editFlags) editor(ofSession bool) (editor *rulesrc.Editor, scope string, err error) {
	switch {
	case ofSession && f.project:
		return nil, "", errors.New("--project and --session exclude each other")
	case ofSession:
		state, err := dirs.State(os.Environ())
		if err != nil {
			return nil, "", err
		}
		editor, err = rulesrc.SessionEditor(state, f.session)
		return editor, "", err
	case f.project:
		root, err := denyfs.ProjectRoot(denyfs.Config{Project: f.workspace})
		if err != nil {
			return nil, "", err
		}
		editor, err = rulesrc.ProjectEditor(nil, root)
		return editor, ", for " + root, err
	}
	editor, err = rulesrc.UserEditor(nil)
	return editor, "", err
}
