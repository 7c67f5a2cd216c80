package secrets

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/secretname"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

var (
	// unsearched folders hold what was downloaded or generated. Their test keys are no secrets.
	unsearched = []string{".git", "node_modules", "vendor", "site-packages", "dist-packages", "__pycache__"}
	// agentIgnoreFiles are what other agents read their exclusions from.
	agentIgnoreFiles = []string{".aiignore", ".aiexclude", ".aiderignore", ".cursorignore", ".geminiignore"}
)

// Finding is a path relative to the project root, and what there is to say of it.
type Finding struct {
	Path, Note string
	sign       *secretname.Sign // of a suspect
}

// Survey is what a walk of the project found.
type Survey struct {
	Hidden, Suspects, RuleFiles, IgnoreFiles, Unread []Finding

	root string
	step func()
}

// Search walks the project at root, whose place among the rows is at. It calls step for each name.
func Search(root string, at homeview.Spot, step func()) *Survey {
	s := &Survey{root: root, step: step}
	if at.Unread() != "" {
		s.Unread = append(s.Unread, Finding{Path: ".", Note: homeview.UnreadSentence(tables.Read, root, at.Unread())})
		return s
	}
	s.walk(".", at)
	return s
}

// walk follows no link.
func (s *Survey) walk(folder string, at homeview.Spot) {
	entries, err := os.ReadDir(path.Join(s.root, folder))
	if err != nil {
		s.Unread = append(s.Unread, Finding{Path: folder, Note: err.Error()})
	}
	for _, entry := range entries {
		s.step()
		name, spot := path.Join(folder, entry.Name()), at.Child(entry.Name(), folderIdentity(entry))
		if deny := spot.Match(tables.Read, entry.IsDir()).Deny; deny != nil {
			s.Hidden = append(s.Hidden, Finding{Path: name, Note: hiddenBy(deny)})
		} else if sign := signOfSecret(path.Join(s.root, name), entry); sign != nil {
			s.Suspects = append(s.Suspects, Finding{name, sign.Reason, sign})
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

func (s *Survey) noteRuleFile(name string) {
	for _, ruleFile := range rulesrc.ProjectFiles() {
		if folder, ok := strings.CutSuffix(name, "/"+ruleFile); ok {
			s.RuleFiles = append(s.RuleFiles, Finding{Path: name, Note: "read with --workspace " + escape.Shell(folder)})
		}
	}
	if slices.Contains(agentIgnoreFiles, path.Base(name)) {
		s.IgnoreFiles = append(s.IgnoreFiles, Finding{Path: name, Note: "read with --ignore-file " + escape.Shell(name)})
	}
}
