package judge

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// FindGitPlaces is the [rulesrc.GitFinder] that goes with a Judge. It looks at the repository that holds root,
// and leaves out a file that git could not read either. It may hang if the disk does.
func FindGitPlaces(root, mountpoint string, env []string, global bool) []tables.GitPlace {
	s := gitSurvey{root: root, mountpoint: mountpoint, top: root, env: env}
	own := s.gitFolder()
	common, settings := s.settings(own, global)
	if common != "" && !gitfiles.InDotGit(common) {
		s.add(tables.GitFile, common)
	}
	// Every value counts, whichever git would let win: the agent can remove a later setting, or change what a condition tests.
	for _, setting := range settings {
		switch {
		case setting.Value == "", setting.Value == os.DevNull:
		case setting.Key == "core.hookspath":
			s.addHooks(setting.Path(s.top, s.env.Get("HOME")))
		case setting.Includes():
			s.add(tables.GitConfig, setting.Value)
		}
	}
	if common != "" {
		s.addLinkedHooks(join(common, "hooks"))
	}
	return s.places
}

type gitSurvey struct {
	root, mountpoint string
	top              string // of the work tree
	env              host.Env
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

// settings returns the common folder of a git folder, which may be "", and the settings that hold there.
func (s *gitSurvey) settings(own string, global bool) (common string, _ []gitfiles.Setting) {
	var files []string
	if global {
		files = gitfiles.UserConfigs(s.env.Get)
	}
	if own != "" {
		common = cmp.Or(s.pointer(join(own, "commondir"), gitfiles.ParseCommonDir), own)
		files = append(files, join(common, "config"), join(own, "config.worktree"))
	}
	return common, gitfiles.ReadConfigs(files, s.env.Get("HOME"), func(path string) []byte { return s.read(path, gitfiles.MaxConfigSize) })
}

func (s *gitSurvey) addHooks(folder string) {
	// husky rewrites its "_" folder from node_modules at every npm install, which must not fail.
	if _, name := split(folder); name == "_" {
		return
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
