package rulesrc

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// ProjectFile is the name of denyfs's own rule file in a project.
const ProjectFile = ".denyfs.json"

const (
	claudeFolder   = ".claude"
	claudeSettings = claudeFolder + "/settings.json"
	claudeLocal    = claudeFolder + "/settings.local.json"
	// claudePolicyCache, beside the user's settings, is Claude Code's copy of an organisation's policy.
	claudePolicyCache = "remote-settings.json"
)

// ProjectFiles returns the rule files that a folder may hold, relative to it.
func ProjectFiles() []string {
	return []string{ProjectFile, claudeSettings, claudeLocal}
}

var (
	narrowOnly = map[tables.Effect]string{tables.Allow: untrusted}
	denyOnly   = map[tables.Effect]string{tables.Ask: agentsOwn, tables.Allow: agentsOwn, tables.Mask: agentsOwn}
)

// machine is where this machine keeps the rule files that belong to no project. A field may be empty.
type machine struct {
	etc, home, configHome, claudeHome string
}

func machineOf(env host.Env, dir string) machine {
	m := machine{etc: "/etc", home: env.Home()}
	m.configHome = cmp.Or(env.Folder("XDG_CONFIG_HOME"), within(m.home, ".config"))
	if folder := env.Get("CLAUDE_CONFIG_DIR"); folder != "" {
		m.claudeHome, _ = filepath.Abs(host.From(dir, folder))
	}
	return m
}

func (m machine) userFile() string { return within(m.configHome, "denyfs/rules.json") }

func (m machine) claudeFolders() []string {
	return distinct(within(m.home, claudeFolder), m.claudeHome)
}

// within joins a folder and a name, unless the folder is unknown.
func within(folder, name string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, name)
}

