package judge

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/gitfiles"
	"github.com/denyfs/denyfs/tables"
)

// maxConfigs bounds the files that are read, since includes may form a loop.
const maxConfigs = 64

// FindGitPlaces is the [rulesrc.GitFinder] that goes with a Judge. It looks at the repository that holds root,
// and leaves out a file that git could not read either. It may hang if the disk does.
func FindGitPlaces(root, mountpoint string, global bool) []tables.GitPlace {
	s := gitSurvey{root: root, mountpoint: mountpoint, top: root}
	own := s.gitFolder()
	if home := os.Getenv("HOME"); global {
		s.readConfig("/etc/gitconfig")
		s.readConfig(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git/config"))
		s.readConfig(cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), home+"/.gitconfig"))
	}
	if own == "" {
		return s.places
	}
	common := cmp.Or(s.pointer(join(own, "commondir"), gitfiles.ParseCommonDir), own)
	if !strings.Contains(common+"/", "/.git/") {
		s.add(tables.GitFile, common)
	}
	s.addLinkedHooks(join(common, "hooks"))
	s.readConfig(join(common, "config"))
	s.readConfig(join(own, "config.worktree"))
	return s.places
}

type gitSurvey struct {
	root, mountpoint string
	top              string // of the work tree
	configs          []string
	places           []tables.GitPlace
}

func (s *gitSurvey) add(part tables.GitPart, path string) {
	if len(path) < unix.PathMax {
		s.places = append(s.places, tables.GitPlace{Part: part, Path: path})
	}
}

// find follows the links in a path. Its stat is nil if the path leads to nothing.
func (s *gitSurvey) find(path string) stop {
	r := route{source: s.root, mountpoint: s.mountpoint}
	if r.walk(path) != nil {
		return stop{}
	}
	return r.at
}

func (s *gitSurvey) read(path string, limit int64) []byte {
	at := s.find(path)
	if !at.stat.IsRegular() {
		return nil
	}
	text, _ := content(hostFile{at.path, at.stat}, at.stat, limit)
	return text
}

// pointer returns the folder that a .git or commondir file names, or "".
func (s *gitSurvey) pointer(file string, parse func([]byte) (string, error)) string {
	target, err := parse(s.read(file, gitfiles.MaxPointerSize))
	if err != nil {
		return ""
	}
	if folder, _ := split(file); !filepath.IsAbs(target) {
		target = join(folder, target)
	}
	if at := s.find(target); at.stat.IsDir() {
		return at.path
	}
	return ""
}

// gitFolder finds the work tree that holds the root, and returns its git folder or "".
func (s *gitSurvey) gitFolder() string {
	for top := s.root; top != "/"; top, _ = split(top) {
		if at := s.find(join(top, ".git")); at.stat != nil {
			if s.top = top; at.stat.IsDir() {
				return at.path
			}
			return s.pointer(join(top, ".git"), gitfiles.ParseGitFile)
		}
	}
	return ""
}

// readConfig takes every value and every include, whichever git would let win, since the agent can change
// what a condition tests and can remove a later setting.
func (s *gitSurvey) readConfig(file string) {
	if !filepath.IsAbs(file) || len(s.configs) == maxConfigs || slices.Contains(s.configs, file) {
		return
	}
	s.configs = append(s.configs, file)
	settings, _ := gitfiles.ParseConfig(s.read(file, gitfiles.MaxConfigSize))
	for _, setting := range settings {
		switch key := setting.Key; {
		case setting.Value == "", setting.Value == os.DevNull:
		case key == "core.hookspath":
			s.addHooks(configPath(s.top, setting.Value))
		case key == "include.path", strings.HasPrefix(key, "includeif.") && strings.HasSuffix(key, ".path"):
			included := configPath(filepath.Dir(file), setting.Value)
			s.add(tables.GitConfig, included)
			s.readConfig(included)
		}
	}
}

func configPath(base, value string) string {
	if home := os.Getenv("HOME"); strings.HasPrefix(value, "~/") && filepath.IsAbs(home) {
		return filepath.Join(home, value[1:])
	}
	if filepath.IsAbs(value) {
		base = "/"
	}
	return filepath.Join(base, value)
}

func (s *gitSurvey) addHooks(folder string) {
	// husky rewrites its "_" folder at every npm install, with stubs that run the hooks in the folder above.
	if above, name := split(folder); name == "_" {
		folder = above
	}
	s.add(tables.GitHooks, folder)
	s.addLinkedHooks(folder)
}

// addLinkedHooks names each hook that is a link, so that its row is also placed where that leads.
func (s *gitSurvey) addLinkedHooks(folder string) {
	at := s.find(folder)
	if !at.stat.IsDir() {
		return
	}
	dir, err := openFolder(unix.AT_FDCWD, at.path)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink && tables.IsHookName(entry.Name()) {
			s.add(tables.GitHook, join(folder, entry.Name()))
		}
	}
}
