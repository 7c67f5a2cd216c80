package plan

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/git/repos"
	"github.com/denyfs/denyfs/internal/host"
)

// gitPrograms are the entries of a git folder through which git can be made to run a program.
var gitPrograms = []string{"hooks", "config", "config.worktree", "commondir", "modules", "worktrees"}

// addGitFolders adds a worktree's common git folder, and notes its main work tree.
func (s *survey) addGitFolders() {
	own, ok := s.worktreeFolder(filepath.Join(s.project, ".git"))
	if !ok {
		return
	}
	const reason = "the common git folder of this worktree"
	common := filepath.Dir(filepath.Dir(own))
	s.main = strings.TrimSuffix(common, "/.git")
	s.addCanonical(common, writable, reason)
	if gitfiles.InDotGit(common) {
		return
	}
	s.addCanonical(own, writable, reason)
	for _, folder := range []string{common, own} {
		for _, name := range gitPrograms {
			s.addCanonical(filepath.Join(folder, name), sealed, "the git rows do not guard a bare repository")
		}
	}
}

// ownGitFolder returns the project's git folder, or where that would be.
func (s *survey) ownGitFolder() string {
	dotGit := filepath.Join(s.project, ".git")
	if own, ok := s.followPointer(dotGit); ok {
		return own
	}
	return dotGit
}

// answers reports whether a path can be looked up in a second. What git names may lie on a disk that hangs, and the command may not need it.
func answers(path string) bool {
	_, err := host.Start(func() (os.FileInfo, error) { return os.Stat(path) }).Wait(context.Background(), time.Second)
	return !errors.Is(err, host.ErrSlow)
}

// addOtherWorktrees shows the .git file of each of the repository's work trees.
// git takes one without it for deleted, and git gc then removes its HEAD, index and reflog.
func (s *survey) addOtherWorktrees() {
	common := s.ownGitFolder()
	if filepath.Base(filepath.Dir(common)) == "worktrees" {
		common = filepath.Dir(filepath.Dir(common))
	}
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees")) // Most repositories have none.
	for _, entry := range entries {
		own := filepath.Join(common, "worktrees", entry.Name())
		// A command can write gitdir, so the file that it names must point back.
		dotGit, ok := s.followPointer(filepath.Join(own, "gitdir"))
		if !ok || filepath.Base(dotGit) != ".git" {
			continue
		}
		if back, ok := s.followPointer(dotGit); !ok || back != own {
			continue
		}
		if p, ok := s.findUnasked(dotGit, settings, "git would prune this worktree if it could not see that"); ok {
			s.add(p)
		}
	}
}

// worktreeFolder returns COMMON/worktrees/NAME, if that and the project's .git file name each other.
// A command can write the .git file, so the other half must lie where no command could have forged it.
// For the same reason, COMMON is found by position and not by the commondir file.
func (s *survey) worktreeFolder(dotGit string) (string, bool) {
	own, ok := s.followPointer(dotGit)
	if !ok || s.isTainted(own) || filepath.Base(filepath.Dir(own)) != "worktrees" {
		return "", false
	}
	common := filepath.Dir(filepath.Dir(own))
	if !s.exists(filepath.Join(common, "HEAD")) || host.HoldsAny(common, s.homes) {
		return "", false
	}
	back, ok := s.followPointer(filepath.Join(own, "gitdir"))
	return own, ok && back == dotGit
}

// followPointer returns the canonical form of the path that one of git's small files holds.
func (s *survey) followPointer(file string) (string, bool) {
	path, err := repos.Target(file, host.Machine.ReadFile)
	if err != nil || !answers(path) {
		return "", false
	}
	p, ok := s.find(path, wayOnly, "")
	return p.path, ok && p.exists()
}