// distinct drops the empty and the repeated paths.
func distinct(paths ...string) []string {
	var kept []string
	for _, path := range paths {
		if path != "" && !slices.Contains(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// finder lists the sources of one project, in order.
type finder struct {
	machine machine
	project project
	sources []*source
}

func (f *finder) findAll(c *Config, session string) error {
	if !c.NoDiscover {
		f.discoverUser()
	}
	if err := f.addNamed(c); err != nil {
		return err
	}
	if !c.NoDiscover {
		f.discoverProject()
	}
	f.addGitPlaces(c)
	if c.StateDir != "" && (!c.NoDiscover || c.Session != "") {
		format := ruleFile{project: f.project, versioned: true}
		store := &fileStore{path: sessionPath(c.StateDir, session)}
		f.sources = append(f.sources, &source{store: store, parse: format.parse, optional: true, ofSession: true})
	}
	return nil
}

// discoverOwn adds the rule files that are denyfs's own and no project's.
func (f *finder) discoverOwn() {
	for _, path := range distinct(filepath.Join(f.machine.etc, "denyfs/rules.json"), f.machine.userFile()) {
		f.discover(path, ruleFile{project: f.project, savesRun: true})
	}
}

func (f *finder) discoverUser() {
	f.discoverOwn()
	claude := ruleFile{project: f.project, home: f.machine.home, claude: true, kind: tables.Policy, withheld: denyOnly}
	f.discover(filepath.Join(f.machine.etc, "claude-code/managed-settings.json"), claude)
	f.discoverFolder(filepath.Join(f.machine.etc, "claude-code/managed-settings.d"), claude)
	for _, folder := range f.machine.claudeFolders() {
		f.discover(filepath.Join(folder, claudePolicyCache), claude)
		user := claude
		user.slash, user.kind, user.userLevel = folder, tables.ForTools, true
		f.discover(filepath.Join(folder, "settings.json"), user)
	}
}

func (f *finder) discoverProject() {
	for _, folder := range f.project.folders() {
		for _, name := range ProjectFiles() {
			f.discover(filepath.Join(folder, name), f.projectFormat(folder, name))
		}
	}
	// Claude Code keeps one such file for all the worktrees of a repository.
	if c := f.project.checkout; c.main != "" {
		f.discover(filepath.Join(c.main, claudeLocal), f.projectFormat(c.top, claudeLocal))
	}
}

// projectFormat is that of one of [ProjectFiles], anchored at folder.
func (f *finder) projectFormat(folder, name string) ruleFile {
	format := ruleFile{project: f.project, home: f.machine.home, slash: folder, relative: folder, withheld: narrowOnly, inProject: true}
	if name != ProjectFile {
		format.claude, format.kind, format.withheld = true, tables.ForTools, denyOnly
		// A folder above may be the home, and no project's mask takes the place of a row there.
		format.inProject = folder == f.project.canonical
	}
	if name == claudeSettings {
		format.unlessAt = f.machine.claudeFolders()
	}
	return format
}

// folders returns the root and each folder above it in either spelling, all canonical.
func (p project) folders() []string {
	all := []string{p.canonical}
	for folder := p.canonical; folder != "/"; {
		folder = filepath.Dir(folder)
		all = append(all, folder)
	}
	for folder := p.given; folder != "/" && p.given != p.canonical; {
		folder = filepath.Dir(folder)
		canonical, _ := filepath.EvalSymlinks(folder)
		all = append(all, cmp.Or(canonical, folder))
	}
	return distinct(all...)
}

// discover skips a file that is already a source: ~/.claude/settings.json is no project's file,
// though the home is above most projects. A file that a flag names keeps its project's anchors too.
func (f *finder) discover(path string, format ruleFile) {
	taken := func(s *source) bool { return s.place == path && (s.optional || format.slash == f.project.canonical) }
	if !slices.ContainsFunc(f.sources, taken) {
		f.sources = append(f.sources, discovered(path, format))
	}
}

func discovered(path string, format ruleFile) *source {
	return &source{store: &fileStore{path: path}, place: path, parse: format.parse, optional: true}
}

// discoverFolder makes a source of each file that is ever seen in a folder, so that each fails on its own.
func (f *finder) discoverFolder(folder string, format ruleFile) {
	seen := map[string]bool{}
	newFiles := func(names []byte) []*source {
		var found []*source
		for name := range strings.SplitSeq(string(names), "\x00") {
			if name != "" && !seen[name] {
				seen[name] = true
				found = append(found, discovered(filepath.Join(folder, name), format))
			}
		}
		return found
	}
	noRows := func(string, []byte) (content, error) { return content{}, nil }
	f.sources = append(f.sources, &source{
		store: folderStore(folder), place: folder, parse: noRows, optional: true, leadsTo: newFiles,
	})
}

func (f *finder) addNamed(c *Config) error {
	for _, given := range distinct(c.RuleFiles...) {
		path, err := filepath.Abs(host.From(c.Dir, given))
		if err != nil {
			return err
		}
		// The named file gives every row that the discovered one would.
		f.sources = slices.DeleteFunc(f.sources, func(s *source) bool { return s.place == path })
		f.sources = append(f.sources, &source{store: &fileStore{path: path}, place: path, parse: f.namedFormat(path).parse})
	}
	for _, given := range distinct(c.IgnoreFiles...) {
		path, err := filepath.Abs(host.From(c.Dir, given))
		if err != nil {
			return err
		}
		// Finding the anchor touches the disk, so it is a part of the read, which is bounded.
		parse := func(name string, data []byte) (content, error) {
			return ignoreFileAt(path, f.project).parse(name, data)
		}
		f.sources = append(f.sources, &source{store: &fileStore{path: path}, place: path, parse: parse})
	}
	for _, store := range c.Stores {
		f.sources = append(f.sources, &source{store: store, parse: ruleFile{project: f.project}.parse})
	}
	return nil
}

// namedFormat knows Claude Code's files by their names.
func (f *finder) namedFormat(path string) ruleFile {
	folder, name := filepath.Split(path)
	folder = filepath.Clean(folder)
	format := ruleFile{project: f.project, home: f.machine.home, savesRun: path == f.machine.userFile()}
	if name == "settings.json" && slices.Contains(f.machine.claudeFolders(), folder) {
		format.slash, format.userLevel = folder, true
	}
	format.claude = format.userLevel || name == "managed-settings.json" || name == claudePolicyCache ||
		filepath.Base(folder) == claudeFolder && slices.Contains(ProjectFiles(), filepath.Join(claudeFolder, name))
	return format
}
