package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/gitfiles"
)

// gitPrograms are the entries of a git folder through which git can be made to run a program.
var gitPrograms = []string{"hooks", "config", "config.worktree", "commondir", "modules", "worktrees"}

// addGitFolders adds a worktree's common git folder.
func (s *survey) addGitFolders() {
	own, ok := s.worktreeFolder(filepath.Join(s.project, ".git"))
	if !ok {
		return
	}
	const reason = "the common git folder of this worktree"
	common := filepath.Dir(filepath.Dir(own))
	s.addCanonical(common, writable, reason)
	if strings.Contains(common+"/", "/.git/") {
		return
	}
	s.addCanonical(own, writable, reason)
	for _, folder := range []string{common, own} {
		for _, name := range gitPrograms {
			s.addCanonical(filepath.Join(folder, name), sealed, "the git rows do not guard a bare repository")
		}
	}
}

// addCanonical adds the name itself, even if it is a link.
func (s *survey) addCanonical(path string, a *access, reason string) {
	l := lead{path: path, found: filepath.Dir(path), mode: os.ModeDir}
	if e := s.look(path); e.exists {
		l.found, l.mode = path, e.mode
	}
	s.add(place{lead: l, access: a, reason: reason, spelled: path})
}

// worktreeFolder returns COMMON/worktrees/NAME, if that and the project's .git file name each other.
// A command can write the .git file, so the other half must lie where no command could have forged it.
// For the same reason, COMMON is found by position and not by the commondir file.
func (s *survey) worktreeFolder(dotGit string) (string, bool) {
	own, ok := s.followPointer(dotGit, gitfiles.ParseGitFile)
	if !ok || s.isTainted(own) || filepath.Base(filepath.Dir(own)) != "worktrees" {
		return "", false
	}
	common := filepath.Dir(filepath.Dir(own))
	if !s.look(filepath.Join(common, "HEAD")).exists || holdsAny(common, s.homes) {
		return "", false
	}
	back, ok := s.followPointer(filepath.Join(own, "gitdir"), gitfiles.ParseCommonDir)
	return own, ok && back == dotGit
}

// followPointer returns the canonical form of the path that one of git's small files holds.
func (s *survey) followPointer(file string, parse func([]byte) (string, error)) (string, bool) {
	if e := s.look(file); !e.exists || !e.mode.IsRegular() {
		return "", false
	}
	opened, err := os.OpenFile(file, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, 2*gitfiles.MaxPointerSize))
	if err != nil {
		return "", false
	}
	path, err := parse(data)
	if err != nil {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Dir(file) + "/" + path
	}
	p, ok := s.find(path, wayOnly, "")
	return p.path, ok && p.exists()
}
