package history

import (
	"strings"
	"time"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A built-in row matches many a file that was committed on purpose. So it counts only for a path
// at which a hidden, untracked file has been seen.

const longestCheckout = time.Minute

// lookForHidden looks at the paths of the past that a built-in row matches. It reports whether one has come to count.
// A file that has not changed since the last look is passed over, unless the index may have.
func (s *store) lookForHidden(v *View, anyFile bool) (found bool) {
	for hash := range s.unseen {
		rel := s.pathWith(hash)
		for _, file := range s.filesAt(rel) {
			if before, _ := v.sighted.Get(file.Path); before == *file.Stat && !anyFile {
				continue
			}
			if v.isSighting(file, strings.TrimSuffix(file.Path, "/"+rel)) {
				v.remember(s, rel)
				found = found || s.memory.has(noteSeen, rel)
			} else {
				v.sighted.Put(file.Path, *file.Stat)
			}
		}
	}
	return found
}

// isSighting leaves out a file that git may be checking out just now, which the index does not have yet.
func (v *View) isSighting(file *tables.Subject, top string) bool {
	if file.Stat.IsDir() || !v.rules.HiddenUntracked(file) {
		return false
	}
	_, gitDir := v.repositoryAt(top)
	lock, err := v.source.Lstat(host.Join(gitDir, "index.lock"))
	// A checkout writes its lock last, so that is the older of the two, and it does not take long.
	return gitDir == "" || err != nil || file.Stat.Ctime.Before(lock.Ctime) || time.Since(file.Stat.Ctime) > longestCheckout
}

func (v *View) remember(s *store, rel string) {
	s.memory.add(noteSeen, rel)
	v.lendersOf(s)
}

// Sight is for a file that a built-in row has just hidden or masked. It may be stashed or committed once it is gone.
func (v *View) Sight(file *tables.Subject) {
	if before, dealtWith := v.sighted.Get(file.Path); dealtWith && before == *file.Stat || file.Stored != "" {
		return
	}
	v.sighted.Put(file.Path, *file.Stat)
	folder, _ := host.Split(file.Path)
	for _, r := range v.around(folder) {
		if rel, _ := host.Below(r.top, file.Path); !r.memory.has(noteSeen, rel) && v.isSighting(file, r.top) {
			v.remember(r.store, rel)
		}
	}
}

// beforeFolderMove has the hidden files in a folder seen while they are still at the paths that the past has for them.
func (v *View) beforeFolderMove(folder string) Answer {
	v.storeOf(folder)
	parent, _ := host.Split(folder)
	for _, r := range v.around(parent) {
		a := r.inTurn(func() Answer {
			if a := r.ready(v); a.Wait != nil {
				return a
			}
			r.lookForHidden(v, true)
			return Answer{}
		})
		if a.stops() {
			return a
		}
	}
	return Answer{}
}
