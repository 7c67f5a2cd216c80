package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

var (
	// unsearched folders hold what was downloaded or generated. Their test keys are no secrets.
	unsearched = []string{".git", "node_modules", "vendor", "site-packages", "dist-packages", "__pycache__"}
	// agentIgnoreFiles are what other agents read their exclusions from.
	agentIgnoreFiles = []string{".aiignore", ".aiexclude", ".aiderignore", ".cursorignore", ".geminiignore"}
)

// finding is a path relative to the project root, and what there is to say of it.
type finding struct {
	path, note string
	sign       *secretSign // of a suspect
}

// projectSurvey is what a walk of the project found.
type projectSurvey struct {
	root     string
	progress progress

	hidden, suspects, ruleFiles, ignoreFiles, unread []finding
}

func surveyProject(root string, at homeview.Spot, progressTo io.Writer) *projectSurvey {
	s := &projectSurvey{root: root, progress: newProgress(progressTo)}
	defer s.progress.end()
	if at.Unread() != "" {
		s.unread = append(s.unread, finding{path: ".", note: homeview.UnreadSentence(tables.Read, root, at.Unread())})
		return s
	}
	s.walk(".", at)
	return s
}

// walk follows no link.
func (s *projectSurvey) walk(folder string, at homeview.Spot) {
	entries, err := os.ReadDir(path.Join(s.root, folder))
	if err != nil {
		s.unread = append(s.unread, finding{path: folder, note: err.Error()})
	}
	for _, entry := range entries {
		s.progress.step()
		name, spot := path.Join(folder, entry.Name()), at.Child(entry.Name(), folderIdentity(entry))
		if deny := spot.Match(tables.Read, entry.IsDir()).Deny; deny != nil {
			s.hidden = append(s.hidden, finding{path: name, note: hiddenBy(deny)})
		} else if sign := signOfSecret(path.Join(s.root, name), entry); sign != nil {
			s.suspects = append(s.suspects, finding{name, sign.reason, sign})
		} else if !entry.IsDir() {
			s.noteRuleFile(name)
		} else if !slices.Contains(unsearched, entry.Name()) {
			s.walk(name, spot)
		}
	}
}

func folderIdentity(entry fs.DirEntry) tables.Identity {
	if !entry.IsDir() {
		return tables.Identity{}
	}
	info, err := entry.Info()
	if err != nil {
		return tables.Identity{} // Listing it fails too, and that is reported.
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	return tables.Identity{Dev: stat.Dev, Ino: stat.Ino}
}

func hiddenBy(row *tables.Row) string {
	note := row.Rule + " from " + row.Source
	if row.Group == tables.GroupEnv {
		note += ", unless git has this very content"
	}
	return note
}

func (s *projectSurvey) noteRuleFile(name string) {
	for _, ruleFile := range rulesrc.ProjectFiles() {
		if folder, ok := strings.CutSuffix(name, "/"+ruleFile); ok {
			s.ruleFiles = append(s.ruleFiles, finding{path: name, note: "read with --workspace " + escape.Shell(folder)})
		}
	}
	if slices.Contains(agentIgnoreFiles, path.Base(name)) {
		s.ignoreFiles = append(s.ignoreFiles, finding{path: name, note: "read with --ignore-file " + escape.Shell(name)})
	}
}

// progress counts the names that a walk has seen: in place on a terminal, and ever more rarely in a log.
type progress struct {
	out        io.Writer
	inPlace    bool
	seen, next int
}

const progressEvery = 5000

func newProgress(out io.Writer) progress {
	file, ok := out.(*os.File)
	return progress{out: out, inPlace: ok && term.IsTerminal(int(file.Fd())), next: progressEvery}
}

func (p *progress) step() {
	if p.seen++; p.seen < p.next {
		return
	}
	if p.inPlace {
		fmt.Fprintf(p.out, "\rSearched %d names", p.seen)
		p.next += progressEvery
	} else {
		fmt.Fprintf(p.out, "Searched %d names\n", p.seen)
		p.next *= 2
	}
}

func (p *progress) end() {
	if p.inPlace && p.seen >= progressEvery {
		fmt.Fprintf(p.out, "\rSearched %d names\n\n", p.seen)
	}
}
