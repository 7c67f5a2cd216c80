package denyfs

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/denyfs/denyfs/fs"
	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/internal/dirs"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/judge"
	"github.com/denyfs/denyfs/rulesrc"
)

// serving is all that stands behind one FUSE connection. Its steps are
// openServing, fsOptions, serve and, whatever came before, close.
type serving struct {
	*journal
	config     *Config
	rules      *rulesrc.Rules
	runtimeDir string

	judge   *judge.Judge
	server  *fs.Server
	control *control.Server
}

// openServing reads the rules. The log goes to terminal or, if that is nil, to the state folder.
func (c *Config) openServing(ctx context.Context, sources rulesrc.Config, terminal io.Writer) (*serving, error) {
	stateDir, err := dirs.State(c.Env)
	if err != nil {
		return nil, err
	}
	project, _ := host.Canonical(sources.Root) // Opening the rules says what is wrong with it.
	s := &serving{config: c}
	if s.journal, err = c.openJournal(project, stateDir, terminal); err != nil {
		return nil, err
	}
	sources.KeepWorktrees = true
	sources.Log, sources.Notify = s.logger, func(n rulesrc.Notice) {
		s.Record(audit.Record{Notice: n.Name, Sentence: escape.Text(n.Sentence), Rows: n.Rows})
	}
	if s.rules, err = rulesrc.Open(ctx, sources); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// fsOptions makes the judge, and returns the options of a filesystem that asks it.
// view gives the Source, and may give a Project, a Mountpoint and a Scope.
func (s *serving) fsOptions(view judge.Options) (options fs.Options, err error) {
	view.Report, view.Refusals, view.Unlisted = s.Record, s.Refusals, s.RecordUnlisted
	view.Progress = func(sentence string) { s.logger.Warn(sentence) }
	if view.Scope != nil && s.config.Messages != nil { // A run's log is not on the terminal.
		view.Progress = func(sentence string) { console.Warn(s.config.Messages, sentence) }
	}
	if s.judge, err = s.config.newJudge(view, s.rules); err != nil {
		return options, err
	}
	// The socket comes before the mount, so that whoever sees the mount can ask it.
	if s.runtimeDir, err = dirs.Runtime(s.config.Env); err != nil {
		return options, err
	}
	if s.control, err = control.Listen(s.runtimeDir); err != nil {
		return options, err
	}
	return fs.Options{
		Source: view.Source, Project: view.Project, Judge: s.judge,
		ReadOnly: s.config.ReadOnly, Log: s.logger, Debug: s.config.Debug, Notice: s.notice,
	}, nil
}

// serve answers the other commands.
// about gives the Source and, if the mount can be seen, the Mountpoint and Device.
// unmount, which may be nil, is called for denyfs unmount.
func (s *serving) serve(about control.Status, unmount func()) {
	about.PID, about.Session, about.Started, about.AuditFile = os.Getpid(), s.rules.Session(), time.Now(), s.auditPath
	go s.control.Serve(control.Handlers{
		Status: func() control.Status {
			status := about
			status.Refusals, status.RuleSources = s.Tally().Refused, s.rules.Health()
			status.AuditError, _ = s.auditError.Load().(string)
			return status
		},
		Check: func(ctx context.Context, q control.Question) audit.Record {
			return s.judge.Check(ctx, q.Path, q.Face())
		},
		Stop: unmount,
	})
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
