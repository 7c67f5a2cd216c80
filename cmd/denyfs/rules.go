package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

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
		config denyfs.Config
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List the rows in force, and those left out",
		Long: `Lists each row that a mount of this project would enforce, with its source and
where it is placed, and then each row that is left out, with the reason.`,
		Example: `  denyfs rules --no-builtin all
  denyfs rules --json`,
		Args: operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, snapshot, err := readRulesOnce(cmd.Context(), config)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			if asJSON {
				if err := printRulesJSON(out, snapshot); err != nil {
					return err
				}
			} else {
				fmt.Fprintf(out, "Project %s, session %s\n", escape.Text(rules.Root()), rules.Session())
				printRulesTables(out, console.PaletteFor(cmd.OutOrStdout()), snapshot)
			}
			return out.Flush()
		},
	}
	addRuleFlags(cmd, &config)
	cmd.Flags().StringVar(&config.Project, "workspace", "", "take `DIR` as the project root")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a row")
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

func printRulesJSON(w io.Writer, snapshot *rulesrc.Snapshot) error {
	var all []ruleListing
	for _, placed := range snapshot.Placement.Rows() {
		row := placed.Row
		all = append(all, ruleListing{
			Effect: row.Effect.String(), Face: row.Face.String(), Rule: row.Rule, Source: row.Source,
			Group: row.Group, Reason: row.Reason, Borrowed: borrowedFrom[row.Kind()], With: row.With, Places: placed.Places,
		})
	}
	for _, left := range snapshot.LeftOut {
		all = append(all, ruleListing{Effect: left.Effect.String(), Rule: left.Rule, Source: left.Source, LeftOut: left.Reason})
	}
	for _, listing := range all {
		if err := printJSON(w, listing); err != nil {
			return err
		}
	}
	return nil
}

// rulesLine is one line of a table of rows. Its cells are escaped.
type rulesLine struct {
	effect             tables.Effect
	rule, source, last string
}

func newRulesLine(effect tables.Effect, rule, source, last string) rulesLine {
	return rulesLine{effect, escape.Text(rule), escape.Text(source), escape.Text(last)}
}

// printRulesTables ends with what a person wrote, which is what stays on the screen.
func printRulesTables(w io.Writer, p console.Palette, snapshot *rulesrc.Snapshot) {
	var builtin, alwaysOn, borrowed, written, leftOut []rulesLine
	passedOver := map[string][]string{}
	for _, placed := range snapshot.Placement.Rows() {
		row, section := placed.Row, &written
		switch kind := row.Kind(); {
		case row.Group == tables.GroupPassedOver:
			passedOver[row.Reason] = append(passedOver[row.Reason], strings.TrimSuffix(strings.TrimPrefix(row.Rule, "Read(!"), ")"))
			continue
		case kind == tables.BuiltIn:
			section = &builtin
		case kind == tables.AlwaysOn:
			section = &alwaysOn
		case kind == tables.ForTools:
			section = &borrowed
		}
		*section = append(*section, newRulesLine(row.Effect, row.String(), row.Source, strings.Join(placed.Places, ", ")))
	}
	for _, left := range snapshot.LeftOut {
		leftOut = append(leftOut, newRulesLine(left.Effect, left.Rule, left.Source, left.Reason))
	}
	printRulesTable(w, p, "Built-in rows", "PLACED AT", builtin)
	printRulesTable(w, p, "Rows that guard denyfs itself", "PLACED AT", alwaysOn)
	printRulesTable(w, p, "Rows borrowed from an agent's file tools", "PLACED AT", borrowed)
	for _, what := range slices.Sorted(maps.Keys(passedOver)) {
		fmt.Fprintf(w, "They pass over %s: %s\n", what, p.Paint(console.Dim, strings.Join(passedOver[what], " ")))
	}
	if len(passedOver) > 0 {
		fmt.Fprintln(w, "They pass over the login of the agent that is run. Copy a row to .denyfs.json for it to hold everywhere.")
	}
	printRulesTable(w, p, "Your rows", "PLACED AT", written)
	printRulesTable(w, p, "Left out", "WHY", leftOut)
	if len(written)+len(borrowed) == 0 {
		fmt.Fprintln(w, "\nNo row of your own is in force. `denyfs init` suggests some.")
	}
	if !snapshot.Placement.Whole() {
		fmt.Fprintln(w, "\nThe placement is not whole: a home or a link could not be followed to its end. A mount keeps trying.")
	}
}

// printRulesTable lets a very long rule overrun its column, rather than widen every line.
func printRulesTable(w io.Writer, p console.Palette, title, lastColumn string, lines []rulesLine) {
	const widestRule = 44
	if len(lines) == 0 {
		return
	}
	ruleWidth, sourceWidth := len("RULE"), len("SOURCE")
	for _, line := range lines {
		ruleWidth = max(ruleWidth, min(utf8.RuneCountInString(line.rule), widestRule))
		sourceWidth = max(sourceWidth, utf8.RuneCountInString(line.source))
	}
	cells := func(line rulesLine) string {
		return fmt.Sprintf("  %-*s  %-*s  %s", ruleWidth, line.rule, sourceWidth, line.source, line.last)
	}
	fmt.Fprintf(w, "\n%s\n%s\n", p.Paint(console.Bold, title), p.Paint(console.Dim, "EFFECT"+cells(rulesLine{rule: "RULE", source: "SOURCE", last: lastColumn})))
	styles := [...]console.Style{tables.Deny: console.Red, tables.Ask: console.Yellow, tables.Allow: console.Green, tables.Mask: console.Yellow}
	for _, line := range lines {
		fmt.Fprintln(w, p.Paint(styles[line.effect], fmt.Sprintf("%-6s", line.effect))+cells(line))
	}
}
