package judge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
	"github.com/denyfs/denyfs/internal/git/revisions"
	"github.com/denyfs/denyfs/internal/held"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// holdableCauses are those for which git's change is held. Any other refusal stands: it is not about one file's content.
var holdableCauses = []audit.Cause{audit.CauseRule, audit.CauseMask, audit.CauseHardLink, audit.CauseSymlink, audit.CauseDatabase, audit.CauseHook}

var errNoWorkTree = errors.New("it is in no work tree")

// decideUnheld rules on a name that has no held change, and starts one where git would be refused.
func (t *trial) decideUnheld() verdict {
	if t.op.Op == tables.OpRmdir {
		return t.removeFolder(nil)
	}
	v := t.decide()
	if !v.Allowed && t.op.Op == tables.OpLink && t.byGit("clone") {
		return verdict{Ruling: tables.Ruling{Err: unix.EXDEV}} // It then copies, so there is no refusal to tell of.
	}
	// The kernel may have kept the name of a held file that has ended since.
	if !v.Allowed && !t.dry && t.op.Op == tables.OpUnlink && t.op.Stat == nil && t.seemsMissing() {
		return verdict{Ruling: tables.Ruling{Hidden: true}}
	}
	if !v.Allowed {
		t.adviseOnConflict(v.record)
		return t.holdIfGit(v)
	}
	if t.op.Op == tables.OpSymlink && t.writesPlaceholder([]byte(t.op.Target)) {
		if _, err := t.holdOverDisplaced(); err != nil {
			return t.cannotHold(err)
		}
		return t.hold(nil)
	}
	if err := t.keepStashed(); err != nil {
		return t.cannotHold(err)
	}
	if t.replacesIndex() {
		if err := t.restage(); err != nil {
			return t.cannotHold(err)
		}
	}
	t.watchForPlaceholder(&v)
	if !t.judge.held.Empty() {
		return t.amongHeld(v)
	}
	return v
}

// holdIfGit turns a refusal into a held change, if it is git that is checking the file out.
func (t *trial) holdIfGit(refusal verdict) verdict {
	if refusal.record == nil || !slices.Contains(holdableCauses, refusal.record.Cause) || !t.checksOut() {
		return refusal
	}
	return t.hold(refusal.record)
}

// hold carries out the making or the removal of a name in the store. why is the refusal that it replaces, if any.
func (t *trial) hold(why *Record) verdict {
	isNew := t.judge.held.At(t.op.Path) == nil
	c, err := t.startHolding(t.op.Path, nil)
	if err == nil && c.Source.Mode&unix.S_IFMT == unix.S_IFDIR { // What the host did before must not end this change.
		err = t.judge.held.End(t.judge.held.ChangedInside(t.judge.source.Tree, c.Path)...)
	}
	if err != nil {
		return t.cannotHold(err)
	}
	v := toStore(c)
	if t.makesName() {
		c.Claim(t.op.PID)
	} else {
		v = t.removeHeld(c)
	}
	if t.op.Op == tables.OpMkdir { // A new folder is empty, whatever was held in one that the host has since replaced.
		for _, inside := range t.judge.held.Below(c.Path) {
			if err := inside.Clear(t.op.PID); err != nil {
				return t.cannotHold(err)
			}
		}
	}
	if v.Allowed && isNew && t.op.Op != tables.OpRmdir && t.op.Op != tables.OpMkdir {
		v.record = t.heldRecord(why)
	}
	return v
}

// startHolding returns the held change to a file. old is set if the file has just been put back.
func (t *trial) startHolding(path string, old *displaced) (*held.Change, error) {
	if c := t.judge.held.At(path); c != nil {
		return c, nil
	}
	st, err := t.judge.source.Find(path)
	if err != nil {
		return nil, err
	}
	r := held.Record{Path: path, Source: held.VersionOf(st)}
	at := &subject{Place: t.epoch.places.Find(t.ctx, path), Subject: t.judge.source.Subject(path, st), Path: path}
	if t.denial(at, tables.Read).denies() {
		r.StandIn = t.epoch.git.Entry(t.ctx, path).ID
	}
	if r.WorkTree, r.GitDir = t.epoch.git.WorkTreeOf(t.ctx, path); r.WorkTree == "" {
		return nil, errNoWorkTree
	}
	if old != nil && st != nil {
		st.Ctime = old.stat.Ctime // The index knows it by that.
	}
	if old != nil && old.change != nil {
		r.Blob, r.Head = old.change.Blob, old.change.Head
	} else if r.Blob = t.epoch.git.IndexedAs(t.ctx, t.judge.source.Subject(path, st)); r.Blob != "" {
		commits := revisions.Open(t.ctx, t.judge.repos, r.GitDir)
		defer commits.Close()
		r.Head = commits.Head()
	}
	return t.judge.held.Hold(r)
}

