package judge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// maxMoved bounds the entries that one rename has compared, since every other operation waits for it.
const maxMoved = 1_000_000

const reasonReadFreely = "it could be read freely under its new name"

var errTooManyMoved = fmt.Errorf("it holds over %d entries that the rules might treat differently", maxMoved)

// relocate judges a link, a rename or an exchange.
func (t *trial) relocate(from *subject) *verdict {
	to, refusal := t.locate(&t.op.To)
	if refusal != nil {
		return refusal
	}
	refusal = t.move(from, &to)
	if refusal == nil && t.op.Exchanges() {
		refusal = t.move(&to, from)
	}
	if refusal != nil {
		return refusal
	}
	if from.isDir || to.isDir {
		if err := t.epoch.twins.AwaitScans(&t.waiter); err != nil {
			return t.notReady(from.Path, err, "Try again.")
		}
	}
	return t.screenPaths(from.Path, to.Path)
}

// receives reports whether the operation puts a file at a subject's name.
func (t *trial) receives(at *subject) bool { return at.Subject == &t.op.To || t.op.Exchanges() }

// incoming is the file that a subject receives.
func (t *trial) incoming(at *subject) *tables.Subject {
	if at.Subject == &t.op.To {
		return &t.op.Subject
	}
	return &t.op.To
}

// move judges one file's or folder's getting a new name.
func (t *trial) move(from, name *subject) *verdict {
	if refusal := t.write(from); refusal != nil {
		return refusal
	}
	// The name is judged for what is there now, and for what will be.
	if name.Stat != nil && name.isDir != from.isDir {
		if refusal := t.write(name); refusal != nil {
			return refusal
		}
	}
	to := *name
	to.isDir = from.isDir
	if refusal := t.write(&to); refusal != nil {
		return refusal
	}
	t.raiseWriteAsks(from)
	t.raiseWriteAsks(&to)
	return t.carry(from, &to)
}

// carry judges what a move takes along: the asks of a file, the way that a symlink leads, and all that a folder holds.
func (t *trial) carry(from, to *subject) *verdict {
	for _, row := range lostAsks(&from.Place, &to.Place, tables.Read, from.isDir) {
		t.raise(rowAsk(from.Path, tables.Read, row).because(reasonReadFreely))
	}
	switch {
	case from.Stat.IsSymlink():
		return t.placeSymlink(&to.Place, to.Path)
	case from.isDir:
		return t.moveFolder(from, &to.Place)
	}
	return nil
}

// lostAsks returns the ask rows that hold at one place and not at the other.
func lostAsks(from, to *places.Place, face tables.Face, isDir bool) []*tables.Row {
	kept := to.Match(face, isDir).Asks
	return slices.DeleteFunc(from.Match(face, isDir).Asks, func(row *tables.Row) bool {
		return slices.ContainsFunc(kept, func(other *tables.Row) bool {
			return other == row || row.Group != "" && other.Group == row.Group && other.Git == row.Git
		})
	})
}

// A folderMove compares the verdicts on everything in a folder, at its old name and at its new one.
type folderMove struct {
	trial    *trial
	from, to string
	seen     int
	refusal  *verdict
}

var errRefused = errors.New("refused")

func (t *trial) moveFolder(from *subject, to *places.Place) *verdict {
	if from.Scope.Pinned {
		return t.pinned(from.Path)
	}
	if to.Scope.Pinned {
		return t.pinned(to.Path)
	}
	t.raiseDiversions(from.Path, to.Path)
	// The walk has a trial of its own, so that no other operation's has to leave the stack.
	inner := *t
	m := folderMove{trial: &inner, from: from.Path, to: to.Path}
	err := m.folder(t.judge.source.Folder, cmp.Or(from.Stored, from.Path), &from.Place, to)
	t.asks = inner.asks
	if err != nil && m.refusal == nil {
		return t.notReady(from.Path, fmt.Errorf("what the folder holds could not be checked (%w)", err),
			"Make every folder in it readable, or move it in parts.")
	}
	return m.refusal
}

func (m *folderMove) folder(open func(string) (host.Folder, error), name string, from, to *places.Place) error {
	if from.Rows().SameBelow(to.Rows()) && !m.trial.judge.layout.Mounts.Table().BindsBelow(from.Path) {
		return nil
	}
	if m.trial.withholdsHistory() {
		m.trial.epoch.history.Meet(from.Path)
	}
	dir, err := open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.Entries(-1)
	m.seen += len(entries)
	if m.seen > maxMoved {
		return errTooManyMoved
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = m.entry(dir, entries[i], from, to)
	}
	return err
}

