package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/views"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/tables"
)

type checkFlags struct {
	denyfs.Config
	agent         string
	write, asJSON bool
}

// checked is the answer for one path.
type checked struct {
	audit.Record
	// UnderRun says how run would fall short, though the rules allow the path.
	UnderRun string `json:"under_run,omitempty"`
}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] PATH...",
		Short: "Say whether paths are allowed, and by which rule if not",
		Long: `Give the verdict on each path, with its rule and the rule's source. The status
is 0 if every path is allowed, and 1 if any is not. Of an allowed path that run would
not show, it says so, with the flag that would.

A path inside a live mount is answered by that mount, under the mount's rules.`,
		Example: "  denyfs check .env src/main.go\n  denyfs check --write --json go.mod",
		Args:    operands("PATH..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return flags.check(cmd.Context(), paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	addRuleFlags(cmd, &flags.Config)
	cmd.Flags().StringVar(&flags.Project, "workspace", "", "take `DIR` as the project root (default: the git work tree, else the working directory)")
	cmd.Flags().StringVar(&flags.agent, "agent", "", "go by what run shows to the agent `NAME`")
	cmd.Flags().BoolVar(&flags.write, "write", false, "judge writing instead of reading")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print one JSON object for each path")
	return cmd
}

func (f *checkFlags) check(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	mounted, err := views.Mounted()
	if err != nil {
		return err
	}
	f.Messages = stderr
	localJudge := sync.OnceValues(func() (*judge.Judge, error) { return denyfs.NewChecker(ctx, f.Config) })
	mounts := sync.OnceValue(func() []control.Mount { return f.liveMounts(stderr) })
	caveats := sync.OnceValues(func() (func(string, tables.Face) string, error) {
		return denyfs.RunCaveats(ctx, f.Config, denyfs.Command{Agent: f.agent})
	})
	if f.agent != "" {
		if _, err := caveats(); err != nil {
			return err
		}
	}
	face := control.Question{Write: f.write}.Face()
	verdictOn := func(path string) (answer checked, err error) {
		if at, err := mounted.Locate(path); err == nil && at.View != nil {
			answer.Record, err = askMount(at, mounts(), f.write)
			return answer, err
		}
		absolute, pathErr := views.Absolute(path)
		local, err := localJudge()
		if err := errors.Join(pathErr, err); err != nil {
			return answer, err
		}
		answer.Record = local.Check(ctx, absolute, face)
		// Where run would not start, as in the home, there is only a mount to speak of.
		if caveat, err := caveats(); err == nil && answer.Verdict != audit.Deny {
			answer.UnderRun = caveat(answer.Path, face)
		}
		return answer, nil
	}

	var refused error
	for _, path := range paths {
		verdict, err := verdictOn(path)
		if err == nil {
			err = f.print(stdout, path, verdict)
		}
		if err != nil {
			return err
		}
		if verdict.Verdict.Refuses() {
			refused = exitError{code: exitRefused}
		}
	}
	return refused
}

func (f *checkFlags) liveMounts(stderr io.Writer) []control.Mount {
	if len(f.Deny)+len(f.Mask)+len(f.Ask)+len(f.Allow)+len(f.RuleFiles)+len(f.IgnoreFiles)+len(f.NoBuiltin) > 0 {
		console.Warn(stderr, "a live mount answers for the paths inside it, under its own rules and not these flags")
	}
	mounts, _ := views.Daemons(os.Environ())
	return mounts
}

func askMount(at views.Location, mounts []control.Mount, write bool) (audit.Record, error) {
	daemon, err := views.DaemonOf(at.View, mounts)
	if err != nil {
		return audit.Record{}, err
	}
	// Root is the folder of the view that a bind mount shows. The judge resolves what follows.
	return daemon.Check(control.Question{Path: daemon.Source + at.View.Root + "/" + at.Rest, Write: write})
}

func (f *checkFlags) print(w io.Writer, path string, verdict checked) error {
	if f.asJSON {
		return printJSON(w, verdict)
	}
	colours := console.PaletteFor(w)
	style := console.Red
	switch verdict.Verdict {
	case audit.Allow, audit.Admit:
		style = console.Green
	case audit.Ask, audit.Mask:
		style = console.Yellow
	}
	line := colours.Paint(style, fmt.Sprintf("%-5s", verdict.Verdict)) + "  " + escape.Text(path)
	switch {
	case verdict.Rule != "" && verdict.Verdict != audit.Mask: // A mask's sentence has the rule.
		line += "  " + colours.Paint(console.Bold, escape.Text(verdict.Rule)) + colours.Paint(console.Dim, " from "+escape.Text(verdict.Source))
		if verdict.Verdict == audit.Deny && verdict.Cause != audit.CauseRule {
			line += "  " + escape.Text(verdict.Sentence)
		}
	case verdict.Verdict != audit.Allow:
		line += "  " + escape.Text(verdict.Sentence)
	}
	if verdict.UnderRun != "" {
		line += "  " + colours.Paint(console.Yellow, "but "+verdict.UnderRun)
	}
	_, err := fmt.Fprintln(w, line)
	return err
}
