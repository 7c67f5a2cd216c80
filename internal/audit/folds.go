package audit

import (
	"slices"
	"time"
)

// maxFolds is how many distinct records are folded at once. The least recent one makes room.
const maxFolds = 512

// fold is a record with its repeats.
type fold struct {
	key    lineKey
	latest Record
	count  int
	// told is how many of those the audit file had when it was last written.
	told    int
	written time.Time
}

// folds gathers the records that share a key.
type folds struct {
	byKey  map[lineKey]*fold
	recent []*fold // least recent first
}

// add returns the fold that r has joined or started, and the one that had to go for it, if any.
func (s *folds) add(key lineKey, r Record) (f, dropped *fold) {
	if f = s.byKey[key]; f != nil {
		at := slices.Index(s.recent, f)
		s.recent = slices.Delete(s.recent, at, at+1)
	} else {
		f = &fold{key: key}
		s.byKey[key] = f
	}
	if len(s.recent) == maxFolds {
		dropped, s.recent = s.recent[0], s.recent[1:]
		delete(s.byKey, dropped.key)
	}
	s.recent = append(s.recent, f)
	f.latest = r
	f.count++
	return f, dropped
}
