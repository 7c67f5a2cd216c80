package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/tables"
)

// maxSummed is how many refused paths, and how many asks, the summary of a run names.
const maxSummed = 8

// printNotices returns how many it printed.
func printNotices(w io.Writer, notices []audit.Record) int {
	for _, notice := range notices {
		warn(w, notice.Sentence)
	}
	return len(notices)
}

// runSummary tells what was refused while a command ran.
type runSummary struct {
	*serving
	plan  *plan.Plan
	names shortNames
}

func (r runSummary) print(w io.Writer) {
	refusals := r.Summary()
	waiting := r.waiting(refusals)
	var lines, approvals []string
	for _, refusal := range worthTelling(refusals, waiting) {
		lines = append(lines, r.describe(refusal))
	}
	for _, ask := range waiting {
		approvals = append(approvals, r.approval(ask))
	}
	printSome(w, "refused:", lines, "in "+escape.Text(r.names.fromHome(r.auditPath)))
	printSome(w, "waiting for your answer, which holds for the next run:", approvals, "in `denyfs asks`")
}

func printSome(w io.Writer, title string, lines []string, rest string) {
	if len(lines) == 0 {
		return
	}
	warn(w, title)
	for _, line := range lines[:min(len(lines), maxSummed)] {
		fmt.Fprintln(w, " ", line)
	}
	if len(lines) > maxSummed {
		fmt.Fprintln(w, "  and more,", rest)
	}
}

// waiting returns the asks of this run that are still parked.
func (r runSummary) waiting(refusals []audit.Refusal) []asks.Parked {
	if !slices.ContainsFunc(refusals, func(refusal audit.Refusal) bool { return refusal.Verdict == audit.Ask }) {
		return nil
	}
	parked, _ := asks.NewPark(r.stateDir).List() // denyfs asks tells of entries that cannot be read.
	return slices.DeleteFunc(parked, func(ask asks.Parked) bool {
		return ask.Session != r.rules.Session() || !slices.ContainsFunc(refusals, func(refusal audit.Refusal) bool {
			return strings.Contains(refusal.Sentence, ask.ID)
		})
	})
}

// worthTelling keeps one refusal a path, the least expected first. It drops
// lookups of names that do not exist, of which shells and tools try dozens.
func worthTelling(refusals []audit.Refusal, waiting []asks.Parked) []audit.Record {
	var told []audit.Record
	for _, refusal := range refusals {
		isWaiting := slices.ContainsFunc(waiting, func(ask asks.Parked) bool { return strings.Contains(refusal.Sentence, ask.ID) })
		if isWaiting || isProbe(refusal.Record) || isBytecode(refusal.Record) {
			continue
		}
		i := slices.IndexFunc(told, func(other audit.Record) bool { return other.Path == refusal.Path })
		if i < 0 {
			told = append(told, refusal.Record)
		} else if refusal.Face == tables.Write.String() {
			told[i] = refusal.Record // A write starts with a lookup.
		}
	}
	slices.SortStableFunc(told, func(a, b audit.Record) int { return cmp.Compare(summaryRank(a), summaryRank(b)) })
	return told
}

// builtinSource starts the source of a built-in row.
const builtinSource = "built-in "

func summaryRank(r audit.Record) int {
	switch {
	case r.Verdict != audit.Deny:
		return 0
	case r.Rule == "":
		return 3
	case strings.HasPrefix(r.Source, builtinSource):
		return 2
	default:
		return 1
	}
}

func isProbe(r audit.Record) bool {
	if r.Verdict != audit.Deny || r.Face != tables.Read.String() {
		return false
	}
	// The env rows are for files. A folder there, such as a Python environment, was made after the lookup.
	info, err := os.Lstat(r.Path)
	return err != nil || info.IsDir() && r.Source == builtinSource+tables.GroupEnv
}

// isBytecode is true of the files that Python tries to leave beside a read-only module, and does without.
func isBytecode(r audit.Record) bool {
	return r.Verdict == audit.Deny && r.Rule == "" && r.Face == tables.Write.String() && strings.Contains(r.Path+"/", "/__pycache__/")
}

// describe gives the row or the missing flag if that is the whole story, and else the sentence.
func (r runSummary) describe(refusal audit.Record) string {
	scope, start := r.plan.Scope(refusal.Path), fmt.Sprintf("%-5s %s: ", refusal.Face, r.names.of(refusal.Path))
	switch {
	case refusal.Verdict != audit.Deny, refusal.Source == "--hook":
		return refusal.Sentence
	case ruleExplains(refusal):
		return start + escape.Text(fmt.Sprintf("%s (%s)", refusal.Rule, refusal.Source))
	case refusal.Rule != "", host.Holds(refusal.Path, r.stateDir):
		return refusal.Sentence
	case refusal.Face == tables.Write.String() && !scope.Writable:
		return start + "needs " + r.allowFlag(tables.Write, refusal.Path)
	case !scope.Shown && !scope.Passage:
		return start + "needs " + r.allowFlag(tables.Read, refusal.Path)
	default:
		return refusal.Sentence
	}
}

func (r runSummary) allowFlag(face tables.Face, path string) string {
	info, err := os.Lstat(path)
	return "--allow " + escape.Shell(homeview.RuleFor(face, path, err == nil && info.IsDir(), r.names.homes...))
}

// approval is a command that can be pasted, with all that it would approve.
func (r runSummary) approval(ask asks.Parked) string {
	line := fmt.Sprintf("denyfs approve %s  # %s %s", escape.Shell(ask.ID), escape.Text(ask.Face), r.names.of(ask.Path))
	for _, change := range ask.Changes {
		line += ", " + escape.Text(change.String())
	}
	return line
}
