package judge

import (
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/git/gitview"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/twins"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"
)

// When git checks out a file that it may not change, the change is held: it goes to a store, and the source's file stays.
// This file says what the view then shows at that name. held_changes.go says what starts, alters and ends a held change.

// A heldFile is a held change as one operation finds it.
type heldFile struct {
	held.State
	// denied says that a row denies reading the name, and hidden that no exception lets git's version be read.
	denied, hidden bool
	// obeyed says that an agent or denyfs acts on what is there, so that only git is shown git's version.
	obeyed bool
	// unsure says that denied and hidden can change with no change to the rules or to this name.
	unsure bool
}

// decideHolding is decide, with held changes taken into account.
func (t *trial) decideHolding() verdict {
	store := t.judge.held
	switch {
	case store == nil, t.dry:
		return t.decide()
	case t.op.Stored != "" && store.Owns(t.op.Stored):
		return t.decideStored()
	case t.op.Stored != "":
		return t.decide()
	}
	if wait := t.beginGit(); wait != nil {
		return *wait
	}
	var v verdict
	if c := store.At(t.op.Path); c != nil {
		v = t.decideHeld(c)
	} else {
		v = t.decideUnheld()
	}
	if v.Allowed && t.op.Op == tables.OpList {
		t.listHeld(&v)
	}
	return v
}

// findHeld returns nil for a change that the host has ended. It sets at.isDir by git's version.
func (t *trial) findHeld(c *held.Change, at *subject) (*heldFile, error) {
	state, err := c.State(t.judge.source.Tree)
	if err != nil {
		return nil, err
	}
	if state.Outdated(func() bool { return t.epoch.git.Tracks(t.ctx, c.Path) }) {
		return nil, t.judge.held.End(c)
	}
	h := &heldFile{State: state, obeyed: t.obeyed(at, state.Git.IsDir())}
	if h.Git != nil {
		at.isDir = h.Git.IsDir()
	}
	stored := t.judge.source.Subject(c.Stored(), h.Git)
	for _, version := range []*tables.Subject{t.judge.source.Subject(c.Path, h.Source), stored} {
		d := t.denial(&subject{Place: at.Place, Subject: version, Path: c.Path, isDir: at.isDir}, tables.Read)
		h.denied, h.unsure = h.denied || d.denies(), h.unsure || d.envAlone || d.twin || d.err != nil
		h.hidden = h.hidden || d.denies() && (!d.envAlone || !t.committed(c.Path, stored))
	}
	return h, nil
}

// obeyed is true of a rule file and of a file of the agents group. It is also true of what is on the way to one,
// unless git has a folder there: a symlink would otherwise show another file under that name.
func (t *trial) obeyed(at *subject, isFolder bool) bool {
	isAgents := func(row *tables.Row) bool { return row.Group == tables.GroupAgents }
	if slices.ContainsFunc(at.Match(tables.Write, isFolder).Asks, isAgents) {
		return true
	}
	for _, head := range t.epoch.places.Placement.Heads() {
		if rulesrc.GuardsRules(head.Row) && (host.Holds(head.Path, at.Path) || !isFolder && host.Holds(at.Path, head.Path)) {
			return true
		}
	}
	if isFolder {
		return false
	}
	return slices.ContainsFunc(at.Rows().Heads().Asks, isAgents) || slices.ContainsFunc(t.judge.held.In(at.Path), func(c *held.Change) bool {
		return t.obeyed(&subject{Place: t.epoch.places.Child(&at.Place, c.Path, tables.Identity{}), Path: c.Path}, false)
	})
}

// isAddition reports whether the source lacks the file. Of a denied one that must not be told, so it goes by the index.
func (h *heldFile) isAddition() bool {
	if h.denied {
		return h.StandIn == ""
	}
	return h.Source == nil
}

// showsGits reports whether the caller is to find git's version of a file, and not the source's.
func (t *trial) showsGits(h *heldFile) bool {
	switch {
	case h.Git != nil && !h.hidden && h.Same(h.denied):
		return false
	case !h.obeyed:
		return true
	}
	if program := t.judge.processes().Program(t.op.PID); program != "" {
		return program == "git"
	}
	// A caller that cannot be seen may be git, between removing the file and making it again.
	return h.Git == nil && t.justClaimed(h)
}

