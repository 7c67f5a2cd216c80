package denyfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/briefing"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/environ"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/runreport"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
	"github.com/denyfs/denyfs/internal/sandbox/plan"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
)

// The names of a run's notices in the audit file.
const (
	noticeHome    = "sandbox.private_home"
	noticeLogin   = "sandbox.login_hidden"
	noticeLeftOut = "sandbox.place_left_out"
	noticeNesting = "sandbox.nesting_refused"
	noticeSigning = "sandbox.signing"
	noticeTmp     = "sandbox.tmp_kept_elsewhere"
)

// Command is a program to confine. A field with no comment is the flag of that name.
type Command struct {
	// Args are the program and its arguments.
	Args []string
	// A stream that is nil is the null device.
	Stdin, Stdout, Stderr *os.File

	Agent     string   `run:"agent"`
	Sockets   []string `run:"socket,path"`
	Devices   []string `run:"device,path"`
	UnsetEnv  []string `run:"unsetEnv"`
	KeepEnv   []string `run:"keepEnv"`
	NoNetwork bool     `run:"noNetwork"`
	Nested    bool     `run:"nested"`
	GPU       bool     `run:"gpu"`
	Signing   bool     `run:"signing"`

	// JobControl makes this process stand for the command: it passes signals on, shares the terminal, stops when
	// the command does, and ends with it on Ctrl-C. Only one run at a time may have it.
	JobControl bool
}

// Run runs a command that can reach only the view, and returns the status that a shell would give it.
// With an error, that is 126 if the command cannot be run, 127 if it is not found, and otherwise 125.
// If ctx ends first, the command and all that it started are killed.
func Run(ctx context.Context, c Config, command Command) (status int, err error) {
	if len(command.Args) == 0 {
		return confine.StatusFailed, errors.New("there is no command to run: set Command.Args")
	}
	ended, err := c.confine(ctx, command)
	if failure, ok := errors.AsType[*confine.Error](err); ok {
		return failure.Status, err
	}
	if err != nil {
		return confine.StatusFailed, err
	}
	return ended.Exit(), nil
}

// DryRun writes to w what [Run] would show the command, and runs nothing.
func DryRun(ctx context.Context, c Config, command Command, w io.Writer) error {
	request, sources, err := c.request(ctx, &command)
	if err != nil {
		return err
	}
	request.DryRun = true
	r, err := c.planRun(ctx, command, request, sources)
	if err != nil {
		return err
	}
	defer r.close()
	return r.report.PrintPlan(w)
}

// run is a command, from its plan to its end.
type run struct {
	*serving
	command Command
	project string
	plan    *plan.Plan
	report  *runreport.Report
	agent   *agents.Profile // nil if the command is none
	// briefing is what the model is told, and how.
	briefing *briefing.Briefing
	// variables says which of them the command does not get.
	variables environ.Filter
}

func (c *Config) confine(ctx context.Context, command Command) (ended confine.Ending, err error) {
	request, sources, err := c.request(ctx, &command)
	if err != nil {
		return ended, err
	}
	box := confine.Start(confine.Launch{
		NoNetwork: command.NoNetwork, Env: c.Env, Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr, JobControl: command.JobControl,
	})
	defer box.Close()
	r, err := c.planRun(ctx, command, request, sources)
	if err != nil {
		return ended, err
	}
	defer r.close()
	ended, err = r.serveSandbox(ctx, box)
	if ended.TriedNesting {
		r.notice(noticeNesting, confine.NestingNotice)
	}
	r.report.PrintNotices(c.Messages)
	r.report.PrintSummary(c.Messages, err == nil && ended.Status.Exited() && ended.Status.ExitStatus() != 0)
	r.report.PrintHeld(c.Messages)
	if failure, ok := errors.AsType[*confine.Error](err); ok && failure.Status == confine.StatusNotFound {
		err = r.report.ExplainMissing(err, c.Env, command.Args[0])
	}
	return ended, err
}

