package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

type checkFlags struct {
	ruleFlags
	workspace     string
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
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.workspace, "workspace", "", "take `DIR` as the project root (default: the git work tree, else the working directory)")
	cmd.Flags().BoolVar(&flags.write, "write", false, "judge writing instead of reading")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print one JSON object for each path")
	return cmd
}

func (f *checkFlags) check(ctx context.Context, paths []string, stdout, stderr io.Writer) error {
	views, err := mountedViews()
	if err != nil {
		return err
	}
	localJudge := sync.OnceValues(func() (*judge.Judge, error) { return f.openJudge(ctx, stderr) })
	mounts := sync.OnceValue(func() []control.Mount { return f.liveMounts(stderr) })
	verdictOn := func(path string) (audit.Record, error) {
		if at, err := locate(path, views); err == nil && at.view != nil {
			return askMount(at, mounts(), f.write)
		}
		names, pathErr := segments(path)
		local, err := localJudge()
		if err := errors.Join(pathErr, err); err != nil {
			return audit.Record{}, err
		}
		return local.Check(ctx, "/"+strings.Join(names, "/"), faceOf(f.write)), nil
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

func (f *checkFlags) openJudge(ctx context.Context, stderr io.Writer) (*judge.Judge, error) {
	root, err := projectRoot(f.workspace)
	if err != nil {
		return nil, err
	}
	config, err := f.config(asSpelled(f.workspace, root))
	if err != nil {
		return nil, err
	}
	config.Notify = func(n rulesrc.Notice) { warn(stderr, n.Sentence) }
	rules, err := rulesrc.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return judge.New(judge.Options{Source: root, Rules: rules, CheckOnly: true, StateDir: config.StateDir, Session: rules.Session()})
}

func (f *checkFlags) liveMounts(stderr io.Writer) []control.Mount {
	if len(f.deny)+len(f.ask)+len(f.allow)+len(f.ruleFiles)+len(f.ignoreFiles)+len(f.noBuiltin) > 0 {
		warn(stderr, "a live mount answers for the paths inside it, under its own rules and not these flags")
	}
	mounts, _ := liveMounts()
	return mounts
}

func askMount(at location, mounts []control.Mount, write bool) (audit.Record, error) {
	daemon, err := daemonOf(at.view, mounts)
	if err != nil {
		return audit.Record{}, err
	}
	// Root is the folder of the view that a bind mount shows. The judge resolves what follows.
	names := splitNames(daemon.Source + at.view.Root + "/" + at.rest)
	return daemon.Check(control.Question{Path: "/" + strings.Join(names, "/"), Write: write})
}

func (f *checkFlags) print(w io.Writer, path string, verdict audit.Record) error {
	if f.asJSON {
		return printJSON(w, verdict)
	}
	colours := paletteFor(w)
	paint := colours.red
	switch verdict.Verdict {
	case audit.Allow, audit.Admit:
		paint = colours.green
	case audit.Ask:
		paint = colours.yellow
	}
	line := paint(fmt.Sprintf("%-5s", verdict.Verdict)) + "  " + escape.Text(path)
	switch {
	case verdict.Rule != "":
		line += "  " + colours.bold(escape.Text(verdict.Rule)) + colours.dim(" from "+escape.Text(verdict.Source))
		if verdict.Verdict == audit.Deny && !ruleExplains(verdict) {
			line += "  " + escape.Text(verdict.Sentence)
		}
	case verdict.Verdict != audit.Allow:
		line += "  " + escape.Text(verdict.Sentence)
	}
	_, err := fmt.Fprintln(w, line)
	return err
}

func faceOf(write bool) tables.Face {
	if write {
		return tables.Write
	}
	return tables.Read
}