// justClaimed reports whether the caller is the git that has changed a file, and may not have put that in its index yet.
func (t *trial) justClaimed(h *heldFile) bool {
	return h.ClaimedBy(t.op.PID) && (t.judge.processes().Program(t.op.PID) != "" || t.indexIsLocked(h.GitDir))
}

// meetsUnstaged reports whether a checkout has come to an added file that no index entry stands in for,
// as after one that was killed. git must find that, to spare it or to remove it before it writes another.
func (t *trial) meetsUnstaged(h *heldFile) bool {
	return h.isAddition() && !t.epoch.git.Tracks(t.ctx, h.Path) && t.byCheckout()
}

// decideHeld rules on a name that has a held change.
func (t *trial) decideHeld(c *held.Change) verdict {
	at, refusal := t.locate(&t.op.Subject)
	if refusal != nil {
		return *refusal
	}
	h, err := t.findHeld(c, &at)
	switch {
	case err != nil:
		return t.cannotHold(err)
	case t.waiter.Pending():
		return verdict{}
	case h == nil || !at.Offered():
		return t.decideUnheld()
	}
	var v verdict
	if t.op.Face() == tables.Read {
		v = t.readHeld(h, &at)
	} else {
		v = t.changeHeld(h, &at)
	}
	v.Fleeting = v.Fleeting || !t.mayKeep(h)
	return v
}

func (t *trial) readHeld(h *heldFile, at *subject) verdict {
	looksUp := t.op.Op == tables.OpLookup
	switch {
	case !t.showsGits(h):
		v := t.decide()
		if looksUp && !h.hidden && h.Git != nil && !h.Git.IsDir() {
			t.passForGits(h, &v)
		}
		return v
	case h.Git == nil:
		return verdict{Ruling: tables.Ruling{Hidden: true}}
	case h.Git.IsDir():
		v := verdict{Ruling: tables.Ruling{Allowed: true, Entry: noEntry}}
		if t.op.Op == tables.OpList && !h.hidden {
			v = t.list(at)
		}
		v.Substitute = heldFolder(h)
		return v
	}
	switch resolving := t.resolveByAdding(h); {
	case resolving != nil:
		return *resolving
	case !h.hidden:
		return toStore(h.Change)
	case looksUp && (t.justClaimed(h) || t.meetsUnstaged(h)):
		st := t.shownToGit(h)
		return verdict{Ruling: tables.Ruling{Allowed: true, Stat: st, Substitute: &tables.Substitute{Stat: st}}}
	}
	return t.decide()
}

// passForGits gives the source's file the attributes that git has noted, where git is shown no other file.
func (t *trial) passForGits(h *heldFile, v *verdict) {
	if !v.Allowed || h.Same(h.denied) || t.judge.processes().Program(t.op.PID) != "" {
		return
	}
	if v.Stat = t.shownToGit(h); h.Source == nil {
		v.Substitute = &tables.Substitute{Stat: v.Stat}
	}
}

// shownToGit returns the attributes that git is to note of its version, or nil for that file's own.
func (t *trial) shownToGit(h *heldFile) *tables.Stat {
	if h.Same(h.denied) {
		st := *h.Source // So that the host's git finds nothing to do either.
		st.Born = time.Time{}
		if h.denied && st.IsSymlink() { // git reads back a link that it has made, if that is as new as its index.
			st.Mtime = gitview.LongAgo
		}
		return &st
	}
	unseen := h.obeyed && t.judge.processes().Program(t.op.PID) == ""
	if !h.denied && !unseen && h.Withheld() == "" {
		return nil
	}
	st := *h.Git
	st.Mtime, st.Born = gitview.LongAgo, time.Time{}
	if unseen && !h.denied && h.Source != nil {
		st.Size = h.Source.Size // It is the source's file that will be read.
	}
	return &st
}

func toStore(c *held.Change) verdict {
	return verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true, Substitute: &tables.Substitute{Folder: c.Folder}}}
}

// heldFolder is made up, since each file in it is a held change of its own.
func heldFolder(h *heldFile) *tables.Substitute {
	st := *h.Git
	st.Born = time.Time{}
	return &tables.Substitute{Stat: &st, Listed: !h.hidden}
}