func (m *folderMove) entry(dir host.Folder, entry fs.DirEntry, fromFolder, toFolder *places.Place) error {
	t, name := m.trial, entry.Name()
	var id tables.Identity
	if entry.IsDir() {
		st, err := dir.Stat(name)
		if err != nil {
			return err
		}
		id = st.Identity
	}
	from := t.epoch.places.Child(fromFolder, host.Join(fromFolder.Path, name), id)
	// A folder's identity vouches for its view only until the heads are next placed, so the new name must do without.
	to := t.epoch.places.Named(toFolder, name)
	m.refusal = m.compare(&from, &to, entry.IsDir())
	if m.refusal == nil && entry.Type() == fs.ModeSymlink {
		m.refusal = t.placeSymlink(&to, m.to)
	}
	switch {
	case m.refusal != nil:
		return errRefused
	case entry.IsDir():
		m.raiseMarks(&from, &to)
		return m.folder(dir.Folder, name, &from, &to)
	}
	m.raiseAsks(&from, &to)
	return nil
}

// compare refuses an entry that is denied at one end only. The sentence does not name it.
func (m *folderMove) compare(from, to *places.Place, isDir bool) *verdict {
	inHome := from.Scope.Backing != tables.InSource && to.Scope.Backing != tables.InSource
	if !inHome && (from.Scope.Shown != to.Scope.Shown || from.Scope.Writable != to.Scope.Writable) {
		return m.trial.pinned(m.from)
	}
	for _, face := range []tables.Face{tables.Read, tables.Write} {
		before, after := from.Match(face, isDir).Deny, to.Match(face, isDir).Deny
		if !deniesAlike(before, after) {
			before, after = m.unlessSpared(before, from.Path), m.unlessSpared(after, from.Path)
		}
		if !deniesAlike(before, after) {
			stricter := before
			if strictness(after) > strictness(before) {
				stricter = after
			}
			return m.trial.deniedBy(audit.CauseFolderContent, m.from, tables.Write, stricter, "moving the folder would change what %s denies in it")
		}
	}
	return nil
}

// strictness orders rows by how little of a file they let through, so that no move brings one under a milder row.
func strictness(row *tables.Row) int {
	switch {
	case row == nil:
		return 0
	case row.Effect == tables.Mask && row.Kind() == tables.BuiltIn:
		return 1
	case row.UntrackedOnly:
		return 2
	case row.SparesPublic():
		return 3
	case row.Effect == tables.Mask:
		return 4
	}
	return 5
}

func deniesAlike(a, b *tables.Row) bool {
	return strictness(a) == strictness(b) && (a == nil || a.Format == b.Format)
}

// unlessSpared returns nil for a row that has no secret to guard in the file at path.
func (m *folderMove) unlessSpared(row *tables.Row, path string) *tables.Row {
	if !row.SparesMost() {
		return row
	}
	t := m.trial
	st, err := t.judge.source.Lstat(path)
	if file := t.judge.source.Subject(path, st); err == nil && (t.leavesAlone(row, path, file) || t.epoch.git.Authored(file)) {
		return nil
	}
	return row
}

// raiseAsks asks about the folder for each row that a file in it would leave or come under.
func (m *folderMove) raiseAsks(from, to *places.Place) {
	for _, face := range []tables.Face{tables.Read, tables.Write} {
		for _, row := range lostAsks(from, to, face, false) {
			if row.Group != tables.GroupData || m.irreplaceable(from.Path) {
				m.trial.raise(rowAsk(m.from, face, row).because("moving this folder takes files out of the rule"))
			}
		}
		for _, row := range lostAsks(to, from, face, false) {
			if row.Group != tables.GroupData {
				m.trial.raise(rowAsk(m.to, face, row).because("moving a folder here brings files under the rule"))
			}
		}
	}
}

// raiseMarks asks about a folder that matters to git even while it is empty.
func (m *folderMove) raiseMarks(from, to *places.Place) {
	for _, row := range lostAsks(to, from, tables.Write, true) {
		if row.Git == tables.GitMark {
			m.trial.raise(rowAsk(m.to, tables.Write, row))
		}
	}
}

func (m *folderMove) irreplaceable(path string) bool {
	st, err := m.trial.judge.source.Lstat(path)
	return err != nil || m.trial.irreplaceable(m.trial.judge.source.Subject(path, st))
}
