package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/privatehome"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/tables"
)

// ProjectFolder makes the folder in which a request's project keeps its private home, and returns it.
func ProjectFolder(request Request, homes []string) (string, error) {
	s, err := surveyListed(request, homes)
	if err != nil {
		return "", err
	}
	return dirs.Project(request.StateDir, s.main)
}

// OpenHome opens the project's private home, which Spec needs. Close it once the sandbox is closed.
// tell is given what the person should know, with names escaped.
func (p *Plan) OpenHome(ctx context.Context, tell func(sentence string)) (home *privatehome.Store, err error) {
	p.folder, err = dirs.Project(p.request.StateDir, p.listed.main)
	if err == nil {
		home, err = privatehome.Open(p.folder, p.listed.ownHome, tell)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the project's private home: %w; make room in the state folder, or set XDG_STATE_HOME", err)
	}
	p.mounts = append(p.mounts, confine.Mount{Kind: confine.MountKept, Path: privatehome.DatabasesMount, From: home.Databases()})
	p.restoreWays(home)
	p.mountBuildCaches(ctx, home)
	if agent := p.request.Agent; agent != nil && agent.StateFile != nil {
		p.listed.followStateFile(agent, home)
	}
	return home, nil
}

// restoreWays makes the host's folders that lead to something shared, where the private home has files that only they can show.
func (p *Plan) restoreWays(home *privatehome.Store) {
	for _, at := range p.listed.places {
		for missing := filepath.Dir(at.path); at.access.writable && len(missing) > len(at.found); missing = filepath.Dir(missing) {
			if p.Scope(missing).Backing == tables.Private && home.Has(missing) {
				_ = host.Machine.MakeWay(missing) // A command that needs it tries again, and is told.
			}
		}
	}
}

func (s *survey) followStateFile(agent *agents.Profile, home *privatehome.Store) {
	paths := s.expand(s.moved(agent, agent.StateFile.Name))
	if len(paths) == 0 {
		return
	}
	folder, inFolder := s.find(filepath.Dir(paths[0]), wayOnly, "")
	if onHost, trusted := s.find(paths[0], wayOnly, ""); inFolder && trusted {
		home.Follow(privatehome.StateFile{
			StateFile: agent.StateFile, Path: filepath.Join(folder.path, filepath.Base(paths[0])), OnHost: onHost.path,
			Folders: slices.Compact([]string{s.project, s.main}),
		})
	}
}

// Logins returns the files that hold the running agent's login or key.
func (p *Plan) Logins() (files []string) {
	for _, at := range p.listed.places {
		if at.access.login && at.stat.IsRegular() {
			files = append(files, at.path)
		}
	}
	return files
}

// IsKeptApart reports whether a path is in the state of the running agent or of denyfs, which no one should be advised to show.
func (p *Plan) IsKeptApart(path string) bool {
	return host.AnyHolds(p.listed.paths(state), path) || host.HoldsAny(path, p.listed.partsOf(p.request.StateDir))
}