// decideStored rules on git's version of a file, to which an earlier ruling has led.
func (t *trial) decideStored() verdict {
	lookAgain := verdict{Ruling: tables.Ruling{Err: unix.ESTALE}}
	c := t.judge.held.At(t.op.Path)
	if c == nil || c.Stored() != t.op.Stored {
		return lookAgain
	}
	switch t.op.Op {
	case tables.OpCreate, tables.OpMkdir, tables.OpSymlink: // These come only by name, and were judged there.
		return verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true}}
	}
	at, refusal := t.locate(&t.op.Subject)
	if refusal != nil {
		return *refusal
	}
	h, err := t.findHeld(c, &at)
	switch {
	case err != nil:
		return t.cannotHold(err)
	case h == nil, t.op.Op != tables.OpLookup && (h.hidden || !t.showsGits(h)):
		return lookAgain
	case t.op.Op == tables.OpOpen && t.op.Flags&unix.O_TRUNC != 0 && t.wouldAllow():
		// Nothing of git's version would be left, so the source's file takes the write.
		if err := t.judge.held.End(c); err != nil {
			return t.cannotHold(err)
		}
		return lookAgain
	}
	if t.op.Op == tables.OpLookup && h.Git != nil {
		// A hidden file is reached only through the handle that git is writing it by.
		if st := t.shownToGit(h); st != nil {
			return verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true, Stat: st}}
		}
	}
	v := t.decide()
	v.Steady = t.mayKeep(h) && t.showsGits(h)
	v.Fleeting = v.Fleeting || !v.Steady
	return v
}

// mayKeep reports whether the operation is a lookup whose answer the kernel may keep.
func (t *trial) mayKeep(h *heldFile) bool {
	return t.op.Op == tables.OpLookup && !h.hidden && h.Git != nil && t.isSteady(h)
}

// wouldAllow judges the operation with no effect.
func (t *trial) wouldAllow() bool {
	check := *t
	check.dry = true
	return check.decide().Allowed
}

// listHeld has a folder's listing show the changes that are held in it.
func (t *trial) listHeld(v *verdict) {
	changes := t.judge.held.In(t.op.Path)
	if len(changes) == 0 || v.Entry == nil {
		return
	}
	v.Steady = v.Extra == nil && v.Substitute == nil
	for _, c := range changes {
		v.Extra = append(v.Extra, path.Base(c.Path))
	}
	listing, ordinary := t.forEntries(), v.Entry
	v.Entry = func(s *tables.Subject) tables.Ruling {
		c := listing.judge.held.At(s.Path)
		if c == nil {
			return ordinary(s)
		}
		return listing.heldEntry(c, s, ordinary)
	}
}

// forEntries returns a trial for what the same caller would find in a folder. It waits for no search.
func (t *trial) forEntries() *trial {
	op := &tables.Operation{Op: tables.OpLookup, Quiet: true, PID: t.op.PID}
	return &trial{judge: t.judge, ctx: t.ctx, op: op, snapshot: t.snapshot, epoch: t.epoch, waiter: twins.Deferring(t.ctx)}
}

func (t *trial) heldEntry(c *held.Change, s *tables.Subject, ordinary func(*tables.Subject) tables.Ruling) tables.Ruling {
	at, refusal := t.locate(s)
	if refusal != nil {
		return tables.Ruling{Fleeting: true}
	}
	h, err := t.findHeld(c, &at)
	var r tables.Ruling
	switch {
	case err != nil:
		return tables.Ruling{Fleeting: true}
	case h == nil, !t.showsGits(h):
		r = ordinary(s)
	case h.Git == nil, h.hidden, !at.Offered():
		r = tables.Ruling{Hidden: true}
	case h.Git.IsDir():
		r = tables.Ruling{Allowed: true, Substitute: heldFolder(h)}
	case s.Stored == "":
		r = toStore(c).Ruling
	default:
		r = ordinary(s)
		r.Steady = true
	}
	r.Fleeting = r.Fleeting || h == nil || !t.isSteady(h)
	return r
}

func (t *trial) cannotHold(err error) verdict {
	return *t.notReady(t.op.Path, fmt.Errorf("git's change to it cannot be held (%w)", err), "Mend denyfs's state folder, and try again.")
}
