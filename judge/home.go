package judge

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A name that the private home may back is judged in two steps. The first, here, says whose file it is, and
// sends the filesystem to the store for one that is not the host's. The second, in stored.go, judges what it finds there.

// A side says whose file a subject is.
type side uint8

const (
	ordinary side = iota // the source's, under the ordinary trial
	way                  // the host's folder or link, which leads to something shared or lent
	lent                 // the host's, until it is changed
	bound                // the store's, but the subject still describes the host's
	stored               // the store's
)

func (t *trial) sideOf(at *subject) (side, error) {
	home, backing := t.judge.options.Home, at.Scope.Backing
	switch {
	case backing == tables.InSource || home == nil:
		return ordinary, nil
	case at.Stored != "" && !home.Holds(at.Stored):
		return ordinary, nil
	case at.Stored != "", t.dry:
		return stored, nil
	case backing < tables.Lent && at.Scope.Pinned && (at.Stat.IsDir() || at.Stat.IsSymlink()):
		return way, nil
	case backing < tables.Lent && at.Scope.Writable && at.Stat == nil: // It leads to something shared, so it is a folder of the host's.
		if t.op.Op == tables.OpMkdir {
			return ordinary, nil
		}
		return way, nil
	case backing < tables.Lent:
		return bound, nil
	case at.Scope.Writable && t.epoch.git.Tracks(t.ctx, at.Path) && !home.Has(at.Path): // A project's.
		return ordinary, nil
	}
	overrides, err := home.Overrides(at.Path, at.Stat)
	if overrides {
		return bound, nil
	}
	return lent, err
}

// An end is a subject with its side.
type end struct {
	*subject
	side side
}

func (t *trial) endAt(at *subject) (end, *verdict) {
	side, err := t.sideOf(at)
	if err != nil {
		return end{}, t.homeFailed(at.Path, err)
	}
	switch side {
	case stored:
		at.Scope.Shown, at.Scope.Writable, at.Scope.Pinned = true, true, false
	case way:
		at.Scope.Writable = false
	}
	return end{at, side}, nil
}

// concernsHome reports whether the private home has a part in either of the operation's paths.
func (t *trial) concernsHome(at *subject) bool {
	return at.Scope.Backing != tables.InSource || t.op.Relocates() && t.judge.scope(t.op.To.Path).Backing != tables.InSource
}

// atHome rules on such an operation, or returns nil if the ordinary trial must. It changes the scope in its copy of the subject.
func (t *trial) atHome(own subject) *verdict {
	at := &own
	e, refusal := t.endAt(at)
	switch {
	case refusal != nil:
		return refusal
	case t.op.Relocates():
		return t.relocateAtHome(e)
	case e.side == stored:
		return t.useStored(at)
	case e.side == bound:
		return t.sendToStore(at)
	case e.side != ordinary && t.op.Op == tables.OpSetattr && at.isDir:
		// cp -a and tar set the mode and times of a folder that they add to.
		return &verdict{Ruling: tables.Ruling{Allowed: true, Void: true}}
	case e.side == way && t.op.Face() == tables.Write:
		return t.write(at)
	case e.side == lent && t.op.Op == tables.OpLookup:
		v := t.lookup(at)
		v.Brief = true // Another run may take it.
		return &v
	case e.side == lent && t.op.Face() == tables.Write:
		return t.changeLent(at)
	}
	return nil
}

// entryAtHome is atHome for an entry of a listing.
func (t *trial) entryAtHome(at *subject) (r tables.Ruling, decided bool) {
	if at.Scope.Backing == tables.InSource {
		return r, false
	}
	switch e, refusal := t.endAt(at); {
	case refusal != nil:
		return tables.Ruling{Fleeting: true}, true
	case e.side == bound && host.Holds(t.judge.options.Project, at.Path) && at.Scope.Writable:
		// git would add the sandbox's settings, and a commit would carry them out.
		return tables.Ruling{Hidden: true, Fleeting: true}, true
	case e.side == bound:
		return tables.Ruling{Allowed: true, Substitute: t.inStore(at)}, true
	case e.side == stored:
		denied := t.storedRow(at, tables.Read) != nil
		return tables.Ruling{Allowed: !denied, Hidden: denied, Fleeting: t.liesLoose(at)}, true
	}
	return r, false
}

