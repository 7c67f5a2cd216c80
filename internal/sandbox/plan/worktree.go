package plan

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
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
	if own, ok := s.followPointer(dotGit, gitfiles.ParseGitFile); ok {
		return own
	}
	return dotGit
}

// answers reports whether a path can be looked up in a second. What git names may lie on a disk that hangs, and the command may not need it.
func answers(path string) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = os.Stat(path)
	}()
	select {
	case <-done:
		return true
	case <-time.After(time.Second):
		return false
	}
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
		dotGit, ok := s.followPointer(filepath.Join(own, "gitdir"), gitfiles.ParseCommonDir)
		if back, points := s.followPointer(dotGit, gitfiles.ParseGitFile); !ok || !points || back != own || filepath.Base(dotGit) != ".git" {
			continue
		}
		if p, ok := s.findUnasked(dotGit, settings, "git would prune this worktree if it could not see that"); ok {
			s.add(p)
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
	path, err := parse(s.read(file, 2*gitfiles.MaxPointerSize))
	if err != nil {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Dir(file) + "/" + path
	}
	if !answers(path) {
		return "", false
	}
	p, ok := s.find(path, wayOnly, "")
	return p.path, ok && p.exists()
}

// read returns a regular file's bytes, up to one past limit, or nil.
func (s *survey) read(file string, limit int64) []byte {
	if e := s.look(file); !e.exists || !e.mode.IsRegular() {
		return nil
	}
	opened, err := os.OpenFile(file, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, limit+1))
	if err != nil {
		return nil
	}
	return data
}
