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
)

type checkFlags struct {
	denyfs.Config
	write, asJSON bool
}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] PATH...",
		Short: "Say whether paths are allowed, and by which rule if not",
		Long: `Give the verdict on each path, with its rule and the rule's source. The status
is 0 if every path is allowed, and 1 if any is not.

A path inside a live mount is answered by that mount, under the mount's rules.`,
		Example: "  denyfs check .env src/main.go\n  denyfs check --write --json go.mod",
		Args:    operands("PATH..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return flags.check(cmd.Context(), paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	addRuleFlags(cmd, &flags.Config)
	cmd.Flags().StringVar(&flags.Project, "workspace", "", "take `DIR` as the project root (default: the git work tree, else the working directory)")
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
	verdictOn := func(path string) (audit.Record, error) {
		if at, err := mounted.Locate(path); err == nil && at.View != nil {
			return askMount(at, mounts(), f.write)
		}
		absolute, pathErr := views.Absolute(path)
		local, err := localJudge()
		if err := errors.Join(pathErr, err); err != nil {
			return audit.Record{}, err
		}
		return local.Check(ctx, absolute, control.Question{Write: f.write}.Face()), nil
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

func (f *checkFlags) print(w io.Writer, path string, verdict audit.Record) error {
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
	case verdict.Rule != "":
		line += "  " + colours.Paint(console.Bold, escape.Text(verdict.Rule)) + colours.Paint(console.Dim, " from "+escape.Text(verdict.Source))
		if verdict.Verdict == audit.Deny && verdict.Cause != audit.CauseRule || verdict.Verdict == audit.Mask {
			line += "  " + escape.Text(verdict.Sentence)
		}
	case verdict.Verdict != audit.Allow:
		line += "  " + escape.Text(verdict.Sentence)
	}
	_, err := fmt.Fprintln(w, line)
	return err
}
