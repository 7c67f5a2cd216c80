// Command denyfs shows a folder through FUSE, minus what the rules deny.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
)

// Exit statuses, besides 0 and those of run.
const (
	exitRefused = 1 // a path is not allowed
	exitFailed  = 2 // wrong usage, unusable rules or any other failure
)

// version is set by the linker in a release.
var version string

// exitError ends the program with a status of its own. If err is nil, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

// releaseCommands are built in only for scripts/release: their libraries would slow every start.
var releaseCommands []*cobra.Command

func main() {
	root := newRootCommand()
	if isFstabCall(root, os.Args) {
		root = newFstabCommand()
	} else if len(os.Args) == 1 {
		root.SetOut(os.Stderr)
		os.Exit(exitStatus(os.Stderr, exitError{exitFailed, root.Help()}))
	}
	os.Exit(exitStatus(os.Stderr, root.Execute()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "denyfs",
		Short: "Show a coding agent a workspace, minus what the rules deny",
		Long: `denyfs shows a folder through FUSE with its secrets left out and its guarded
files unchangeable, to a coding agent and to every program that the agent starts.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("denyfs {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newRunCommand(),
		newHomeCommand(),
		newMountCommand(),
		newUnmountCommand(),
		newCheckCommand(),
		newStatusCommand(),
		newLogCommand(),
		newRulesCommand(),
		newInitCommand(),
		newAsksCommand(),
		newApproveCommand(),
		newRefuseCommand(),
	)
	root.AddCommand(releaseCommands...)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}

// exitStatus prints err, if there is anything to say, and returns the status for it.
func exitStatus(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	exit := exitError{exitFailed, err}
	if errors.As(err, &exit) && exit.err == nil {
		return exit.code
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\t", "  ")), "\n")
	// Later lines are indented, so that a name with a newline cannot pose as a message.
	for i := range lines {
		lines[i] = escape.Text(lines[i])
	}
	fmt.Fprintln(stderr, console.PaletteFor(stderr).Paint(console.Red, "denyfs:"), strings.Join(lines, "\n  "))
	return exit.code
}

// usageError adds to err how cmd is used.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s (see %s --help)", err, cmd.UseLine(), cmd.CommandPath())
}

// operands accepts one argument for each name, and any number more if the last name ends in "...".
func operands(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(cmd, fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "...")))
		}
		open := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		for i, arg := range args {
			if i >= len(names) && !open {
				return usageError(cmd, fmt.Errorf("unexpected argument %q", arg))
			}
			if arg == "" {
				return usageError(cmd, fmt.Errorf("argument %d is empty", i+1))
			}
		}
		return nil
	}
}

// printJSON writes each value as one line of JSON.
func printJSON[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		line, err := escape.JSON(value)
		if err != nil {
			return err
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
