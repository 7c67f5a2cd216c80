package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/runreport"
	"github.com/denyfs/denyfs/internal/views"
)

type logFlags struct {
	denyfs.Config
	since       time.Time
	all, asJSON bool
}

func newLogCommand() *cobra.Command {
	var flags logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List what was tried in this project and refused",
		Long: `List what programs tried in this project and were refused, one line for each path,
the most recent last. It reads the audit file, so it covers every run and mount.`,
		Example: "  denyfs log --since 2h\n  denyfs log --all --json",
		Args:    operands(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.log(cmd) },
	}
	cmd.Flags().Func("since", "list only the last `DURATION`, such as 30m, 2h or 7d", func(text string) error {
		span, err := parseSpan(text)
		flags.since = time.Now().Add(-span)
		return err
	})
	cmd.Flags().BoolVar(&flags.all, "all", false, "list every project")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print one audit record for each path")
	cmd.Flags().Func("audit", "read `FILE`, which --audit named (default: audit.jsonl in the state folder)", setOnce(&flags.Audit))
	cmd.Flags().StringVar(&flags.Project, "workspace", "", "take `DIR` as the project root")
	return cmd
}

// parseSpan is time.ParseDuration, with whole days in front.
func parseSpan(text string) (span time.Duration, err error) {
	var days uint64
	rest := text
	if number, after, hasDays := strings.Cut(text, "d"); hasDays {
		days, err = strconv.ParseUint(number, 10, 16)
		rest = cmp.Or(after, "0")
	}
	if err == nil {
		span, err = time.ParseDuration(rest)
	}
	if span += time.Duration(days) * 24 * time.Hour; err != nil || span < 0 {
		return 0, errors.New("give a length of time, such as 30m, 2h or 7d")
	}
	return span, nil
}

// find returns the project's root and its audit files, with those of live mounts. In a view, the project is the view's source.
func (f *logFlags) find(ctx context.Context) (root string, files []string, err error) {
	mounts, _ := views.Daemons(os.Environ()) // denyfs status tells of those that do not answer.
	config := f.Config
	if at, err := views.Locate(cmp.Or(f.Project, ".")); err == nil && at.View != nil {
		daemon, err := views.DaemonOf(at.View, mounts)
		if err != nil {
			return "", nil, err
		}
		config.Project = daemon.Source
	}
	if root, files, err = denyfs.AuditFiles(ctx, config); err != nil || f.Audit != "" {
		return root, files, err
	}
	for _, mount := range mounts {
		info, err := os.Stat(mount.AuditFile) // It may be a pipe or a terminal.
		if err == nil && info.Mode().IsRegular() && (f.all || host.Holds(mount.Source, root)) && !slices.Contains(files, mount.AuditFile) {
			files = append(files, mount.AuditFile)
		}
	}
	return root, files, nil
}

func (f *logFlags) log(cmd *cobra.Command) error {
	root, files, err := f.find(cmd.Context())
	if err != nil {
		return err
	}
	digest := audit.Digest{Project: root, Since: f.since}
	if f.all {
		digest.Project = ""
	}
	for _, file := range files {
		damaged, err := audit.Read(file, digest.Add)
		if err != nil && (f.Audit != "" || !errors.Is(err, os.ErrNotExist)) {
			return fmt.Errorf("the audit file cannot be read: %w", err)
		}
		if damaged > 0 {
			console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("passed over lines of %s that are not audit records: %d", file, damaged))
		}
	}
	if f.asJSON {
		return printJSON(cmd.OutOrStdout(), digest.Attempts()...)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	runreport.PrintLog(out, console.PaletteFor(cmd.OutOrStdout()), &digest, host.Env(os.Environ()).Home(), time.Now())
	return out.Flush()
}
