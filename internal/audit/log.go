package audit

import (
	"container/list"
	"io"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/denyfs/denyfs/internal/escape"
)

const (
	// maxFolds is how many distinct verdicts are remembered. The least recent one makes room.
	maxFolds = 512
	// maxNotices is how many notices are remembered. Later ones are only written.
	maxNotices = 64
	// foldFor is how long repeats of a line are only counted.
	foldFor = time.Minute
)

// Log folds repeated records and passes on the rest. It is safe for concurrent use.
type Log struct {
	file   io.Writer
	logger logrus.FieldLogger
	now    func() time.Time

	mu      sync.Mutex
	folds   map[foldKey]*list.Element
	recent  list.List // of *fold, least recent first
	refused int
	notices []Record
}

// foldKey is what two records must share to be repeats of one another.
type foldKey struct {
	verdict                         Verdict
	face, op, path, class, sentence string
}

// fold is a record with its repeats.
type fold struct {
	key     foldKey
	latest  Record
	written time.Time
	untold  int // occurrences since written
	count   int
}

// New returns a Log that writes JSON Lines to file and sentences to logger.
// Neither may block: see Spool.
func New(file io.Writer, logger logrus.FieldLogger, now func() time.Time) *Log {
	return &Log{file: file, logger: logger, now: now, folds: map[foldKey]*list.Element{}}
}

// Record tells of r, setting its Time. Notices are never folded.
func (l *Log) Record(r Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Time = l.now()
	if r.Notice != "" {
		if len(l.notices) < maxNotices {
			l.notices = append(l.notices, r)
		}
		l.write(r)
		return
	}
	if r.Verdict.Refuses() {
		l.refused++
	}
	key := foldKey{r.Verdict, r.Face, r.Op, r.Path, r.Class, r.Sentence}
	if element, repeat := l.folds[key]; repeat {
		l.repeat(element, r)
		return
	}
	if len(l.folds) == maxFolds {
		oldest := l.recent.Remove(l.recent.Front()).(*fold)
		delete(l.folds, oldest.key)
		l.writeRepeats(oldest)
	}
	l.folds[key] = l.recent.PushBack(&fold{key: key, latest: r, written: r.Time, count: 1})
	l.write(r)
}

func (l *Log) repeat(element *list.Element, r Record) {
	l.recent.MoveToBack(element)
	f := element.Value.(*fold)
	f.latest = r
	f.count++
	f.untold++
	if r.Time.Sub(f.written) >= foldFor {
		l.writeRepeats(f)
	}
}

// Flush writes the repeats that have so far only been counted.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for element := l.recent.Front(); element != nil; element = element.Next() {
		l.writeRepeats(element.Value.(*fold))
	}
}

func (l *Log) writeRepeats(f *fold) {
	if f.untold == 0 {
		return
	}
	r := f.latest
	r.Repeats = f.untold
	f.untold, f.written = 0, r.Time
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
	case r.Notice != "":
		l.logger.WithField("notice", r.Notice).Warn(r.Sentence)
	case r.Verdict.Refuses():
		l.logger.Warn(r.Sentence)
	default:
		l.logger.Info(r.Sentence)
	}
}
