package audit

import (
	"container/list"
	"iter"
	"time"
)

// maxFolds is how many distinct records are folded at once. The least recent one makes room.
const maxFolds = 512

// fold is a record with its repeats.
type fold struct {
	latest Record
	count  int
	// told is how many of those the audit file had when it was last written.
	told    int
	written time.Time
}

// folds gathers the records that share a key. The zero value is empty.
type folds[K comparable] struct {
	byKey  map[K]*list.Element
	recent list.List // of *keyedFold, least recent first
}

type keyedFold[K comparable] struct {
	key K
	fold
}

// add returns the fold that r has joined or started, and the one that had to go for it, if any.
func (s *folds[K]) add(key K, r Record) (f, dropped *fold) {
	element := s.byKey[key]
	if element == nil {
		if s.byKey == nil {
			s.byKey = map[K]*list.Element{}
		}
		if len(s.byKey) == maxFolds {
			oldest := s.recent.Remove(s.recent.Front()).(*keyedFold[K])
			delete(s.byKey, oldest.key)
			dropped = &oldest.fold
		}
		element = s.recent.PushBack(&keyedFold[K]{key: key})
		s.byKey[key] = element
	}
	s.recent.MoveToBack(element)
	f = &element.Value.(*keyedFold[K]).fold
	f.latest = r
	f.count++
	return f, dropped
}

// all starts with the least recent.
func (s *folds[K]) all() iter.Seq[*fold] {
	return func(yield func(*fold) bool) {
		for element := s.recent.Front(); element != nil; element = element.Next() {
			if !yield(&element.Value.(*keyedFold[K]).fold) {
				return
			}
		}
	}
}
