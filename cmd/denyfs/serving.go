package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// serveFlags are the flags that mount and run share.
type serveFlags struct {
	ruleFlags
	audit, hook              string
	readOnly, sandbox, debug bool
}

func (f *serveFlags) register(cmd *cobra.Command) {
	f.ruleFlags.register(cmd)
	flags := cmd.Flags()
	flags.Func("audit", "append refusals to `FILE`, as JSON Lines (default: audit.jsonl in the state folder)", setOnce(&f.audit))
	flags.Func("hook", "have `PROGRAM`, a PreToolUse hook, screen each path that is about to be written", setOnce(&f.hook))
	flags.BoolVar(&f.readOnly, "read-only", false, "refuse every change")
	flags.BoolVar(&f.sandbox, "sandbox", false, "declare the workspace disposable: admit the asks whose harm stays inside it")
	flags.BoolVar(&f.debug, "debug", false, "log every request and every read of the rules")
}

// setOnce refuses a path that is empty or the second given: either would drop a hook in silence.
func setOnce(path *string) func(string) error {
	return func(value string) error {
		if value == "" || *path != "" {
			return errors.New("it takes one path, once")
		}
		*path = value
		return nil
	}
}

// config adds to the rule flags' sources the rows that guard the hook and the
// audit file, and makes those two paths absolute.
func (f *serveFlags) config(root string) (rulesrc.Config, error) {
	config, err := f.ruleFlags.config(root)
	if err != nil {
		return config, err
	}
	if f.hook != "" {
		if f.hook, err = exec.LookPath(f.hook); err == nil {
			f.hook, err = filepath.Abs(f.hook)
		}
		if err != nil {
			return config, fmt.Errorf("--hook: %w; give the path of one executable file, with no arguments", err)
		}
		config.Fixed = append(config.Fixed, rulesrc.HookProgram(f.hook))
	}
	if f.audit != "" {
		if f.audit, err = filepath.Abs(f.audit); err != nil {
			return config, fmt.Errorf("--audit: %w", err)
		}
		config.Fixed = append(config.Fixed, tables.Literal(tables.Deny, tables.Read, f.audit, "always on", "it is the audit file"))
	}
	return config, nil
}

// serving is all that stands behind one FUSE connection. Its steps are
// openServing, fsOptions, serve and, whatever came before, close.
type serving struct {
	*journal
	flags *serveFlags
	rules *rulesrc.Rules

	judge   *judge.Judge
	server  *fs.Server
	control *control.Server
}

// openServing reads the rules of config, which flags gave.
// The log goes to terminal or, if that is nil, to the state folder.
func openServing(ctx context.Context, flags *serveFlags, config rulesrc.Config, terminal io.Writer) (*serving, error) {
	stateDir, err := dirs.State()
	if err != nil {
		return nil, err
	}
	s := &serving{flags: flags}
	if s.journal, err = openJournal(stateDir, flags.audit, terminal, flags.debug); err != nil {
		return nil, err
	}
	config.Log, config.Notify = s.logger, func(n rulesrc.Notice) {
		s.Record(audit.Record{Notice: n.Name, Sentence: escape.Text(n.Sentence), Rows: n.Rows})
	}
	if s.rules, err = rulesrc.Open(ctx, config); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// fsOptions makes the judge, and returns the options of a filesystem that asks it.
// view gives the Source, and may give a Project, a Mountpoint and a Scope.
func (s *serving) fsOptions(view judge.Options) (options fs.Options, err error) {
	view.Rules, view.Report, view.Refusals = s.rules, s.Record, s.Refusals
	view.ReadOnly, view.Sandbox, view.Hook = s.flags.readOnly, s.flags.sandbox, s.flags.hook
	view.StateDir, view.Session = s.stateDir, s.rules.Session()
	if s.judge, err = judge.New(view); err != nil {
		return options, err
	}
	// The socket comes before the mount, so that whoever sees the mount can ask it.
	runtimeDir, err := dirs.Runtime()
	if err != nil {
		return options, err
	}
	if s.control, err = control.Listen(runtimeDir); err != nil {
		return options, err
	}
	return fs.Options{
		Source: view.Source, Project: view.Project, Judge: s.judge,
		ReadOnly: s.flags.readOnly, Log: s.logger, Debug: s.flags.debug,
		Notice: func(name, sentence string) { s.Record(audit.Record{Notice: name, Sentence: sentence}) },
	}, nil
}

// serve answers the other commands.
// about gives the Source and, if the mount can be seen, the Mountpoint and Device.
// unmount, which may be nil, is called for denyfs unmount.
func (s *serving) serve(server *fs.Server, about control.Status, unmount func()) {
	s.server = server
	about.PID, about.Session, about.Started, about.AuditFile = os.Getpid(), s.rules.Session(), time.Now(), s.auditPath
	s.control.Serve(control.Handlers{
		Status: func() control.Status { return s.status(about) },
		Check:  s.check,
		Stop:   unmount,
	})
}

func (s *serving) check(ctx context.Context, q control.Question) audit.Record {
	verdict := s.judge.Check(ctx, q.Path, faceOf(q.Write))
	// The kernel refuses these before they could reach the judge.
	if q.Write && s.flags.readOnly && verdict.Verdict != audit.Deny {
		return audit.Record{
			Time: verdict.Time, Verdict: audit.Deny, Face: verdict.Face, Op: verdict.Op, Path: verdict.Path, Source: "--read-only",
			Sentence: "The mount was started with --read-only.",
		}
	}
	return verdict
}

func (s *serving) status(status control.Status) control.Status {
	status.Refusals = s.Refused()
	if err := s.auditError.Load(); err != nil {
		status.AuditError = (*err).Error()
	}
	for _, source := range s.rules.Health() {
		status.RuleSources = append(status.RuleSources, control.RuleSource{
			Name: source.Name, State: string(source.State), Rows: source.Rows, Error: source.Error,
		})
	}
	return status
}

// close comes after the server's. The socket goes last, so that denyfs unmount returns to a complete audit file.
func (s *serving) close() {
	served := s.server != nil
	if s.judge != nil {
		closeJudge := s.judge.Abandon
		if served {
			closeJudge = s.judge.Close
		}
		if err := closeJudge(); err != nil {
			s.logger.Warn(err)
		}
	}
	s.journal.close(served)
	if s.control != nil {
		s.control.Close()
	}
}
