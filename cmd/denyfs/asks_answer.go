package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/console"
)

func newApproveCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "approve ID...",
		Short: "Let a waiting ask through",
		Long: `Let an ask's very read or write through until its session's running mount ends,
or the next one if none is running. For git's config, that covers only the keys
and values shown.`,
		Args: operands("ID..."),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if once {
				return answerAsks(cmd.OutOrStdout(), ids, asks.Once)
			}
			return answerAsks(cmd.OutOrStdout(), ids, asks.ForSession)
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "let only one operation through")
	return cmd
}

func newRefuseCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "refuse ID... | --all",
		Short: "Turn a waiting ask down",
		Long:  "Drop an ask without approving it. Another try asks again.",
		Args: func(cmd *cobra.Command, ids []string) error {
			if all {
				return operands()(cmd, ids)
			}
			return operands("ID...")(cmd, ids)
		},
		RunE: func(cmd *cobra.Command, ids []string) error {
			if !all {
				return answerAsks(cmd.OutOrStdout(), ids, asks.No)
			}
			park, err := userPark()
			if err != nil {
				return err
			}
			count, err := park.RefuseAll()
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Refused %d.\n", count)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "refuse every waiting ask, of every session")
	return cmd
}

func answerAsks(w io.Writer, ids []string, answer asks.Answer) error {
	park, err := userPark()
	if err != nil {
		return err
	}
	var failures []error
	for _, id := range ids {
		outcome, err := park.Answer(id, answer)
		switch {
		case errors.Is(err, asks.ErrNotParked):
			failures = append(failures, fmt.Errorf("%w; `denyfs asks` lists those that wait", err))
		case err != nil:
			failures = append(failures, err)
		default:
			outcome.Diff = nil // It is not what was approved.
			fmt.Fprint(w, describeAsk(console.PaletteFor(w), outcome.Parked), describeAnswer(console.PaletteFor(w), answer, outcome))
		}
	}
	return errors.Join(failures...)
}

func describeAnswer(colours console.Palette, answer asks.Answer, outcome asks.Outcome) string {
	mount := "the session's next mount or run"
	if outcome.Running {
		mount = "the running mount"
	}
	switch answer {
	case asks.Once:
		return colours.Paint(console.Green, "Approved") + " for one operation in " + mount + ".\n"
	case asks.ForSession:
		return colours.Paint(console.Green, "Approved") + " until " + mount + " ends.\n"
	default:
		return colours.Paint(console.Red, "Refused") + ".\n"
	}
}
