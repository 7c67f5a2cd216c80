package judge

import (
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// Every other operation waits for a rename, so a lent folder is copied for one only up to these.
const (
	maxTakenEntries = 1000
	maxTakenBytes   = 256 << 20
)

// A folderTake lists what a lent folder still has of the host's, each folder before its entries.
type folderTake struct {
	trial   *trial
	entries []subject
	bytes   int64
}

// takeFolder makes a lent folder wholly the store's, so that it can be renamed.
// If it is large, or holds what may not be copied, the answer is that of another disk.
func (t *trial) takeFolder(at *subject) *verdict {
	inner := *t // The walk has a trial of its own, so that no other operation's has to leave the stack.
	take := folderTake{trial: &inner}
	complete := take.list(*at)
	if t.waiter = inner.waiter; t.waiter.Pending() {
		return &verdict{}
	}
	if !complete {
		return failWith(unix.EXDEV)
	}
	home := t.judge.options.Home
	for _, entry := range take.entries {
		var err error
		if entry.isDir {
			err = home.MakeFolder(entry.Path)
		} else {
			err = home.Take(entry.Subject)
		}
		if err != nil {
			return t.homeFailed(at.Path, err)
		}
	}
	if err := home.Detach(at.Subject); err != nil {
		return t.homeFailed(at.Path, err)
	}
	return nil
}

// list adds a subject and all below it, and reports whether all of that can be taken.
func (f *folderTake) list(at subject) bool {
	t := f.trial
	f.entries, f.bytes = append(f.entries, at), f.bytes+at.Stat.Size
	if len(f.entries) > maxTakenEntries || f.bytes > maxTakenBytes || at.Scope.Backing < tables.Lent {
		return false
	}
	if t.denial(&at, tables.Read).denies() || t.storedRow(&at, tables.Write) != nil {
		return false
	}
	if !at.isDir {
		return true
	}
	entries, err := t.judge.source.List(at.Path, maxTakenEntries+1)
	if err != nil || len(entries) > maxTakenEntries {
		return false
	}
	for _, entry := range entries {
		path := host.Join(at.Path, entry.Name())
		st, err := t.judge.source.Lstat(path)
		if err != nil {
			return false
		}
		child, refusal := t.locate(t.judge.source.Subject(path, st))
		taken, err := t.judge.options.Home.Overrides(path, st)
		if refusal != nil || err != nil || !taken && !f.list(child) {
			return false
		}
	}
	return true
}
