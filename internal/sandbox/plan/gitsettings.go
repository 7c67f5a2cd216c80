package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
)

// gitFileKeys name what git reads for every commit. Without those it would commit other files, under another name.
var gitFileKeys = []string{
	"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
	"gpg.ssh.allowedsignersfile", "http.sslcainfo",
}

// addGitSettings adds what the user's own git configuration names in a home. One that a command could have written names nothing.
func (s *survey) addGitSettings() {
	var silent []string
	read := func(path string) []byte {
		if !answers(path) {
			silent = append(silent, path)
		} else if p, ok := s.find(path, wayOnly, ""); ok && !s.couldBeMade(p.path) {
			text, _ := host.Machine.ReadFile(p.path, gitfiles.MaxConfigSize)
			return text
		}
		return nil
	}
	gitDirs := []string{s.ownGitFolder()}
	if home, ok := s.find(s.home(), wayOnly, ""); ok && host.Holds(home.path, gitDirs[0]) {
		gitDirs = append(gitDirs, filepath.Join(s.home(), gitDirs[0][len(home.path):]))
	}
	for _, setting := range gitfiles.ReadConfigs(gitfiles.UserConfigs(s.env.Get), s.home(), read, gitDirs...) {
		signs := setting.Key == "user.signingkey"
		if signs { // Given a private key's path, ssh-keygen finds the public one beside it, and signs through the agent.
			setting.Value = strings.TrimSuffix(setting.Value, ".pub") + ".pub"
		}
		if !signs && !setting.Includes() && !slices.Contains(gitFileKeys, setting.Key) || slices.Contains(silent, setting.Value) {
			continue
		}
		if p, ok := s.findUnasked(setting.Path("", s.home()), settings, "git's configuration names it"); ok && host.AnyHolds(s.homes, p.path) && (!signs || p.exists()) {
			s.add(p)
		}
	}
}
