package tables

// Backing says where a view keeps a name, if not in the source.
type Backing uint8

// The backings. All but the first are in a project's private home.
const (
	InSource Backing = iota
	// Private is the private home's alone. A folder or link on the way to something of the source's stays the source's.
	Private
	// Database is a private SQLite file, which is shown as a link into a natively mounted folder.
	Database
	// Lent is the source's until it is changed.
	Lent
	// LentSettings is a lent file that a change may not weaken.
	LentSettings
)
