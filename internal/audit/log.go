package audit

import (
	"io"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/internal/escape"
)

const (
	// maxNotices is how many notices are remembered. Later ones are only written.
	maxNotices = 64
	// maxTried is how many distinct refusals are remembered for the person. Later ones are only written.
	maxTried = 4096
	// foldFor is how long repeats of a line are only counted.
	foldFor = time.Minute
)

// Log folds repeated records and passes on the rest. It is safe for concurrent use.
type Log struct {
	file             io.Writer
	logger           logrus.FieldLogger
	now              func() time.Time
	project, session string

	mu sync.Mutex
	// sentences are all that the confined program is told, and have the refusals of absent names too.
	sentences folds
	lines     folds
	tally     Tally
	tried     map[lineKey]bool
}

// lineKey is what two records must share to be repeats of one another.
type lineKey struct {
	verdict                                  Verdict
	face, op, path, class, program, sentence string
}

// New returns the Log of a project's session, which writes JSON Lines to file and sentences to logger.
// Neither may block: see Spool.
func New(project, session string, file io.Writer, logger logrus.FieldLogger, now func() time.Time) *Log {
	l := &Log{file: file, logger: logger, now: now, project: project, session: session}
	l.sentences.byKey, l.lines.byKey, l.tried = map[lineKey]*fold{}, map[lineKey]*fold{}, map[lineKey]bool{}
	return l
}

// Record tells of r, setting its Time, Project and Session. Notices are never folded.
func (l *Log) Record(r Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r = l.stamped(r)
	if r.Notice != "" {
		if len(l.tally.Notices) < maxNotices {
			l.tally.Notices = append(l.tally.Notices, r)
		}
		l.write(r)
		return
	}
	if r.Verdict.Refuses() {
		l.sentences.add(lineKey{sentence: r.Sentence}, r)
	}
	if r.Absent {
		l.logger.Debug(r.Sentence)
		return
	}
	key := lineKey{r.Verdict, r.Face, r.Op, r.Path, r.Class, r.Program, r.Sentence}
	if r.Verdict.Refuses() {
		l.tally.Refused++
		if len(l.tried) < maxTried && !l.tried[key] {
			l.tally.Tried, l.tried[key] = append(l.tally.Tried, r), true
		}
	}
	f, dropped := l.lines.add(key, r)
	if dropped != nil {
		l.writeRepeats(dropped)
	}
	switch {
	case f.count == 1:
		f.told, f.written = 1, r.Time
		l.write(r)
	case r.Time.Sub(f.written) >= foldFor:
		l.writeRepeats(f)
	}
}

func (l *Log) stamped(r Record) Record {
	r.Time, r.Project, r.Session = l.now(), l.project, l.session
	return r
}

// Flush writes the repeats that have so far only been counted.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.lines.recent {
		l.writeRepeats(f)
	}
}

func (l *Log) writeRepeats(f *fold) {
	if f.told == f.count {
		return
	}
	r := f.latest
	r.Repeats = f.count - f.told
	f.told, f.written = f.count, r.Time
	l.write(r)
}

func (l *Log) write(r Record) {
	line, err := escape.JSON(r)
	if err == nil {
		_, err = l.file.Write(line)
	}
	if err != nil {
		l.logger.Errorf("A line of the audit file was lost: %v.", err)
	}
	switch {
	case r.Repeats > 0:
		l.logger.WithField("repeats", r.Repeats).Info(r.Sentence)
	case r.Notice == NoticeUnlisted:
		l.logger.Debug(r.Sentence)
	case r.Notice != "":
		l.logger.WithField("notice", r.Notice).Warn(r.Sentence)
	case r.Verdict.Refuses():
		l.logger.Warn(r.Sentence)
	default:
		l.logger.Info(r.Sentence)
	}
}
