package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
)

func newAsksCommand() *cobra.Command {
	var asJSON, watch bool
	cmd := &cobra.Command{
		Use:   "asks",
		Short: "List the asks that wait for an answer, or answer them as they come",
		Long: `List the waiting asks of all your mounts, oldest first.

With --watch, prompt for each one instead. While that runs, a program that opens
a file under an ask rule waits up to 60 s for your answer.`,
		Args: operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON && watch {
				return usageError(cmd, errors.New("--json and --watch exclude each other"))
			}
			park, err := userPark()
			if err != nil {
				return err
			}
			if watch {
				return watchAsks(cmd.Context(), park)
			}
			parked, problems := park.List()
			for _, problem := range problems {
				fmt.Fprintln(cmd.ErrOrStderr(), describeUnreadableAsk(problem))
			}
			if asJSON {
				return printAsksJSON(cmd.OutOrStdout(), parked)
			}
			printAsks(cmd.OutOrStdout(), parked)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each ask")
	cmd.Flags().BoolVar(&watch, "watch", false, "stay, and prompt for each ask")
	return cmd
}

func userPark() (*asks.Park, error) {
	state, err := dirs.State(os.Environ())
	if err != nil {
		return nil, err
	}
	return asks.NewPark(state), nil
}

func printAsksJSON(w io.Writer, parked []asks.Parked) error {
	// JSON would print different invalid names as the same one.
	spell := func(text string) string {
		if utf8.ValidString(text) {
			return text
		}
		return escape.Text(text)
	}
	for i, ask := range parked {
		parked[i] = ask.Respelled(spell)
	}
	return printJSON(w, parked...)
}

func printAsks(w io.Writer, parked []asks.Parked) {
	if len(parked) == 0 {
		fmt.Fprintln(w, "No asks are waiting.")
		return
	}
	for _, ask := range parked {
		fmt.Fprintln(w, describeAsk(console.PaletteFor(w), ask))
	}
	fmt.Fprintln(w, "Answer with `denyfs approve ID` or `denyfs refuse ID`.")
}

// describeAsk shows all that an approval would cover, in whole lines.
func describeAsk(colours console.Palette, ask asks.Parked) string {
	diff := describeDiff(colours, ask.Diff)
	ask = ask.Respelled(escape.Text)
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s %s\n", colours.Paint(console.Yellow, ask.ID), ask.Face, colours.Paint(console.Bold, ask.Path))
	field := func(name, value, aside string) {
		if value == "" {
			return
		}
		if aside != "" {
			value += colours.Paint(console.Dim, " ("+aside+")")
		}
		fmt.Fprintf(&text, "  %s %s\n", colours.Paint(console.Dim, fmt.Sprintf("%-8s", name)), value)
	}
	field("program", ask.Program, ask.Op)
	field("rule", ask.Rule, ask.Source)
	field("reason", ask.Reason, "")
	field("class", ask.Class, "")
	field("session", ask.Session, ask.Time.Local().Format(time.DateTime))
	for _, change := range ask.Changes {
		field("sets", colours.Paint(console.Bold, change.String()), "")
	}
	if diff != "" && len(ask.Changes) == 0 { // The settings are the whole of what such an approval covers.
		field("change", "as last tried", "an approval is for the file, whatever is then written")
		text.WriteString(diff)
	}
	return text.String()
}

func describeDiff(colours console.Palette, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		line = escape.Text(strings.ReplaceAll(line, "\t", "    "))
		switch {
		case strings.HasPrefix(line, "+"):
			line = colours.Paint(console.Green, line)
		case strings.HasPrefix(line, "-"):
			line = colours.Paint(console.Red, line)
		case !strings.HasPrefix(line, " "):
			line = colours.Paint(console.Dim, line)
		}
		text.WriteString("    " + line + "\n")
	}
	return text.String()
}

func describeUnreadableAsk(problem error) string {
	return fmt.Sprintf("denyfs: an entry of the park approves nothing: %s. Delete that file, or run `denyfs refuse --all`.",
		escape.Text(problem.Error()))
}
