package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/tables"
)

// addRuleFlags adds the flags that say where rules come from.
func addRuleFlags(cmd *cobra.Command, c *denyfs.Config) {
	flags := cmd.Flags()
	flags.StringArrayVar(&c.Deny, "deny", nil, "deny what `RULE` covers: Read(PATTERN), Edit(PATTERN) or a bare pattern")
	flags.StringArrayVar(&c.Mask, "mask", nil, "show what `RULE` covers with its secrets taken out, as in --mask .env")
	flags.StringArrayVar(&c.Ask, "ask", nil, "ask a person before what `RULE` covers")
	flags.StringArrayVar(&c.Allow, "allow", nil, "lift a built-in rule at the path that `RULE` names, or show that folder to run")
	flags.StringArrayVar(&c.RuleFiles, "rules", nil, "read rules from `FILE` too")
	flags.StringArrayVar(&c.IgnoreFiles, "ignore-file", nil, "deny reading what `FILE` lists, in gitignore syntax")
	flags.StringArrayVar(&c.NoBuiltin, "no-builtin", nil, "turn off a built-in `GROUP`, or all")
	flags.StringArrayVar(&c.ConfigDirs, "config-dir", nil, "apply your rules for ~/.sema, a name for a folder that moves, to `DIR` too")
	flags.BoolVar(&c.NoDiscover, "no-discover", false, "read no rule source that a flag does not name")
	flags.StringVar(&c.Session, "session", "", "use the rules and approvals of session `NAME` (default: the project's own)")
	// This fails only for a flag that is not defined.
	_ = cmd.RegisterFlagCompletionFunc("no-builtin", cobra.FixedCompletions(append(tables.Groups(), "all"), cobra.ShellCompDirectiveNoFileComp))
}

// addServeFlags adds the flags that mount and run share.
func addServeFlags(cmd *cobra.Command, c *denyfs.Config) {
	addRuleFlags(cmd, c)
	flags := cmd.Flags()
	flags.Func("audit", "append refusals to `FILE`, as JSON Lines (default: audit.jsonl in the state folder)", setOnce(&c.Audit))
	flags.Func("hook", "have `PROGRAM`, a PreToolUse hook, screen each path that is about to be written", setOnce(&c.Hook))
	flags.BoolVar(&c.ReadOnly, "read-only", false, "refuse every change")
	flags.BoolVar(&c.Sandbox, "sandbox", false, "declare the workspace disposable: admit the asks whose harm stays inside it")
	flags.BoolVar(&c.Debug, "debug", false, "log every request and every read of the rules")
}

// setOnce refuses a path that is empty or the second given: either would drop a hook in silence.
func setOnce(path *string) func(string) error {
	return func(value string) error {
		if value == "" || *path != "" {
			return errors.New("it takes one path, once")
		}
		*path = value
		return nil
	}
}
