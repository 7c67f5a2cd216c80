package runreport

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/tables"
)

// causes has a few words for each cause that a row does not explain by itself.
var causes = map[audit.Cause]string{
	audit.CauseMask:          "masked",
	audit.CauseHardLink:      "a hard link to a denied file",
	audit.CauseLinkTarget:    "a link to a denied place",
	audit.CauseSymlink:       "a symlink on the way to a denied place",
	audit.CauseFolderContent: "holds something denied",
	audit.CauseDatabase:      "part of a denied database",
	audit.CauseOutOfScope:    "not shown by run",
	audit.CausePinned:        "would change what run shows",
	audit.CauseRepository:    "git would lose what it cannot see",
	audit.CauseWeakens:       "would weaken the agent's settings",
	audit.CauseHistory:       "a denied file's past is withheld",
	audit.CauseHook:          "the hook",
}

// inBrief returns the reason for a record in a few words, escaped.
func (n Names) inBrief(r audit.Record) string {
	cause, row := causes[r.Cause], fmt.Sprintf("%s (%s)", escape.Text(r.Rule), n.of(r.Source))
	if r.Cause == audit.CauseOutOfScope && r.Face == tables.Write.String() {
		cause = "not writable under run"
	}
	switch {
	case r.Rule == "":
		return cmp.Or(cause, escape.Text(r.Sentence))
	case cause == "":
		return row
	}
	return cause + ": " + row
}

// PrintLog is denyfs log.
func PrintLog(w io.Writer, colours console.Palette, d *audit.Digest, home string, now time.Time) {
	// The project with the latest attempt comes last, so that it stays on the screen.
	var projects []string
	attempts := map[string][]*audit.Attempts{}
	for _, a := range d.Attempts() {
		project := cmp.Or(d.Project, a.Project)
		projects = append(slices.DeleteFunc(projects, func(other string) bool { return other == project }), project)
		attempts[project] = append(attempts[project], a)
	}
	names := NewNames("", home)
	if len(projects) == 0 {
		fmt.Fprintln(w, nothingRefused(d, names))
	}
	for i, project := range projects {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, colours.Paint(console.Bold, cmp.Or(escape.Text(names.fromHome(project)), "From a release that named no project")))
		printAttempts(w, colours, attempts[project], Names{project, names.homes}, now)
	}
	if len(d.Unlisted) > 0 {
		fmt.Fprintln(w, "\nThese rows kept names out of listings, so a program may have missed a file without asking for it:")
	}
	for _, notice := range d.Unlisted {
		fmt.Fprintln(w, " ", Names{d.Project, names.homes}.inBrief(audit.Record{Rule: strings.Join(notice.Rows, " "), Source: notice.Source}))
	}
	if d.Unplaced > 0 {
		fmt.Fprintf(w, "\nRecords from a release that named no project, which `denyfs log --all` lists: %d\n", d.Unplaced)
	}
}

func nothingRefused(d *audit.Digest, names Names) string {
	text := "Nothing was refused"
	if d.Project != "" {
		text += " in " + escape.Text(names.fromHome(d.Project))
	}
	if !d.Since.IsZero() {
		text += " since " + d.Since.Format(time.DateTime)
	}
	return text + "."
}

// printAttempts lets a very long cell overrun its column, rather than widen every line.
func printAttempts(w io.Writer, colours console.Palette, attempts []*audit.Attempts, names Names, now time.Time) {
	const widestCell, verdictColumn = 36, 2
	rows := [][]string{{"LAST", "TRIES", "RESULT", "TO", "PATH", "BY", "WHY"}}
	for _, a := range attempts {
		rows = append(rows, []string{
			when(a.Time, now), fmt.Sprint(a.Repeats + 1), escape.Text(string(a.Verdict)), escape.Text(a.Face), names.of(a.Path),
			cmp.Or(some(a.Programs, escape.Text), "-"), names.inBrief(a.Record),
		})
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), widestCell))
		}
	}
	for n, row := range rows {
		for i := range row {
			row[i] = fmt.Sprintf("%-*s", widths[i], row[i])
		}
		if n == 0 {
			fmt.Fprintln(w, colours.Paint(console.Dim, strings.Join(row, "  ")))
			continue
		}
		style := console.Yellow
		if attempts[n-1].Verdict == audit.Deny {
			style = console.Red
		}
		row[verdictColumn] = colours.Paint(style, row[verdictColumn])
		fmt.Fprintln(w, strings.Join(row, "  "))
	}
}

// when leaves out today's date.
func when(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// some spells the first few of items.
func some(items []string, spell func(string) string) string {
	const few = 3
	var words []string
	for _, item := range items[:min(len(items), few)] {
		words = append(words, spell(item))
	}
	if len(items) > few {
		words = append(words, "…")
	}
	return strings.Join(words, ", ")
}