func (c *Config) planRun(ctx context.Context, command Command, request plan.Request, sources rulesrc.Config) (*run, error) {
	s, err := c.openServing(ctx, sources, c.Log)
	if err != nil {
		return nil, err
	}
	r := &run{serving: s, command: command, project: request.Project, agent: request.Agent}
	snapshot, err := s.rules.Current(ctx)
	if err == nil {
		err = r.filterEnvironment(ctx, &request, snapshot.Placement)
	}
	if err == nil {
		r.plan, err = plan.New(ctx, request, snapshot.Placement)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	for _, sentence := range r.plan.Notices {
		s.notice(noticeLeftOut, sentence)
	}
	if sentence := c.unusedIgnoreFiles(request.Agent, r.project, request.Dir); sentence != "" {
		s.notice(noticeIgnoreFile, sentence)
	}
	r.prepareBriefing(ctx, snapshot.Placement)
	r.report = &runreport.Report{
		Log: s.Log, Plan: r.plan, Names: runreport.NewNames(request.Dir, r.plan.Home()),
		Project: r.project, StateDir: s.stateDir, Session: s.rules.Session(), AuditFile: c.Audit,
		Signing: command.Signing, TryOut: rehearsal{c, sources, request}.tryOut,
	}
	if r.agent != nil {
		r.report.Agent = r.agent.Name
	}
	r.report.PrintNotices(c.Messages)
	return r, nil
}

// request completes c and command with what is saved, and returns what they ask for and where its rules come from.
func (c *Config) request(ctx context.Context, command *Command) (request plan.Request, sources rulesrc.Config, err error) {
	// A saved agent is for a command that does not show its own.
	if shown, _ := agents.Find("", command.Args); shown != nil && command.Agent == "" {
		command.Agent = shown.Name
	}
	project, sources, err := c.findSavedProject(ctx, command)
	if err != nil {
		return request, sources, err
	}
	request = plan.Request{
		Args: command.Args, Env: c.Env, Project: project, ProjectNamed: c.Project != "", StateDir: sources.StateDir, RuntimeDir: sources.RuntimeDir,
		NoNetwork: command.NoNetwork, Nested: command.Nested, GPU: command.GPU, Signing: command.Signing, EveryWriteJudged: c.ReadOnly || c.Hook != "",
	}
	if request.Agent, err = agents.Find(command.Agent, command.Args); err != nil {
		return request, sources, err
	}
	if c.Dir == "" {
		request.Dir, err = syscall.Getwd() // os.Getwd would answer with $PWD, which may hold links.
	} else {
		request.Dir, err = filepath.EvalSymlinks(c.Dir)
	}
	if err != nil {
		return request, sources, fmt.Errorf("the working directory cannot be used: %w", err)
	}
	for _, socket := range command.Sockets {
		if socket == "" {
			return request, sources, errors.New("--socket was given an empty path: start the socket's server, or drop the flag")
		}
		if !filepath.IsAbs(socket) {
			socket = filepath.Join(request.Dir, socket)
		}
		request.Sockets = append(request.Sockets, socket)
	}
	for _, device := range command.Devices {
		request.Devices = append(request.Devices, host.From(request.Dir, device))
	}
	return request, sources, nil
}

// serveSandbox serves the plan's view for as long as its command runs.
func (r *run) serveSandbox(ctx context.Context, box *confine.Sandbox) (ended confine.Ending, err error) {
	proc := func() string { return string(box.Processes()) }
	home, err := r.plan.OpenHome(ctx, func(sentence string) { r.notice(noticeHome, sentence) })
	if err != nil {
		return ended, err
	}
	defer home.Close()
	defer func() { r.report.Missed = home.Missed() }()
	view := judge.Options{SecretVariable: r.variables.LeavesOut, Source: "/", Project: r.project, Scope: r.plan.Scope, Home: home, Proc: proc}
	r.fitToAgent(&view)
	options, err := r.fsOptions(view)
	if err != nil {
		return ended, err
	}
	r.tellHiddenLogins(ctx)
	options.SoleOwner, options.Proc = true, proc
	releaseTmp, err := r.plan.TakeTmp(func(sentence string) { r.notice(noticeTmp, sentence) })
	if err != nil {
		return ended, err
	}
	defer releaseTmp()
	stopSigning, err := r.plan.StartSigning(ctx, func(sentence string) { r.notice(noticeSigning, sentence) })
	if err != nil {
		return ended, err
	}
	defer stopSigning()
	r.report.PrintNotices(r.config.Messages)
	device, err := box.Build(r.plan.Spec())
	if err != nil {
		box.Close()
		return ended, err
	}
	options.Replayer = box.Replayer
	if r.server, err = fs.Serve(device, options); err != nil {
		box.Close()
		return ended, err
	}
	defer r.server.Close()
	defer box.Close()
	r.serve(control.Status{Source: r.project}, nil)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go r.plan.Follow(ctx, r.rules, box.Filter, r.rescoped)
	return box.Run(ctx)
}

func (r *run) rescoped(err error) {
	r.server.DropCaches()
	if err != nil {
		r.notice(noticeLeftOut, "What allow rows name is left out: "+escape.Text(err.Error())+".")
	}
}
