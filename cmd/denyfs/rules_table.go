package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// rulesLine is one line of a table of rows.
type rulesLine struct {
	effect             tables.Effect
	rule, source, last string
}

func printRulesTables(w io.Writer, p console.Palette, snapshot *rulesrc.Snapshot, all bool) {
	var written, borrowed, leftOut, builtin, alwaysOn []rulesLine
	// groups has the effect of each built-in group that has rows, and passedOver the patterns for each kind of exception.
	groups, passedOver := map[string]tables.Effect{}, map[string][]string{}
	for _, placed := range snapshot.Placement.Rows() {
		row := placed.Row
		line := rulesLine{row.Effect, row.String(), row.Source, strings.Join(placed.Places, ", ")}
		switch kind := row.Kind(); {
		case row.Group == tables.GroupPassedOver:
			passedOver[row.Reason] = append(passedOver[row.Reason], strings.TrimSuffix(strings.TrimPrefix(row.Rule, "Read(!"), ")"))
		case kind == tables.BuiltIn:
			builtin, groups[row.Group] = append(builtin, line), row.Effect
		case kind == tables.AlwaysOn:
			alwaysOn = append(alwaysOn, line)
		case kind == tables.ForTools:
			borrowed = append(borrowed, line)
		default:
			written = append(written, line)
		}
	}
	if !snapshot.ShowsHistory {
		groups[tables.GroupHistory] = tables.Deny
	}
	for _, left := range snapshot.LeftOut {
		leftOut = append(leftOut, rulesLine{left.Effect, left.Rule, left.Source, left.Reason})
	}

	if len(written)+len(borrowed) == 0 {
		fmt.Fprintln(w, "\nNo row of your own is in force. `denyfs init` suggests some.")
	}
	printRulesTable(w, p, "Your rows", "PLACED AT", written)
	printRulesTable(w, p, "Rows borrowed from an agent's file tools", "PLACED AT", borrowed)
	printPassedOver(w, p, passedOver, all)
	printRulesTable(w, p, "Left out", "WHY", leftOut)
	printGroups(w, p, groups)
	if all {
		printRulesTable(w, p, "Built-in rows", "PLACED AT", builtin)
		printRulesTable(w, p, "Rows that guard denyfs itself", "PLACED AT", alwaysOn)
	} else {
		fmt.Fprintln(w, "\ndenyfs also guards its own rule files and state. `denyfs rules --all` lists every row.")
	}
	if !snapshot.Placement.Whole() {
		fmt.Fprintln(w, "\nThe placement is not whole: a home or a link could not be followed to its end. A mount keeps trying.")
	}
}

func printPassedOver(w io.Writer, p console.Palette, passedOver map[string][]string, all bool) {
	const widest = 60
	for _, what := range slices.Sorted(maps.Keys(passedOver)) {
		patterns := strings.Join(passedOver[what], " ")
		if !all && len(patterns) > widest {
			patterns = patterns[:strings.LastIndexAny(patterns[:widest], " ,")+1] + "…"
		}
		fmt.Fprintf(w, "They pass over %s: %s\n", what, p.Paint(console.Dim, patterns))
	}
	if len(passedOver) > 0 {
		fmt.Fprintln(w, "They pass over the login of the agent that is run. Copy a row to .denyfs.json for it to hold everywhere.")
	}
}

func printGroups(w io.Writer, p console.Palette, on map[string]tables.Effect) {
	fmt.Fprintf(w, "\n%s\n", p.Paint(console.Bold, "Built-in groups"))
	for _, group := range tables.Groups() {
		state := p.Paint(console.Dim, "off   ")
		if effect, isOn := on[group]; isOn {
			state = paintEffect(p, effect)
		}
		fmt.Fprintf(w, "%s  %-11s  %s\n", state, group, tables.Covers(group))
	}
}

func paintEffect(p console.Palette, effect tables.Effect) string {
	styles := [...]console.Style{tables.Deny: console.Red, tables.Ask: console.Yellow, tables.Allow: console.Green, tables.Mask: console.Yellow}
	return p.Paint(styles[effect], fmt.Sprintf("%-6s", effect))
}

// printRulesTable lets a very long rule overrun its column, rather than widen every line.
func printRulesTable(w io.Writer, p console.Palette, title, lastColumn string, lines []rulesLine) {
	const widestRule = 44
	if len(lines) == 0 {
		return
	}
	ruleWidth, sourceWidth := len("RULE"), len("SOURCE")
	for _, line := range lines {
		ruleWidth = max(ruleWidth, min(utf8.RuneCountInString(escape.Text(line.rule)), widestRule))
		sourceWidth = max(sourceWidth, utf8.RuneCountInString(escape.Text(line.source)))
	}
	cells := func(line rulesLine) string {
		return fmt.Sprintf("  %-*s  %-*s  %s", ruleWidth, escape.Text(line.rule), sourceWidth, escape.Text(line.source), escape.Text(line.last))
	}
	fmt.Fprintf(w, "\n%s\n%s\n", p.Paint(console.Bold, title), p.Paint(console.Dim, "EFFECT"+cells(rulesLine{rule: "RULE", source: "SOURCE", last: lastColumn})))
	for _, line := range lines {
		fmt.Fprintln(w, paintEffect(p, line.effect)+strings.TrimRight(cells(line), " "))
	}
}
