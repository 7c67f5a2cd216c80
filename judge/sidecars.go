package judge

import (
	"io"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// SQLite keeps part of a database in sidecars: commits in the first of these, and in the second what undoes half of one.
const (
	walSuffix     = "-wal"
	journalSuffix = "-journal"
	shmSuffix     = "-shm"
)

// databaseOf returns the path of the database that a file would be a sidecar of, and the file's suffix.
func databaseOf(path string) (database, suffix string) {
	for _, suffix := range []string{walSuffix, journalSuffix, shmSuffix} {
		if database, ok := strings.CutSuffix(path, suffix); ok && !strings.HasSuffix(database, "/") {
			return database, suffix
		}
	}
	return "", ""
}

// keepSidecar puts the loss of a sidecar to the rows that guard its database.
func (t *trial) keepSidecar(at *subject) *verdict {
	path, suffix := databaseOf(at.Path)
	if path == "" || !t.losesData() || !at.Stat.IsRegular() {
		return nil
	}
	database := t.locator.Locate(t.ctx, t.epoch.places, &tables.Subject{Path: path, Folders: at.Folders})
	rows := database.Match(tables.Write, false)
	if rows.Deny == nil && len(rows.Asks) == 0 {
		return nil
	}
	st, err := t.judge.source.Lstat(path)
	if err != nil && !host.Absent(err) {
		return t.notReady(at.Path, err, "Try again.")
	}
	// The answer must not tell whether a hidden database is there.
	if hidden := database.Match(tables.Read, false).Deny != nil; !hidden && (st == nil || st.IsDir()) {
		return nil
	}
	own := st != nil && t.callerUses(at, st, suffix)
	// A reader resets the shared memory too, but only a writer has cause to drop the other two.
	if rows.Deny != nil && !rows.Deny.SparesPublic() && !rows.Deny.SparesMost() && (!own || suffix != shmSuffix) {
		return t.deniedBy(audit.CauseDatabase, at.Path, tables.Write, rows.Deny, "it is part of a database that %s denies")
	}
	if own || st == nil {
		return nil
	}
	old := t.judge.predates(t.judge.source.Subject(path, st))
	for _, row := range rows.Asks {
		if row.Group == "" || row.Group == tables.GroupData && old && !t.committed(at.Path, at.Subject) {
			t.raise(rowAsk(at.Path, tables.Write, row).because("it is part of a database, and may hold its latest commits"))
		}
	}
	return nil
}

// openSidecar keeps a denied database's content from being read or changed through a sidecar.
// The shared memory holds none, and a reader must be able to make an empty -wal file.
func (t *trial) openSidecar(at *subject) *verdict {
	path, suffix := databaseOf(at.Path)
	if path == "" || suffix == shmSuffix || !at.Stat.IsRegular() {
		return nil
	}
	database := t.locator.Locate(t.ctx, t.epoch.places, &tables.Subject{Path: path, Folders: at.Folders})
	if row := database.Match(t.op.Face(), false).Deny; row != nil && !row.SparesPublic() && t.mayBeSQLite(path) {
		return t.deniedBy(audit.CauseDatabase, at.Path, t.op.Face(), row, "it is part of a database that %s denies")
	}
	return nil
}

// mayBeSQLite tells a database from a file that only has a neighbour with a name such as work-journal.
func (t *trial) mayBeSQLite(path string) bool {
	const magic = "SQLite format 3\x00"
	st, err := t.judge.source.Lstat(path)
	if err != nil || !st.IsRegular() {
		return err != nil && !host.Absent(err)
	}
	file, err := t.judge.source.OpenFile(path, st)
	if err != nil {
		return true
	}
	defer file.Close()
	header, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return err != nil || string(header) == magic
}

// callerUses reports whether the caller is doing what SQLite does to the files of a database that it has open.
func (t *trial) callerUses(at *subject, database *tables.Stat, suffix string) bool {
	users, known := at.File.(tables.Users)
	if !known || t.op.Op != tables.OpUnlink && t.op.Op != tables.OpFtruncate {
		return false
	}
	lockers := users.Lockers(database.Identity)
	if len(lockers) == 0 {
		// SQLite can be told to take no locks, and still drops each journal that it makes.
		return suffix == journalSuffix && users.OpenForWriting(database.Identity) && !t.judge.predates(at.Subject)
	}
	return slices.Contains(lockers, t.op.PID) || slices.ContainsFunc(lockers, t.callerIsThreadOf)
}

// callerIsThreadOf goes by the command line: a lock names a process, and any other request only a thread.
func (t *trial) callerIsThreadOf(pid uint32) bool {
	arguments := t.arguments(t.op.PID)
	return len(arguments) > 0 && slices.Equal(arguments, t.arguments(pid))
}

// hasSidecar reports whether a database has content in a sidecar, or may have.
func (t *trial) hasSidecar(database, suffix string) bool {
	st, err := t.judge.source.Lstat(database + suffix)
	if err != nil {
		return !host.Absent(err)
	}
	return st.Size > 0
}

// ftruncate judges the emptying of a file through a handle.
func (t *trial) ftruncate(at *subject) *verdict {
	if at.Stat == nil || at.Stat.Size == 0 || at.Stat.Nlink == 0 {
		return nil
	}
	for _, row := range at.Match(tables.Write, false).Asks {
		if row.Group != tables.GroupData {
			continue
		}
		// SQLite empties a database when it rolls back its first transaction.
		if rollsBack := t.hasSidecar(at.Path, journalSuffix) && t.callerUses(at, at.Stat, ""); !rollsBack {
			t.raiseData(at, rowAsk(at.Path, tables.Write, row))
		}
	}
	return t.keepSidecar(at)
}
