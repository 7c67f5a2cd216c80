package denyfs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/console"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/rulesrc"
)

// The files in the state folder that all of a user's mounts write to.
const (
	defaultAuditName = "audit.jsonl"
	logName          = "denyfs.log"
	rotateAt         = 16 << 20
)

// journal is a mount's audit file and its log.
type journal struct {
	*audit.Log
	logger *logrus.Logger

	stateDir, auditPath  string
	auditFile, logFile   *audit.File
	auditSpool, logSpool *audit.Spool
	// auditError is why the audit file is losing lines, or "".
	auditError atomic.Value
}

// openJournal logs to terminal or, if that is nil, to the state folder.
func (c *Config) openJournal(project, stateDir string, terminal io.Writer) (j *journal, err error) {
	j = &journal{logger: logrus.New(), stateDir: stateDir, auditPath: cmp.Or(c.Audit, filepath.Join(stateDir, defaultAuditName))}
	if c.Debug {
		j.logger.SetLevel(logrus.DebugLevel)
	}
	var limit int64
	if c.Audit == "" {
		limit = rotateAt
	}
	if j.auditFile, err = audit.OpenFile(j.auditPath, limit); err != nil {
		return nil, fmt.Errorf("the audit file cannot be written: %w; name another with --audit", err)
	}
	if terminal == nil {
		if terminal, err = j.openLog(); err != nil {
			j.auditFile.Discard()
			j.auditFile.Close()
			return nil, err
		}
	}
	j.logTo(terminal)
	j.auditSpool = audit.NewSpool(j.auditFile, j.auditOutage)
	j.Log = audit.New(project, cmp.Or(c.Session, rulesrc.DefaultSession(project)), j.auditSpool, j.logger, time.Now)
	return j, nil
}

func (j *journal) logPath() string { return filepath.Join(j.stateDir, logName) }

// openLog opens the log in the state folder.
func (j *journal) openLog() (_ io.Writer, err error) {
	if j.logFile, err = audit.OpenFile(j.logPath(), rotateAt); err != nil {
		return nil, fmt.Errorf("the log cannot be written: %w", err)
	}
	return j.logFile, nil
}

func (j *journal) logTo(out io.Writer) {
	previous := j.logSpool
	j.logSpool = audit.NewSpool(out, func(outage audit.Outage) {
		if outage.Lost > 0 {
			j.logger.Errorf("%d lines of this log were lost.", outage.Lost)
		}
	})
	j.logger.SetFormatter(logFormat{console.PaletteFor(out)})
	j.logger.SetOutput(j.logSpool)
	if previous != nil {
		previous.Close()
	}
}

func (j *journal) auditOutage(outage audit.Outage) {
	if outage.Cause != nil {
		j.auditError.Store(outage.Cause.Error())
		j.logger.Errorf("The audit file %s is losing lines: %v. The rules still hold.", j.auditPath, outage.Cause)
		return
	}
	j.auditError.Store("")
	j.notice("audit.lines_lost", fmt.Sprintf("%d lines could not be written to the audit file.", outage.Lost))
}

// close writes what is waiting. Unless keep is set, it removes an audit file that it made and never used.
func (j *journal) close(keep bool) {
	j.Flush()
	j.auditSpool.Close()
	j.logSpool.Close()
	if !keep {
		j.auditFile.Discard()
	}
	j.auditFile.Close()
	if j.logFile != nil {
		j.logFile.Close()
	}
}

// notice takes a sentence whose names are escaped.
func (j *journal) notice(name, sentence string) {
	j.Record(audit.Record{Notice: name, Sentence: sentence})
}

// logFormat prints an entry as one line, whatever names it holds.
type logFormat struct{ colours console.Palette }

func (f logFormat) Format(entry *logrus.Entry) ([]byte, error) {
	style := console.Dim
	switch {
	case entry.Level <= logrus.ErrorLevel:
		style = console.Red
	case entry.Level == logrus.WarnLevel:
		style = console.Yellow
	}
	message := entry.Message
	for _, key := range slices.Sorted(maps.Keys(entry.Data)) {
		message += fmt.Sprintf(" %s=%v", key, entry.Data[key])
	}
	when, level := entry.Time.Format(time.DateTime), fmt.Sprintf("%-7s", entry.Level)
	return fmt.Appendf(nil, "%s %s %s\n", f.colours.Paint(console.Dim, when), f.colours.Paint(style, level), escape.Text(message)), nil
}
