package runreport

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
)

// Names spells paths as a person at the working directory would.
type Names struct {
	dir string
	// homes has the first home as it was given, and its canonical path.
	homes []string
}

// NewNames takes the working directory and the user's own home. Either may be empty.
func NewNames(dir, home string) Names {
	if home == "" {
		return Names{dir: dir}
	}
	canonical, _ := filepath.EvalSymlinks(home)
	return Names{dir, []string{home, cmp.Or(canonical, home)}}
}

// fromHome returns the path with ~ for the home. It is not escaped.
func (n Names) fromHome(path string) string {
	for _, home := range n.homes {
		if home != "/" && host.Holds(home, path) {
			return "~" + path[len(home):]
		}
	}
	return path
}

func (n Names) of(path string) string {
	if rest, ok := strings.CutPrefix(path, n.dir+"/"); ok && n.dir != "" {
		return escape.Text(rest)
	}
	return escape.Text(n.fromHome(path))
}

// PrintPlan is run --dry-run.
func (r *Report) PrintPlan(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	missing := map[bool][]string{} // by whether they are writable
	fmt.Fprintln(table, "PLACE\tACCESS\tWHY")
	for _, shown := range r.Plan.Describe() {
		name := escape.Text(r.Names.fromHome(shown.Path))
		if shown.Missing {
			missing[shown.Writable] = append(missing[shown.Writable], name)
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, shown.Access, escape.Text(shown.Reason))
	}
	if len(missing[true]) > 0 {
		fmt.Fprintln(table, "\nNot there yet, and may be made:", strings.Join(missing[true], " "))
	}
	if len(missing[false]) > 0 {
		fmt.Fprintln(table, "\nNot there, and otherwise read-only:", strings.Join(missing[false], " "))
	}
	fmt.Fprintln(table, "\nAny other dot name in the home is private, and all else is absent. In system folders, toolchains and caches, only anchored rows apply.")
	for _, gap := range r.Plan.Gaps() {
		fmt.Fprintln(table, gap)
	}
	return table.Flush()
}
