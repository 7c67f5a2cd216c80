package judge

import (
	"bytes"
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A sandbox maps one user and one group, so no stand-in can show git any other. git reads a file whose owner
// differs from its entry's and then notes the new one. It cannot read a denied file, so the note is made for it.
// The host's git finds the owner changed in turn, and reads the file, so no edit is hidden.

// adoptEntries returns the wait in which an index's denied entries get the sandbox's owner, or nil if all have it.
func (t *trial) adoptEntries(r *repo) func(context.Context) bool {
	last := r.latest.Load()
	if o := &t.judge.options; o.Scope == nil || o.ReadOnly || last == nil || last.index == nil || last.stat == nil {
		return nil
	}
	this := &adoption{last.stat, t.epoch}
	if before := r.adopted.Load(); before != nil && before.epoch == t.epoch && sameVersion(before.index, last.stat) {
		return nil
	}
	uid, gid := uint32(os.Getuid()), uint32(os.Getgid())
	var foreign []gitfiles.Entry
	walk := t.epoch.descent(r.top)
	for entry := range last.index.All() {
		if entry.UID == uid && entry.GID == gid || entry.Mtime.Unix() == 0 {
			continue
		}
		p := walk.to(entry.Path)
		if m := p.match(tables.Read, false); m.Deny != nil || len(m.Asks) > 0 {
			foreign = append(foreign, entry)
		}
	}
	if len(foreign) == 0 {
		r.adopted.Store(this)
		return nil
	}
	path := join(r.gitDir, "index")
	at := subject{place: t.epoch.find(t.ctx, path), Subject: stop{path: path, stat: last.stat}.subject()}
	if !at.scope.Writable || last.stat.Nlink != 1 || t.denial(&at, tables.Write).denies() {
		return nil
	}
	return func(context.Context) bool {
		_ = rewriteOwners(path, last.stat, foreign, uid, gid) // If it fails, git calls the denied files modified.
		r.adopted.Store(this)
		return true
	}
}

// An adoption is the last index that adoptEntries has dealt with.
type adoption struct {
	index *tables.Stat
	epoch *epoch
}

// rewriteOwners writes in place: the caller may hold the index's lock, and a newer index must not be replaced.
func rewriteOwners(path string, st *tables.Stat, entries []gitfiles.Entry, uid, gid uint32) error {
	time.Sleep(host.Tick(time.Now())) // so that the ctime tells this version from the last
	data, err := content(hostFile{path, st}, st, gitfiles.MaxIndexSize)
	if err != nil {
		return err
	}
	changed := gitfiles.WithOwner(data, entries, uid, gid)
	if bytes.Equal(changed, data) {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if now, err := statAt(descriptor(file), ""); err != nil || !sameVersion(now, st) {
		return err
	}
	// git goes by the index's mtime to tell which entries it can trust, so only a file whose times can be set is written.
	keepTime := func() error {
		return unix.UtimesNanoAt(descriptor(file), "", []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(st.Mtime.UnixNano())}, unix.AT_EMPTY_PATH)
	}
	if err := keepTime(); err != nil {
		return err
	}
	_, err = file.WriteAt(changed, 0)
	return errors.Join(err, keepTime())
}
