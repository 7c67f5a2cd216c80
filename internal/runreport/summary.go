// Package runreport tells a person what a confined command would see, and what it was refused.
package runreport

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/tables"
)

// maxSummed is how many refused paths, and how many asks, the summary of a run names.
const maxSummed = 8

// Report is about one run. A nil writer is told nothing.
type Report struct {
	Log   *audit.Log
	Plan  *plan.Plan
	Names Names

	StateDir, Session, AuditFile string
	noticesPrinted               int
}

// PrintNotices prints those that it has not printed before.
func (r *Report) PrintNotices(w io.Writer) {
	for _, notice := range r.Log.Notices()[r.noticesPrinted:] {
		console.Warn(w, notice.Sentence)
		r.noticesPrinted++
	}
}

// PrintSummary tells what was refused while the command ran.
func (r *Report) PrintSummary(w io.Writer) {
	refusals := r.Log.Summary()
	waiting := r.waiting(refusals)
	var lines, approvals []string
	for _, refusal := range worthTelling(refusals, waiting) {
		lines = append(lines, r.describe(refusal))
	}
	for _, ask := range waiting {
		approvals = append(approvals, r.approval(ask))
	}
	printSome(w, "refused:", lines, "in "+escape.Text(r.Names.fromHome(r.AuditFile)))
	printSome(w, "waiting for your answer, which holds for the next run:", approvals, "in `denyfs asks`")
}

// PrintHeld names the files of a project that are behind on the host, whichever run held git's changes to them.
func (r *Report) PrintHeld(w io.Writer, project string) {
	behind, err := held.List(r.StateDir, project)
	if err != nil {
		console.Warn(w, escape.Text(err.Error()))
	}
	held.Print(w, behind, maxSummed)
}

func printSome(w io.Writer, title string, lines []string, rest string) {
	if len(lines) == 0 || w == nil {
		return
	}
	console.Warn(w, title)
	for _, line := range lines[:min(len(lines), maxSummed)] {
		fmt.Fprintln(w, " ", line)
	}
	if len(lines) > maxSummed {
		fmt.Fprintln(w, "  and more,", rest)
	}
}

// waiting returns the asks of this run that are still parked.
func (r *Report) waiting(refusals []audit.Refusal) []asks.Parked {
	if !slices.ContainsFunc(refusals, func(refusal audit.Refusal) bool { return refusal.Verdict == audit.Ask }) {
		return nil
	}
	parked, _ := asks.NewPark(r.StateDir).List() // denyfs asks tells of entries that cannot be read.
	return slices.DeleteFunc(parked, func(ask asks.Parked) bool {
		return ask.Session != r.Session || !slices.ContainsFunc(refusals, func(refusal audit.Refusal) bool {
			return slices.Contains(refusal.Asks, ask.ID)
		})
	})
}

// worthTelling keeps one refusal a path, the least expected first. It drops
// lookups of names that do not exist, of which shells and tools try dozens.
func worthTelling(refusals []audit.Refusal, waiting []asks.Parked) []audit.Record {
	var told []audit.Record
	for _, refusal := range refusals {
		isWaiting := slices.ContainsFunc(waiting, func(ask asks.Parked) bool { return slices.Contains(refusal.Asks, ask.ID) })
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
	st, err := host.Machine.Lstat(r.Path)
	if err != nil {
		return true
	}
	// Whatever makes an env file, or a Python environment of that name, first looks for one.
	const clockLag = 10 * time.Millisecond // of the clock that dates files
	madeSince := st.IsDir() || st.Born.Add(clockLag).After(r.Time)
	return madeSince && r.Source == builtinSource+tables.GroupEnv && r.Op == string(tables.OpLookup)
}

// isBytecode is true of the files that Python tries to leave beside a read-only module, and does without.
func isBytecode(r audit.Record) bool {
	return r.Verdict == audit.Deny && r.Rule == "" && r.Face == tables.Write.String() && strings.Contains(r.Path+"/", "/__pycache__/")
}

// describe gives the row or the missing flag if that is the whole story, and else the sentence.
func (r *Report) describe(refusal audit.Record) string {
	scope, start := r.Plan.Scope(refusal.Path), fmt.Sprintf("%-5s %s: ", refusal.Face, r.Names.of(refusal.Path))
	switch {
	case refusal.Verdict != audit.Deny, refusal.Cause == audit.CauseHook, refusal.Cause == audit.CauseWeakens:
		return refusal.Sentence
	case refusal.Cause == audit.CauseRule:
		return start + escape.Text(fmt.Sprintf("%s (%s)", refusal.Rule, refusal.Source))
	case refusal.Rule != "", host.Holds(refusal.Path, r.StateDir):
		return refusal.Sentence
	case refusal.Face == tables.Write.String() && !scope.Writable:
		return start + "needs " + r.allowFlag(tables.Write, refusal.Path)
	case !scope.Shown && !scope.Passage:
		return start + "needs " + r.allowFlag(tables.Read, refusal.Path)
	default:
		return refusal.Sentence
	}
}

func (r *Report) allowFlag(face tables.Face, path string) string {
	info, err := os.Lstat(path)
	return "--allow " + escape.Shell(homeview.RuleFor(face, path, err == nil && info.IsDir(), r.Names.homes...))
}

// approval is a command that can be pasted, with all that it would approve.
func (r *Report) approval(ask asks.Parked) string {
	line := fmt.Sprintf("denyfs approve %s  # %s %s", escape.Shell(ask.ID), escape.Text(ask.Face), r.Names.of(ask.Path))
	for _, change := range ask.Changes {
		line += ", " + escape.Text(change.String())
	}
	return line
}
