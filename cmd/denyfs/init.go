package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/secrets"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// maxListed is the most paths that init prints under one heading.
const maxListed = 50

func newInitCommand() *cobra.Command {
	var config denyfs.Config
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find what looks secret in this project, and write a rule file for it",
		Long: `Lists what the rules already hide in this project and what else looks secret by
its name, then writes a commented .denyfs.json that denies the latter and masks
the env files. It never overwrites a file.`,
		Args: operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, snapshot, err := readRulesOnce(cmd.Context(), config)
			if err != nil {
				return err
			}
			checker, err := denyfs.NewChecker(cmd.Context(), config)
			if err != nil {
				return err
			}
			defer checker.Close()
			check := func(path string) audit.Verdict { return checker.Check(cmd.Context(), path, tables.Read).Verdict }
			root, searched := rules.Root(), progress{out: cmd.ErrOrStderr(), next: progressEvery}
			found := secrets.Search(root, snapshot.Placement.Find(cmd.Context(), root), check, searched.step)
			searched.end()
			out := cmd.OutOrStdout()
			printSurvey(out, found)
			return writeProjectFile(out, filepath.Join(root, rulesrc.ProjectFile), found)
		},
	}
	addRuleFlags(cmd, &config)
	cmd.Flags().StringVar(&config.Project, "workspace", "", "take `DIR` as the project root")
	return cmd
}

func printSurvey(w io.Writer, found *secrets.Survey) {
	printFindings(w, "Already hidden", found.Hidden)
	printFindings(w, "Already masked", found.Masked)
	printFindings(w, "Looks secret", found.Suspects)
	printFindings(w, "Rule files below the root, which are not in force here", found.RuleFiles)
	printFindings(w, "Ignore files, which are not in force unless named", found.IgnoreFiles)
	printFindings(w, "Could not be searched", found.Unread)
}

func printFindings(w io.Writer, title string, findings []secrets.Finding) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintln(w, console.PaletteFor(w).Paint(console.Bold, title))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range findings[:min(len(findings), maxListed)] {
		fmt.Fprintf(table, "  %s\t%s\n", escape.Text(f.Path), escape.Text(f.Note))
	}
	table.Flush()
	if len(findings) > maxListed {
		fmt.Fprintf(w, "  and %d more\n", len(findings)-maxListed)
	}
	fmt.Fprintln(w)
}

func writeProjectFile(out io.Writer, path string, found *secrets.Survey) error {
	deny, mask := found.Suggest()
	denyList, maskList := formatSuggestions(deny), formatSuggestions(mask)
	name := escape.Text(path)
	err := createFile(path, fmt.Sprintf(projectFileTemplate, denyList, maskList))
	if errors.Is(err, fs.ErrExist) && len(mask) > 0 {
		fmt.Fprintf(out, "Rows for the \"mask\" list, if your app needs these files:\n%s\n", maskList)
	}
	switch {
	case errors.Is(err, fs.ErrExist) && len(deny) == 0:
		fmt.Fprintf(out, "%s is already there, and nothing else looks secret.\n", name)
	case errors.Is(err, fs.ErrExist):
		fmt.Fprintf(out, "Rows to add:\n%s\n", denyList)
		return fmt.Errorf("%s is already there and was left as it is: add the rows above to its \"deny\" list", name)
	case err != nil:
		return err
	case len(deny)+len(mask) == 0:
		fmt.Fprintf(out, "Nothing else looks secret. Wrote %s for rows of your own.\n", name)
	default:
		fmt.Fprintf(out, "Wrote %s, which denies what looks secret and masks any env files. Read it over, then try: denyfs run -- bash\n", name)
	}
	return nil
}

// createFile leaves no half of a file behind, which would stop the next mount from starting.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

const projectFileTemplate = `// denyfs's rules for this project. A running mount follows every edit.
//   Read(PATTERN)  hides a path and all below it
//   Edit(PATTERN)  leaves it readable, and refuses every change
// /a/b starts at this folder. A single name, such as *.pem, holds at any depth.
// To see the effect: denyfs rules, or denyfs check PATH
{
  "permissions": {
    "deny": [
%s    ],
    // These can be read, with their secrets taken out.
    "mask": [
%s    ],
    // A person approves each use of these, as in "Edit(/go.mod)".
    "ask": []
  }
}
`

func formatSuggestions(rows []secrets.Suggestion) string {
	var list strings.Builder
	for i, row := range rows {
		quoted, _ := escape.JSON(row.Rule) // Strings always encode.
		comma := ","
		if i == len(rows)-1 {
			comma = ""
		}
		fmt.Fprintf(&list, "      %s%s // %s\n", strings.TrimSpace(string(quoted)), comma, row.Reason)
	}
	return list.String()
}

// progress counts the names that a walk has seen: in place on a terminal, and ever more rarely in a log.
type progress struct {
	out        io.Writer
	seen, next int
}

const progressEvery = 5000

func (p *progress) step() {
	p.seen++
	if p.seen < p.next {
		return
	}
	if console.IsTerminal(p.out) {
		fmt.Fprintf(p.out, "\rSearched %d names", p.seen)
		p.next += progressEvery
	} else {
		fmt.Fprintf(p.out, "Searched %d names\n", p.seen)
		p.next *= 2
	}
}

func (p *progress) end() {
	if console.IsTerminal(p.out) && p.seen >= progressEvery {
		fmt.Fprintf(p.out, "\rSearched %d names\n\n", p.seen)
	}
}
