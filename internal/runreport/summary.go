// Package runreport tells a person what a confined command would see, and what it was refused.
package runreport

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/tables"
)

// maxSummed is how many lines each part of a run's summary has.
const maxSummed = 8

// Report is about one run. A nil writer is told nothing.
type Report struct {
	Log   *audit.Log
	Plan  *plan.Plan
	Names Names
	// TryOut reports whether a run with further flags could open each of paths.
	TryOut func(flags Flags, face tables.Face, paths []string) bool
	// Missed has the private names that only the host has, each with the program that looked for it.
	Missed map[string]string

	Project, StateDir, Session string
	// Agent is the running agent's name, and AuditFile what --audit named. Either may be empty.
	Agent, AuditFile string
	// Signing says that the run has --signing.
	Signing bool

	noticesPrinted int
}

// PrintNotices prints those that it has not printed before.
func (r *Report) PrintNotices(w io.Writer) {
	for _, notice := range r.Log.Tally().Notices[r.noticesPrinted:] {
		console.Warn(w, notice.Sentence)
		r.noticesPrinted++
	}
}

// PrintSummary tells what was refused while the command ran, and more if that has failed.
func (r *Report) PrintSummary(w io.Writer, failed bool) {
	if w == nil {
		return
	}
	log := "denyfs log"
	if r.AuditFile != "" {
		log += " --audit " + escape.Shell(r.AuditFile)
	}
	if sentence := r.describeMissed(failed); sentence != "" {
		console.Warn(w, sentence)
	}
	refusals := r.Log.Tally().Tried
	told := r.worthTelling(refusals, failed)
	printSome(w, "refused:", told, r.describe, log)
	if failed {
		printSome(w, "the command failed, and your rules kept these out of listings:", r.unlisted(told), r.describeUnlisted, log)
	}
	printSome(w, "waiting for your answer, which holds for the next run:", r.waiting(refusals), r.approval, "denyfs asks")
}

// PrintHeld names the files of the project that are behind on the host, whichever run held git's changes to them.
func (r *Report) PrintHeld(w io.Writer) {
	behind, err := held.List(r.StateDir, r.Project)
	if err != nil {
		console.Warn(w, escape.Text(err.Error()))
	}
	held.Print(w, behind, maxSummed)
}

func printSome[T any](w io.Writer, title string, items []T, describe func(T) string, commandForAll string) {
	if len(items) == 0 {
		return
	}
	console.Warn(w, title)
	for _, item := range items[:min(len(items), maxSummed)] {
		fmt.Fprintln(w, " ", describe(item))
	}
	if len(items) > maxSummed {
		fmt.Fprintf(w, "  and more, in `%s`\n", commandForAll)
	}
}

// waiting returns the asks of this run that are still parked.
func (r *Report) waiting(refusals []audit.Record) []asks.Parked {
	var raised []string
	for _, refusal := range refusals {
		raised = append(raised, refusal.Asks...)
	}
	if raised == nil {
		return nil
	}
	parked, _ := asks.NewPark(r.StateDir).List() // denyfs asks tells of entries that cannot be read.
	return slices.DeleteFunc(parked, func(ask asks.Parked) bool { return ask.Session != r.Session || !slices.Contains(raised, ask.ID) })
}

// worthTelling keeps one refusal a path, the least expected first. An ask that was parked is waiting or has been answered.
func (r *Report) worthTelling(refusals []audit.Record, failed bool) (told []audit.Record) {
	places := map[string]int{}
	for _, refusal := range refusals {
		if len(refusal.Asks) > 0 || r.isRoutine(refusal, failed) || r.hasGone(refusal) {
			continue
		}
		subject := refusal.Path
		if refusal.Cause == audit.CauseHistory || refusal.Cause == audit.CauseRepository {
			subject = refusal.Why // One git command meets this at many of its own files.
		}
		if i, seen := places[subject]; !seen {
			places[subject], told = len(told), append(told, refusal)
		} else if refusal.Face == tables.Write.String() && told[i].Face != refusal.Face {
			told[i] = refusal // A write starts with a lookup.
		}
	}
	slices.SortStableFunc(told, func(a, b audit.Record) int { return cmp.Compare(summaryRank(a), summaryRank(b)) })
	return told
}

// hasGone is true of a file of the host's that could not be read, and is no longer there.
func (r *Report) hasGone(refusal audit.Record) bool {
	if refusal.Verdict != audit.Deny || refusal.Face != tables.Read.String() || refusal.Cause == audit.CauseHistory {
		return false
	}
	_, err := os.Lstat(refusal.Path)
	return host.Absent(err) && r.Plan.Scope(refusal.Path).Backing == tables.InSource
}

func summaryRank(r audit.Record) int {
	switch {
	case r.Verdict != audit.Deny:
		return 0
	case r.Cause == audit.CauseOutOfScope:
		return 3
	case r.Group != "":
		return 2
	default:
		return 1
	}
}

// describe gives the row and the flags that would lift it, if that is the whole story, and else what the sentence says.
func (r *Report) describe(refusal audit.Record) string {
	if refusal.Why == "" {
		return refusal.Sentence
	}
	start := fmt.Sprintf("%-5s %s: ", refusal.Face, r.Names.of(refusal.Place()))
	if refusal.Cause == audit.CauseHistory {
		return start + refusal.Why + " (" + refusal.Source + "). " + refusal.Advice
	}
	isPlain := refusal.Verdict == audit.Deny && slices.Contains([]audit.Cause{audit.CauseRule, audit.CauseOutOfScope}, refusal.Cause)
	if !isPlain && (refusal.Cause != audit.CauseMask || refusal.Group == "") || host.Holds(refusal.Path, r.StateDir) {
		return start + refusal.Why + ". " + refusal.Advice
	}
	if r.wantsSigning(refusal) {
		return start + r.Names.inBrief(refusal) + "; to let git sign without the key, add --signing"
	}
	flags, found := r.flagsFor(refusal)
	switch {
	case !found:
		return start + r.Names.inBrief(refusal)
	case refusal.Rule == "":
		return start + "needs " + flags.String()
	case len(flags.Mask) > 0:
		return start + r.Names.inBrief(refusal) + "; " + flags.String() + " shows it without secrets"
	}
	return start + r.Names.inBrief(refusal) + "; needs " + flags.String()
}

// unlisted returns the rows that kept something out of a listing, besides what has been told of.
func (r *Report) unlisted(told []audit.Record) (rows []audit.Unlisted) {
	for _, row := range r.Log.Tally().Unlisted {
		row.Paths = slices.DeleteFunc(slices.Clone(row.Paths), func(path string) bool {
			return slices.ContainsFunc(told, func(refusal audit.Record) bool { return refusal.Path == path })
		})
		if len(row.Paths) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *Report) describeUnlisted(row audit.Unlisted) string {
	return some(row.Paths, r.Names.of) + ": " + r.Names.inBrief(audit.Record{Rule: row.Rule, Source: row.Source})
}

// approval is a command that can be pasted, with all that it would approve.
func (r *Report) approval(ask asks.Parked) string {
	var line strings.Builder
	fmt.Fprintf(&line, "denyfs approve %s  # %s %s", escape.Shell(ask.ID), escape.Text(ask.Face), r.Names.of(ask.Path))
	for _, change := range ask.Changes {
		line.WriteString(", " + escape.Text(change.String()))
	}
	if len(ask.Diff) > 0 && len(ask.Changes) == 0 {
		line.WriteString("; denyfs asks shows the change")
	}
	return line.String()
}