// removeHeld removes git's version, and has the filesystem remove something that is on no disk.
func (t *trial) removeHeld(c *held.Change) verdict {
	if err := c.Clear(t.op.PID); err != nil {
		return t.cannotHold(err)
	}
	t.judge.keptHeld.forget(c)
	return verdict{Ruling: tables.Ruling{Allowed: true, Fleeting: true, Substitute: &tables.Substitute{Stat: new(tables.Stat)}}}
}

func (t *trial) heldRecord(why *Record) *Record {
	const sentence = "Held git's change to `%s`, since %s. To git it is made; `denyfs status` tells a person how to take it."
	if why == nil {
		return t.record(audit.Held, t.op.Path, tables.Write, nil, fmt.Sprintf(sentence, t.op.Path, "its content is withheld"))
	}
	r := t.record(audit.Held, t.op.Path, tables.Write, nil, fmt.Sprintf(sentence, t.op.Path, "the rules guard it"))
	r.Cause, r.Rule, r.Source = why.Cause, why.Rule, why.Source
	return r
}

// changeHeld rules on a change to a name that has a held change.
func (t *trial) changeHeld(h *heldFile, at *subject) verdict {
	op, gits := t.op.Op, t.showsGits(h)
	switch {
	case h.Git == nil && t.makesName() && gits:
		return t.makeHeld(h)
	case h.Git == nil && gits:
		return verdict{Ruling: tables.Ruling{Hidden: true}}
	case op == tables.OpRmdir:
		return t.removeFolder(h)
	case op == tables.OpUnlink && h.isAddition() && h.Git != nil:
		return t.removeAddition(h, at)
	case op == tables.OpUnlink && gits && h.Source.IsDir():
		if !t.checksOut() && !t.wouldAllow() {
			return t.decide()
		}
		return t.hold(nil)
	case !gits, op == tables.OpUnlink, h.hidden:
		// What the rules allow is done to the source's file, which ends the held change.
		return t.decideUnheld()
	case op == tables.OpRename, op == tables.OpLink, h.Git.IsDir():
		if !t.wouldAllow() {
			return t.decide()
		}
		return verdict{Ruling: tables.Ruling{Err: unix.EXDEV}}
	}
	return toStore(h.Change)
}

// makeHeld rules on the making of a name that git has removed.
func (t *trial) makeHeld(h *heldFile) verdict {
	// While git is still refused there, the record stays: a new one would take git's version for what the host had.
	if h.Source == nil && (!t.checksOut() || t.wouldAllow()) {
		if err := t.judge.held.End(h.Change); err != nil {
			return t.cannotHold(err)
		}
		return t.decideUnheld()
	}
	// The source's file is in the way, so even what the rules allow can only be held.
	if !t.checksOut() {
		if v := t.decide(); !v.Allowed {
			return v
		}
	}
	return t.hold(nil)
}

// removeAddition lets anyone remove a file or folder that the source does not have.
func (t *trial) removeAddition(h *heldFile, at *subject) verdict {
	if !at.Scope.Writable {
		return t.decide()
	}
	v := t.removeHeld(h.Change)
	if !v.Allowed || h.denied || h.obeyed { // Without the record, the index would bring a stand-in back.
		return v
	}
	if err := t.judge.held.End(append(t.judge.held.Below(h.Path), h.Change)...); err != nil {
		return t.cannotHold(err)
	}
	return v
}

// removeFolder rules on an rmdir. h is the folder's own held change, if any.
func (t *trial) removeFolder(h *heldFile) verdict {
	judge, store, folder := t.judge, t.judge.held, t.op.Path
	inside := store.In(folder)
	if h == nil && len(inside) == 0 {
		if v := t.decide(); v.Allowed || !t.checksOut() {
			return v
		}
	}
	at, refusal := t.locate(&t.op.Subject)
	if refusal != nil {
		return *refusal
	}
	at.isDir = true
	byGit := t.checksOut()
	// git rm and git apply also try to remove the folder of a file, and count on that to fail unless it is empty.
	knowsHidden := byGit || t.byGit("rm") || t.byGit("apply")
	if t.keepsHeldFile(&at, inside, knowsHidden) || byGit && !t.emptyToGit(&at) {
		return *failWith(unix.ENOTEMPTY)
	}
	if h != nil && h.isAddition() {
		return t.removeAddition(h, &at)
	}
	// A folder that looks empty to git may have files in the source.
	if byGit && (h != nil && h.hidden || slices.ContainsFunc(inside, func(c *held.Change) bool { return c.Source != held.Version{} })) {
		return t.hold(nil)
	}
	v := t.decide()
	if !v.Allowed {
		return t.holdIfGit(v)
	}
	afterSuccess(&v.Ruling, func() { judge.tellOfStore(store.End(store.Below(folder)...)) })
	return v
}

