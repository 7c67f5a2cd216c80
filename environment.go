package denyfs

import (
	"cmp"
	"context"
	"slices"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/environ"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/tables"
)

const noticeVariables = "sandbox.variables_left_out"

// filterEnvironment takes the secrets out of a request's environment, before the sandbox's first process can have them.
func (r *run) filterEnvironment(ctx context.Context, request *plan.Request, placement *homeview.Placement) error {
	if err := cmp.Or(environ.CheckGlobs("--unset-env", r.command.UnsetEnv), environ.CheckGlobs("--keep-env", r.command.KeepEnv)); err != nil {
		return err
	}
	env := host.Env(environ.Without(request.Env, r.command.UnsetEnv))
	r.variables = environ.Filter{Keep: slices.Concat(r.command.KeepEnv, environ.NeededBy(request.Agent, env)), Unset: r.command.UnsetEnv}
	r.variables.Withheld = r.rules.SecretVariables()
	isHidden := func(path string) bool {
		spot := placement.Find(ctx, path)
		return !host.Holds(r.project, path) || spot.Unread() != "" || spot.Match(tables.Read, false).Deny != nil
	}
	for _, folder := range environ.Folders(r.project, request.Dir, env) {
		for path, names := range environ.EnvFiles(folder, isHidden) {
			// Few files have given the environment anything, and only those are worth a look at git's index.
			isSet := slices.ContainsFunc(names, func(name string) bool { return env.Get(name) != "" })
			if !isSet || !r.showsAsItself(ctx, path) {
				r.variables.Withheld = append(r.variables.Withheld, names...)
			}
		}
	}
	var leftOut []string
	if request.Env, leftOut = r.variables.Apply(request.Env); len(leftOut) > 0 {
		r.notice(noticeVariables, environ.Sentence(leftOut))
	}
	return nil
}

// showsAsItself reports whether the view will show a project's file in spite of its row, as it does a committed env file.
func (r *run) showsAsItself(ctx context.Context, path string) bool {
	if !host.Holds(r.project, path) {
		return false
	}
	// The wrapper keeps this judge from following the rules, which is the view's judge's job.
	j, err := judge.New(judge.Options{Source: r.project, Rules: struct{ judge.Rules }{r.rules}, Env: r.config.Env, CheckOnly: true, ReadOnly: true})
	if err != nil {
		return false
	}
	defer j.Close()
	return j.Check(ctx, path, tables.Read).Verdict == audit.Allow
}
