package denyfs

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/privatehome"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/tables"
)

// PrivateHome returns the folder in which [Run] keeps what the project's commands write in the home, and makes it if need be.
func PrivateHome(c Config) (string, error) {
	projectDir, err := c.projectFolder()
	if err != nil {
		return "", err
	}
	path := privatehome.Path(projectDir)
	return path, os.MkdirAll(path, 0o700)
}

// ResetHome empties the project's private home. It fails if a run is using it.
func ResetHome(c Config) error {
	projectDir, err := c.projectFolder()
	if err != nil {
		return err
	}
	err = privatehome.Reset(projectDir)
	if errors.Is(err, privatehome.ErrInUse) {
		return fmt.Errorf("the private home cannot be reset: %w; end that run first, which `denyfs status` names", err)
	}
	return err
}

// tellHiddenLogins says, before the command starts, if a row of the person's keeps the agent from its login.
func (r *run) tellHiddenLogins(ctx context.Context) {
	for _, file := range r.plan.Logins() {
		if found := r.judge.Check(ctx, file, tables.Read); found.Verdict == audit.Deny && found.Rule != "" {
			r.notice(noticeLogin, escape.Text(fmt.Sprintf("The rule `%s` (%s) hides `%s`, so the agent may find no login.", found.Rule, found.Source, file)))
		}
	}
}

func (c *Config) projectFolder() (string, error) {
	project, sources, err := c.findSavedProject(context.Background(), &Command{})
	if err != nil {
		return "", err
	}
	request := plan.Request{Env: c.Env, Project: project, Dir: project, ProjectNamed: c.Project != "", StateDir: sources.StateDir}
	var homes []string
	if home := host.Env(c.Env).Home(); home != "" {
		homes = append(homes, home)
	}
	return plan.ProjectFolder(request, homes)
}
