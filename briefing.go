package denyfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/briefing"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/privatehome"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/tables"
)

const (
	noticeBriefing = "sandbox.briefing_left_out"
	// maxSettings bounds a file of an agent's settings that the briefing adds to.
	maxSettings = 1 << 20
)

// prepareBriefing works out what the model is to be told, and how.
func (r *run) prepareBriefing(ctx context.Context, placement *homeview.Placement) {
	spec, home := r.plan.Spec(), r.plan.Home()
	news := &briefing.News{Log: r.Log, Project: r.project, Home: home}
	r.briefing = briefing.New(briefing.Command{
		Agent: r.agent, Args: spec.Args, Env: spec.Env, Dir: spec.Dir, Project: r.project, Home: home, News: news.Take,
		Read: func(path string) ([]byte, error) { return r.readShown(ctx, placement, path) },
	})
	r.plan.SetCommand(r.briefing.Args, r.briefing.Env)
	for _, sentence := range r.briefing.Notices {
		r.notice(noticeBriefing, sentence)
	}
}

// readShown reads a file of the host's that the command could read too.
func (r *run) readShown(ctx context.Context, placement *homeview.Placement, path string) ([]byte, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	target, err := host.Canonical(path)
	if err != nil {
		return nil, err
	}
	if !r.plan.Scope(target).Shown || placement.Find(ctx, target).Match(tables.Read, false).Deny != nil {
		return nil, errors.New("it is not in the view")
	}
	return host.Machine.ReadFile(target, maxSettings)
}

// fitToAgent gives a view the briefing's files, and what the agent's login and own sandbox need.
func (r *run) fitToAgent(view *judge.Options) {
	if r.agent == nil {
		return
	}
	view.Added, view.MountPoints, view.LoginPrograms = r.briefing.Files, r.agent.MountPoints.All(), r.agent.LoginPrograms
	if err := r.makeBriefingFolder(view.Home); err != nil {
		r.notice(noticeBriefing, escape.Text(r.agent.Title+" may not be told of denyfs: "+err.Error()+"."))
	}
}

// makeBriefingFolder makes, in the private home, the agent's folder to which files are added.
// The one above it holds the login, so the agent's first start would make that on the host.
func (r *run) makeBriefingFolder(home *privatehome.Store) error {
	folder := r.briefing.Within
	if folder == "" || home == nil || r.plan.Scope(folder).Backing == tables.InSource {
		return nil
	}
	if above := filepath.Dir(folder); r.plan.Scope(above).Writable {
		if err := host.Machine.MakeWay(above); err != nil {
			return err
		}
	}
	return home.MakeFolder(folder)
}
