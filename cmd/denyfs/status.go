package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/views"
	"github.com/denyfs/denyfs/rulesrc"
)

// mountReport is what status says of one live mount.
type mountReport struct {
	control.Status
	WaitingAsks int           `json:"waiting_asks"`
	Held        []held.Behind `json:"held,omitempty"`
}

func newStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [flags] [MNT]",
		Short: "List your live mounts, with their rule sources, refusals and waiting asks",
		Long: `List your live mounts, with their rule sources, refusals and waiting asks.
Then name each file that is behind on the host because git's change to it is held.

Given MNT, report on that mount alone, and exit 1 unless it is live.`,
		ValidArgsFunction: completeMountpoints,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return operands("MNT")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			mounts, silent := views.Daemons(os.Environ())
			if silent != nil {
				console.Warn(cmd.ErrOrStderr(), silent.Error())
			}
			if len(args) == 0 {
				warnOfUnserved(cmd.ErrOrStderr(), mounts)
				return printStatus(cmd.OutOrStdout(), mounts, heldBelow(cmd.ErrOrStderr(), "/"), asJSON)
			}
			mount, err := liveMountAt(args[0], mounts)
			if err != nil {
				return exitError{exitRefused, err}
			}
			return printStatus(cmd.OutOrStdout(), []control.Mount{mount}, heldBelow(cmd.ErrOrStderr(), mount.Source), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each mount")
	return cmd
}

func liveMountAt(mnt string, mounts []control.Mount) (control.Mount, error) {
	at, err := views.Locate(mnt)
	if err != nil {
		return control.Mount{}, err
	}
	if at.View == nil {
		return control.Mount{}, fmt.Errorf("there is no denyfs mount at %s", mnt)
	}
	return views.DaemonOf(at.View, mounts)
}

func warnOfUnserved(stderr io.Writer, mounts []control.Mount) {
	mounted, _ := views.Mounted()
	for _, point := range slices.Sorted(maps.Keys(mounted)) {
		if _, err := views.DaemonOf(mounted[point], mounts); err != nil && views.IsOwn(mounted[point]) {
			console.Warn(stderr, err.Error())
		}
	}
}

// heldBelow returns the files in a folder that are behind on the host.
func heldBelow(stderr io.Writer, folder string) (behind []held.Behind) {
	stateDir, err := dirs.StatePath(os.Environ())
	if err == nil {
		behind, err = held.List(stateDir, folder)
	}
	if err != nil {
		console.Warn(stderr, escape.Text(err.Error()))
	}
	return behind
}

func printStatus(w io.Writer, mounts []control.Mount, behind []held.Behind, asJSON bool) error {
	var reports []mountReport
	waiting := waitingAsks()
	for _, mount := range mounts {
		elsewhere := func(file held.Behind) bool { return !host.Holds(mount.Source, file.Path) }
		reports = append(reports, mountReport{mount.Status, waiting[mount.Session], slices.DeleteFunc(slices.Clone(behind), elsewhere)})
	}
	if asJSON {
		return printJSON(w, reports...)
	}
	if len(reports) == 0 {
		fmt.Fprintln(w, "No mounts are live.")
	}
	for _, report := range reports {
		fmt.Fprint(w, report.describe(console.PaletteFor(w)))
	}
	held.Print(w, behind, len(behind))
	return nil
}

// waitingAsks counts the parked asks of each session. It is denyfs asks that tells of damaged ones.
func waitingAsks() map[string]int {
	waiting := map[string]int{}
	if stateDir, err := dirs.StatePath(os.Environ()); err == nil {
		parked, _ := asks.NewPark(stateDir).List()
		for _, ask := range parked {
			waiting[ask.Session]++
		}
	}
	return waiting
}

func (r mountReport) describe(colours console.Palette) string {
	var text strings.Builder
	field := func(name, value string) {
		fmt.Fprintf(&text, "  %s %s\n", colours.Paint(console.Dim, fmt.Sprintf("%-9s", name)), value)
	}
	fmt.Fprintln(&text, colours.Paint(console.Bold, escape.Text(cmp.Or(r.Mountpoint, "denyfs run"))))
	field("source", escape.Text(r.Source))
	field("process", fmt.Sprintf("%d, since %s", r.PID, r.Started.Local().Format(time.DateTime)))
	field("session", escape.Text(r.Session))
	for _, source := range r.RuleSources {
		if source.State == rulesrc.Absent {
			continue
		}
		health := colours.Paint(console.Green, string(source.State))
		if source.Error != "" {
			health = colours.Paint(console.Red, string(source.State)+": "+escape.Text(source.Error))
		}
		field("rules", fmt.Sprintf("%s (rows: %d) %s", escape.Text(source.Name), source.Rows, health))
	}
	field("refusals", fmt.Sprintf("%d, in %s", r.Refusals, escape.Text(r.AuditFile)))
	if r.AuditError != "" {
		field("audit", colours.Paint(console.Red, "losing lines: "+escape.Text(r.AuditError)))
	}
	field("asks", fmt.Sprintf("%d waiting", r.WaitingAsks))
	return text.String()
}
