package denyfs

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/runreport"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// tryOutFor bounds the trying out of one hint, which may have to search for hard links.
const tryOutFor = 5 * time.Second

// AuditFiles returns the project's root, and the files that may have its records: c.Audit or, if that is empty,
// the one in the state folder and any that a "run" object names. They need not exist.
func AuditFiles(ctx context.Context, c Config) (root string, files []string, err error) {
	root, sources, err := c.findProject()
	if err != nil || c.Audit != "" {
		return root, []string{c.Audit}, err
	}
	files = []string{filepath.Join(sources.StateDir, defaultAuditName)}
	// A rule file that cannot be read stops every run, and must not keep a person from the log as well.
	if saved, _, err := c.findSavedProject(ctx, &Command{}); err == nil {
		root = saved
		if c.Audit != "" {
			files = slices.Compact(append(files, c.Audit))
		}
	}
	return root, files, nil
}

// RunCaveats returns a function that says how [Run] would fall short for a canonical path which no row denies, as by not showing it at all.
// That gives "" if the command could use the path. Nothing is changed on the disk.
func RunCaveats(ctx context.Context, c Config, command Command) (func(path string, face tables.Face) string, error) {
	request, sources, err := c.request(ctx, &command)
	if err != nil {
		return nil, err
	}
	r := rehearsal{&c, sources, request}
	_, planned, err := r.plan(ctx, runreport.Flags{})
	if err != nil {
		return nil, err
	}
	report := runreport.Report{Plan: planned, Names: runreport.NewNames(request.Dir, planned.Home()), Project: request.Project, TryOut: r.tryOut}
	return report.Caveat, nil
}

// A rehearsal plans a run with further flags, and runs nothing.
type rehearsal struct {
	config  *Config
	sources rulesrc.Config
	request plan.Request
}

func (r rehearsal) plan(ctx context.Context, flags runreport.Flags) (*rulesrc.Rules, *plan.Plan, error) {
	r.sources.Allow = slices.Concat(r.sources.Allow, flags.Allow)
	r.sources.Mask = slices.Concat(r.sources.Mask, flags.Mask)
	r.sources.NoBuiltin = slices.Concat(r.sources.NoBuiltin, flags.NoBuiltin)
	r.request.DryRun = true
	rules, err := rulesrc.Open(ctx, r.sources)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := rules.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	planned, err := plan.New(ctx, r.request, snapshot.Placement)
	return rules, planned, err
}

// tryOut reports whether such a run could open each of paths, or would at most have to ask.
func (r rehearsal) tryOut(flags runreport.Flags, face tables.Face, paths []string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), tryOutFor) // The command's own may have ended.
	defer cancel()
	rules, planned, err := r.plan(ctx, flags)
	if err != nil {
		return false
	}
	config := *r.config
	config.Hook = "" // Nothing is about to be written.
	checker, err := config.newJudge(judge.Options{Source: "/", Project: r.request.Project, Scope: planned.Scope, CheckOnly: true}, rules)
	if err != nil {
		return false
	}
	defer checker.Close()
	return !slices.ContainsFunc(paths, func(path string) bool {
		verdict := checker.Check(ctx, path, face).Verdict
		return verdict.Refuses() && verdict != audit.Ask
	})
}