// keepsHeldFile reports whether the caller knows of a file that git has put in a folder. git knows of the hidden ones too.
func (t *trial) keepsHeldFile(folder *subject, inside []*held.Change, byGit bool) bool {
	entries := t.forEntries()
	return slices.ContainsFunc(inside, func(c *held.Change) bool {
		h, err := entries.findHeld(c, &subject{Place: t.epoch.places.Child(&folder.Place, c.Path, tables.Identity{}), Path: c.Path})
		return err != nil || h != nil && h.Git != nil && (byGit || !h.hidden && entries.showsGits(h))
	})
}

// emptyToGit reports whether git has removed all that a folder had. Of a hidden folder, that is what the index has.
func (t *trial) emptyToGit(folder *subject) bool {
	if t.denial(folder, tables.Read).denies() {
		for path := range t.epoch.git.ExpectedBelow(t.ctx, folder.Path) {
			if t.judge.held.At(path) == nil {
				return false
			}
		}
		return true
	}
	if !folder.Stat.IsDir() {
		return true
	}
	entries, err := t.judge.source.List(folder.Path, -1)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return t.judge.held.At(host.Join(folder.Path, entry.Name())) == nil
	})
}

// amongHeld completes an allowed ruling on a name that has no held change itself, but may lie beside or above some.
func (t *trial) amongHeld(v verdict) verdict {
	judge, store, op := t.judge, t.judge.held, t.op
	if parent, _ := host.Split(op.Path); v.Substitute == nil && store.At(parent) != nil && op.InMadeUpFolder() {
		if t.makesName() {
			return t.hold(nil)
		}
		return verdict{Ruling: tables.Ruling{Hidden: true}}
	}
	switch {
	case op.Op == tables.OpLookup && op.Stat.IsDir():
		t.partListings(&v)
	case t.replacesIndex():
		gitDir, _ := host.Split(op.Path)
		judge.tellOfStore(t.endDropped(gitDir))
		later := t.forEntries()
		afterSuccess(&v.Ruling, func() { judge.tellOfStore(later.noteStaged(gitDir)) })
	case op.Op == tables.OpMkdir && len(store.Below(op.Path)) > 0: // The host has removed the folder that they were in.
		folder := op.Path
		afterSuccess(&v.Ruling, func() { judge.tellOfStore(store.End(store.Below(folder)...)) })
	case op.Op == tables.OpRename && op.Stat.IsDir() && !t.op.Exchanges() && len(store.Below(op.Path)) > 0:
		from, to := op.Path, op.To.Path
		afterSuccess(&v.Ruling, func() { judge.tellOfStore(store.Move(from, to)) })
	}
	return v
}

// endDropped ends the additions that the host's git has taken out of an index, before a new one hides who did.
func (t *trial) endDropped(gitDir string) error {
	return t.judge.held.End(slices.DeleteFunc(t.judge.held.Below("/"), func(c *held.Change) bool {
		if c.GitDir != gitDir || !c.WasStaged() {
			return true
		}
		state, err := c.State(t.judge.source.Tree)
		return err != nil || !state.Outdated(func() bool { return t.epoch.git.Tracks(t.ctx, c.Path) })
	})...)
}

// noteStaged is for a new index that the view has put in a git folder.
func (t *trial) noteStaged(gitDir string) (err error) {
	for _, c := range t.judge.held.Below("/") {
		if c.GitDir == gitDir && c.Source.Mode&unix.S_IFMT != unix.S_IFREG {
			err = errors.Join(err, c.NoteStaged(t.epoch.git.Tracks(t.ctx, c.Path)))
		}
	}
	return err
}

// partListings keeps git and other programs from each other's listing of a folder, if an obeyed file is in only one.
// The kernel keeps a listing for as long as the folder's mtime stays, so git is shown another.
func (t *trial) partListings(v *verdict) {
	differs := slices.ContainsFunc(t.judge.held.In(t.op.Path), func(c *held.Change) bool {
		gits, _ := c.Stat()
		inBoth := gits != nil && c.Source.Mode&unix.S_IFMT == gits.Mode&unix.S_IFMT
		return !inBoth && t.obeyed(&subject{Place: t.epoch.places.ByName(c.Path), Path: c.Path}, false)
	})
	if !differs {
		return
	}
	v.Fleeting = true
	if t.judge.processes().Program(t.op.PID) == "git" {
		st := *cmp.Or(v.Stat, t.op.Stat)
		st.Mtime = st.Mtime.Add(time.Nanosecond)
		v.Stat = &st
	}
}

func (j *Judge) tellOfStore(err error) {
	if err != nil {
		j.report(Record{Notice: "held.store_failed", Sentence: escape.Text("git's held changes could not be kept up to date: " + err.Error() + ".")})
	}
}
