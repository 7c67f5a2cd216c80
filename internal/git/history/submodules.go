package history

import (
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
)

// superOf returns the git folder that has another as a submodule's, and the submodule's name. Both are empty if there is none.
func (g *Guard) superOf(gitDir string) (super, name string) {
	const modules = "/modules/"
	for end := strings.LastIndex(gitDir, modules); end > 0; end = strings.LastIndex(gitDir[:end], modules) {
		super = gitDir[:end]
		if g.hasHead(super) || path.Base(super) == ".git" {
			return super, gitDir[end+len(modules):]
		}
	}
	return "", ""
}

// standsAlone reports whether a git folder's place says nothing of its work tree.
func (g *Guard) standsAlone(gitDir string) bool {
	super, _ := g.superOf(gitDir)
	return gitDir != "" && path.Base(gitDir) != ".git" && super == ""
}

// submoduleTops returns where a submodule would be checked out. Its own configuration does not say after `git submodule deinit`.
func (g *Guard) submoduleTops(gitDir string) (tops []string) {
	super, name := g.superOf(gitDir)
	if super == "" {
		return nil
	}
	around := g.topsOf(super)
	if dotGit, err := g.config.Finder.NamedDotGit(super); err == nil {
		around = append(around, path.Dir(g.followed(dotGit)))
	}
	for _, top := range around {
		tops = append(tops, path.Join(top, name)) // The name is the path that it first had.
		for _, setting := range g.settingsIn(host.Join(top, ".gitmodules")) {
			if setting.Key == "submodule."+name+".path" {
				tops = append(tops, path.Join(top, setting.Value))
			}
		}
	}
	return tops
}