// mergeListing adds the store's names to the listing of one of the host's folders.
func (t *trial) mergeListing(at *subject, r *tables.Ruling) {
	if home := t.judge.options.Home; home != nil && at.Scope.Merged && at.Stored == "" {
		r.Extra, r.Brief = append(r.Extra, home.Names(at.Path)...), true
	}
}

func (t *trial) inStore(at *subject) *tables.Substitute {
	folder, _ := host.Split(at.Path)
	return &tables.Substitute{Folder: t.judge.options.Home.Mirror(folder)}
}

// sendToStore has the operation judged again on the store's entry, once the store is ready for it.
func (t *trial) sendToStore(at *subject) *verdict {
	t.judge.options.Home.Prepare(at.Path)
	var err error
	switch op := t.op.Op; {
	case op == tables.OpLookup && at.Scope.Backing == tables.Database:
		err = t.judge.options.Home.LinkDatabase(at.Path)
	case op == tables.OpLookup && at.Scope.Backing == tables.Private:
		if at.Stat != nil && !at.Scope.AnchoredOnly && denyRow(at, tables.Read) == nil {
			t.judge.options.Home.NoteSought(at.Path, func() string { return t.judge.processes().Process(t.op.PID) })
		}
	case op == tables.OpMknod, t.makesName():
		err = t.makeRoom(at)
	}
	if err != nil {
		return t.homeFailed(at.Path, err)
	}
	return &verdict{Ruling: tables.Ruling{Allowed: true, Substitute: t.inStore(at)}}
}

func (t *trial) makeRoom(at *subject) error {
	folder, _ := host.Split(at.Path)
	return t.judge.options.Home.MakeFolder(folder)
}

// changeLent judges a change to a lent name that is still the host's.
func (t *trial) changeLent(at *subject) *verdict {
	switch {
	case t.op.Op == tables.OpUnlink || t.op.Op == tables.OpRmdir:
		return t.hideLent(at)
	case t.op.Op == tables.OpSetxattr && at.isDir:
		return failWith(unix.ENOTSUP)
	case at.isDir, t.op.Op == tables.OpMkdir, t.op.Op == tables.OpMknod, t.op.Op == tables.OpSymlink:
		return failWith(unix.EEXIST)
	}
	if refusal := t.take(at); refusal != nil {
		return refusal
	}
	return t.sendToStore(at)
}

// take copies a lent file into the store. That reads it, under a name by which its other names are no longer known.
func (t *trial) take(at *subject) *verdict {
	if at.isDir {
		return t.takeFolder(at)
	}
	if d := t.denial(at, tables.Read); d.denies() {
		return t.denied(at, tables.Write, d)
	}
	if row := t.storedRow(at, tables.Write); row != nil {
		return t.denied(at, tables.Write, denial{row: row})
	}
	if t.waiter.Pending() {
		return &verdict{}
	}
	if err := t.judge.options.Home.Take(at.Subject); err != nil {
		return t.homeFailed(at.Path, err)
	}
	return nil
}

func (t *trial) hideLent(at *subject) *verdict {
	if refusal := t.changeStored(at); refusal != nil {
		return refusal
	}
	v := t.settle()
	if !v.Allowed {
		return &v
	}
	if err := t.judge.options.Home.Hide(at.Subject); err != nil {
		return t.homeFailed(at.Path, err)
	}
	gone := *at.Stat
	v.Substitute = &tables.Substitute{Stat: &gone}
	return &v
}

func failWith(err error) *verdict { return &verdict{Ruling: tables.Ruling{Err: err}} }

func (t *trial) homeFailed(path string, err error) *verdict {
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.ESTALE) {
		return failWith(err)
	}
	v := t.notReady(path, fmt.Errorf("the private home cannot be used for it (%w)", err),
		"A person can make room in denyfs's state folder, or empty the private home with `denyfs home --reset`.")
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		v.Err = err
	}
	return v
}
