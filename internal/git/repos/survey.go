package repos

import (
	"cmp"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Places returns those from which git takes hooks and configuration for the repository that holds a source.
// It leaves out a file that git could not read either, and hangs if the disk does.
func Places(source *host.Source, env host.Env, global bool) []tables.GitPlace {
	s := survey{source: source, top: source.Path, env: env}
	own := s.gitFolder()
	common, settings := s.settings(own, global)
	if common != "" && !gitfiles.InDotGit(common) {
		s.add(tables.GitFile, common)
	}
	// Every value counts, whichever git would let win: the agent can remove a later setting, or change what a condition tests.
	for _, setting := range settings {
		switch {
		case setting.Value == "", setting.Value == "/dev/null":
		case setting.Key == "core.hookspath":
			s.addHooks(setting.Path(s.top, s.env.Get("HOME")))
		case setting.Includes():
			s.add(tables.GitConfig, setting.Value)
		}
	}
	if common != "" {
		s.addLinkedHooks(host.Join(common, "hooks"))
	}
	return s.places
}

type survey struct {
	source *host.Source
	top    string // of the work tree
	env    host.Env
	places []tables.GitPlace
}

func (s *survey) add(part tables.GitPart, path string) {
	if len(path) < unix.PathMax {
		s.places = append(s.places, tables.GitPlace{Part: part, Path: path})
	}
}

// find follows the links in a path. Its Stat is nil if the path leads to nothing.
func (s *survey) find(path string) host.Stop {
	r, err := s.source.Trace(host.Route{At: host.Stop{Path: "/"}}, path)
	if err != nil {
		return host.Stop{}
	}
	return r.At
}

func (s *survey) read(path string, limit int64) ([]byte, error) {
	at := s.find(path)
	return host.Content(s.source.Subject(at.Path, at.Stat), limit)
}

// pointer returns the folder that a .git or commondir file names, or "".
func (s *survey) pointer(file string) string {
	target, err := Target(file, s.read)
	if err != nil {
		return ""
	}
	if at := s.find(target); at.Stat.IsDir() {
		return at.Path
	}
	return ""
}

// gitFolder finds the work tree that holds the root, and returns its git folder or "".
func (s *survey) gitFolder() string {
	for top := s.source.Path; top != "/"; top, _ = host.Split(top) {
		if at := s.find(host.Join(top, ".git")); at.Stat != nil {
			s.top = top
			if at.Stat.IsDir() {
				return at.Path
			}
			return s.pointer(host.Join(top, ".git"))
		}
	}
	return ""
}

// settings returns the common folder of a git folder, which may be "", and the settings that hold there.
func (s *survey) settings(own string, global bool) (common string, _ []gitfiles.Setting) {
	var files []string
	if global {
		files = gitfiles.UserConfigs(s.env.Get)
	}
	if own != "" {
		common = cmp.Or(s.pointer(host.Join(own, "commondir")), own)
		files = append(files, host.Join(common, "config"), host.Join(own, "config.worktree"))
	}
	return common, gitfiles.ReadConfigs(files, s.env.Get("HOME"), func(path string) []byte {
		text, _ := s.read(path, gitfiles.MaxConfigSize)
		return text
	})
}

func (s *survey) addHooks(folder string) {
	// husky rewrites its "_" folder from node_modules at every npm install, which must not fail.
	if _, name := host.Split(folder); name == "_" {
		return
	}
	s.add(tables.GitHooks, folder)
	s.addLinkedHooks(folder)
}

// addLinkedHooks names each hook that is a link, so that its row is also placed where that leads.
func (s *survey) addLinkedHooks(folder string) {
	at := s.find(folder)
	if !at.Stat.IsDir() {
		return
	}
	entries, _ := s.source.List(at.Path, -1)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink && gitnames.IsHookName(entry.Name()) {
			s.add(tables.GitHook, host.Join(folder, entry.Name()))
		}
	}
}
