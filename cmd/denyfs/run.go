package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/judge"
)

// The names of run's notices in the audit file.
const (
	noticeLeftOut = "sandbox.place_left_out"
	noticeNesting = "sandbox.nesting_refused"
	noticeTmp     = "sandbox.tmp_kept_elsewhere"
)

type runFlags struct {
	serveFlags
	workspace                 string
	sockets, unsetEnv         []string
	noNetwork, nested, dryRun bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- CMD [ARG...]",
		Short: "Run a command that can reach only the filtered view",
		Long: `Run CMD in this project, at the same path and as the same user, with no way to what
the rules deny. Besides the project it sees the system folders, and the toolchains,
caches and settings in your home; --dry-run lists them. It needs no root.

The exit status is CMD's own, 125 if denyfs fails, 126 if CMD cannot be run,
and 127 if it is not found.`,
		Example: `  denyfs run -- claude
  denyfs run --no-network --deny 'Read(dumps/**)' -- npm test
  denyfs run --socket "$SSH_AUTH_SOCK" --unset-env 'AWS_*' -- git push`,
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := f.run(cmd, args)
			if status == 0 && err == nil {
				return nil
			}
			return exitError{status, err}
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{confine.StatusFailed, usageError(cmd, err)}
	})
	f.register(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&f.workspace, "workspace", "", "take `DIR` as the project root (default: the git work tree, or the working directory)")
	flags.StringArrayVar(&f.sockets, "socket", nil, "let CMD reach the Unix socket at `PATH`, such as ssh-agent's")
	flags.StringArrayVar(&f.unsetEnv, "unset-env", nil, "keep from CMD the variables whose names match `GLOB`")
	flags.BoolVar(&f.noNetwork, "no-network", false, "give CMD a loopback interface of its own, and no other")
	flags.BoolVar(&f.nested, "nested", false, "let CMD mount in a sandbox of its own, as bubblewrap does")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print what CMD would see, and run nothing")
	return cmd
}

// run returns the exit status, with the error to print if the command did not run.
func (f *runFlags) run(cmd *cobra.Command, args []string) (int, error) {
	if len(args) == 0 && !f.dryRun {
		return confine.StatusFailed, usageError(cmd, errors.New("CMD is missing"))
	}
	request, err := f.request(args)
	if err != nil {
		return confine.StatusFailed, err
	}
	ended, err := f.confine(cmd, request)
	if failure, ok := errors.AsType[*confine.Error](err); ok {
		return failure.Status, err
	} else if err != nil {
		return confine.StatusFailed, err
	}
	return ended.Exit(), nil
}

func (f *runFlags) request(args []string) (request plan.Request, err error) {
	request = plan.Request{Args: args, ProjectNamed: f.workspace != "", NoNetwork: f.noNetwork, Nested: f.nested, DryRun: f.dryRun}
	if request.Project, err = projectRoot(f.workspace); err != nil {
		return request, err
	}
	// os.Getwd would answer with $PWD, which may hold links.
	if request.Dir, err = syscall.Getwd(); err != nil {
		return request, fmt.Errorf("the working directory cannot be used: %w", err)
	}
	for _, socket := range f.sockets {
		if socket == "" {
			return request, errors.New("--socket was given an empty path: start the socket's server, or drop the flag")
		}
		if !filepath.IsAbs(socket) {
			socket = filepath.Join(request.Dir, socket)
		}
		request.Sockets = append(request.Sockets, socket)
	}
	if request.RuntimeDir, err = dirs.RuntimePath(); err != nil {
		return request, err
	}
	request.Env, err = withoutVariables(os.Environ(), f.unsetEnv)
	return request, err
}

func withoutVariables(env, globs []string) ([]string, error) {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("--unset-env %q: %w; give a name, or a glob such as 'AWS_*'", glob, err)
		}
		env = slices.DeleteFunc(env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			matches, _ := path.Match(glob, name)
			return matches
		})
	}
	return env, nil
}

func (f *runFlags) confine(cmd *cobra.Command, request plan.Request) (ended confine.Ending, err error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	config, err := f.config(asSpelled(f.workspace, request.Project))
	if err != nil {
		return ended, err
	}
	s, err := openServing(ctx, &f.serveFlags, config, nil)
	if err != nil {
		return ended, err
	}
	defer s.close()
	shown, placement, err := s.planRun(ctx, request)
	if err != nil {
		return ended, err
	}
	for _, notice := range shown.Notices {
		s.Record(audit.Record{Notice: noticeLeftOut, Sentence: notice})
	}
	told := printNotices(stderr, s.Notices())
	names := newShortNames(request.Dir, placement.Homes())
	if f.dryRun {
		return ended, printPlan(cmd.OutOrStdout(), shown, names)
	}
	ended, err = s.runSandbox(ctx, shown, request.Project)
	if ended.TriedNesting {
		s.Record(audit.Record{Notice: noticeNesting, Sentence: confine.NestingNotice})
	}
	printNotices(stderr, s.Notices()[told:])
	summary := runSummary{serving: s, plan: shown, names: names}
	summary.print(stderr)
	if failure, ok := errors.AsType[*confine.Error](err); ok && failure.Status == confine.StatusNotFound {
		err = summary.explainMissing(err, request.Args[0])
	}
	return ended, err
}

func (s *serving) planRun(ctx context.Context, request plan.Request) (*plan.Plan, *homeview.Placement, error) {
	snapshot, err := s.rules.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	request.StateDir = s.stateDir
	shown, err := plan.New(ctx, request, snapshot.Placement)
	return shown, snapshot.Placement, err
}

// runSandbox serves the plan's view for as long as its command runs.
func (s *serving) runSandbox(ctx context.Context, shown *plan.Plan, project string) (ended confine.Ending, err error) {
	var box *confine.Sandbox
	options, err := s.fsOptions(judge.Options{
		Source: "/", Project: project, Scope: shown.Scope,
		Proc: func() string { return string(box.Processes()) },
	})
	if err != nil {
		return ended, err
	}
	options.SoleOwner = true
	releaseTmp, err := shown.TakeTmp(func(sentence string) { s.Record(audit.Record{Notice: noticeTmp, Sentence: sentence}) })
	if err != nil {
		return ended, err
	}
	defer releaseTmp()
	spec := shown.Spec()
	spec.Stdin, spec.Stdout, spec.Stderr, spec.JobControl = os.Stdin, os.Stdout, os.Stderr, true
	box, device, err := confine.Start(spec)
	if err != nil {
		return ended, err
	}
	server, err := fs.Serve(device, options)
	if err != nil {
		box.Close()
		return ended, err
	}
	defer server.Close()
	defer box.Close()
	changed := make(chan struct{}, 1)
	s.rules.OnChange(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	s.serve(server, control.Status{Source: project}, nil)
	rescoped := func(err error) {
		server.DropCaches()
		if err != nil {
			s.Record(audit.Record{Notice: noticeLeftOut, Sentence: "What allow rows name is left out: " + escape.Text(err.Error()) + "."})
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go shown.Follow(ctx, plan.Live{Rules: s.rules, Changed: changed, Rescoped: rescoped, Filter: box.Filter})
	return box.Run(ctx)
}
