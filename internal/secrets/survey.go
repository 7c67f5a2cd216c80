package secrets

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/secretname"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

var (
	// unsearched folders hold what was downloaded or generated. Their test keys are no secrets.
	unsearched = []string{"node_modules", "vendor", "site-packages", "dist-packages", "__pycache__"}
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
	Hidden, Masked, Suspects, RuleFiles, IgnoreFiles, Unread []Finding

	// envFiles are the hidden ones that a mask would serve.
	envFiles []Finding
	root     string
	check    Check
	step     func()
}

// A Check gives the verdict on reading a file, by its absolute path.
type Check func(path string) audit.Verdict

// Search walks the project at root, whose place among the rows is at. It calls step for each name.
func Search(root string, at homeview.Spot, check Check, step func()) *Survey {
	s := &Survey{root: root, check: check, step: step}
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
		s.visit(path.Join(folder, entry.Name()), entry, at.Child(entry.Name(), folderIdentity(entry)))
	}
}

func (s *Survey) visit(name string, entry fs.DirEntry, spot homeview.Spot) {
	row := spot.Match(tables.Read, entry.IsDir()).Deny
	if verdict := s.verdictOn(name, entry, row); verdict != audit.Allow {
		s.noteGuarded(name, row, verdict)
		return
	}
	switch sign := signOfSecret(path.Join(s.root, name), entry); {
	case row != nil && row.Group == tables.GroupEnv: // git has it, so it holds the project's defaults.
	case sign != nil:
		s.Suspects = append(s.Suspects, Finding{name, sign.Reason, sign})
	case !entry.IsDir():
		s.noteRuleFile(name)
	case entry.Name() == ".git":
		s.noteGitCrypt(path.Dir(name), spot)
	case !slices.Contains(unsearched, entry.Name()):
		s.walk(name, spot)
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

// verdictOn asks the judge where the row alone does not settle it, as when it spares a file that git has.
func (s *Survey) verdictOn(name string, entry fs.DirEntry, row *tables.Row) audit.Verdict {
	switch {
	case row == nil:
		return audit.Allow
	case entry.IsDir(), row.Group == "" && row.Effect == tables.Deny:
		return audit.Deny
	}
	return s.check(path.Join(s.root, name))
}

var envFile = secretname.Sign{Glob: ".env", Reason: "an app can start, and finds no secret"}

func (s *Survey) noteGuarded(name string, row *tables.Row, verdict audit.Verdict) {
	found := Finding{Path: name, Note: row.String() + " from " + row.Source}
	if verdict == audit.Mask {
		s.Masked = append(s.Masked, found)
		return
	}
	s.Hidden = append(s.Hidden, found)
	if row.YieldsToMask(true) && isLoaded(path.Join(s.root, name)) {
		s.envFiles = append(s.envFiles, Finding{Path: name, sign: &envFile})
	}
}

func (s *Survey) noteGitCrypt(folder string, git homeview.Spot) {
	name := path.Join(folder, unlockedGitCrypt.Glob)
	keys := git.Child("git-crypt", tables.Identity{}).Child("keys", tables.Identity{})
	if _, err := os.Lstat(path.Join(s.root, name)); err == nil && keys.Match(tables.Read, true).Deny == nil {
		s.Suspects = append(s.Suspects, Finding{name, unlockedGitCrypt.Reason, &unlockedGitCrypt})
	}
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
