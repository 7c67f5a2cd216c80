package main

import (
	"bufio"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// ruleListing is one line of `rules --json`: a row in force or, if LeftOut is set, one that is not.
type ruleListing struct {
	Effect   string   `json:"effect"`
	Face     string   `json:"face,omitempty"`
	Rule     string   `json:"rule"`
	Source   string   `json:"source"`
	Group    string   `json:"group,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Borrowed string   `json:"borrowed,omitempty"`
	With     string   `json:"with,omitempty"`
	Places   []string `json:"places,omitempty"`
	LeftOut  string   `json:"left_out,omitempty"`
}

var borrowedFrom = map[tables.Kind]string{tables.ForTools: "tools", tables.ForSandbox: "sandbox", tables.Policy: "policy"}

func newRulesCommand() *cobra.Command {
	var (
		config      denyfs.Config
		asJSON, all bool
	)
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List the rules in force, and those left out",
		Long: `Lists your rules for this project, with their sources and where they are placed, then
those that are borrowed or left out, and then each built-in group on one line.`,
		Example: `  denyfs rules --all
  denyfs rules --json`,
		Args: operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, snapshot, err := readRulesOnce(cmd.Context(), config)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), listRules(snapshot)...)
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			fmt.Fprintf(out, "Project %s, session %s\n", escape.Text(rules.Root()), rules.Session())
			printRulesTables(out, console.PaletteFor(cmd.OutOrStdout()), snapshot, all)
			return out.Flush()
		},
	}
	addRuleFlags(cmd, &config)
	cmd.Flags().StringVar(&config.Project, "workspace", "", "take `DIR` as the project root")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a rule")
	cmd.Flags().BoolVar(&all, "all", false, "list every built-in rule too")
	cmd.AddCommand(newRulesAddCommand(), newRulesRemoveCommand())
	return cmd
}

func readRulesOnce(ctx context.Context, config denyfs.Config) (*rulesrc.Rules, *rulesrc.Snapshot, error) {
	rules, err := denyfs.OpenRules(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := rules.Current(ctx)
	return rules, snapshot, err
}

func listRules(snapshot *rulesrc.Snapshot) (all []ruleListing) {
	var given []ruleListing // by denyfs
	for _, placed := range snapshot.Placement.Rows() {
		row, list := placed.Row, &all
		if kind := row.Kind(); kind == tables.BuiltIn || kind == tables.AlwaysOn {
			list = &given
		}
		*list = append(*list, ruleListing{
			Effect: row.Effect.String(), Face: row.Face.String(), Rule: row.Rule, Source: row.Source,
			Group: row.Group, Reason: row.Reason, Borrowed: borrowedFrom[row.Kind()], With: row.With, Places: placed.Places,
		})
	}
	all = append(all, given...)
	for _, left := range snapshot.LeftOut {
		all = append(all, ruleListing{Effect: left.Effect.String(), Rule: left.Rule, Source: left.Source, LeftOut: left.Reason})
	}
	return all
}
