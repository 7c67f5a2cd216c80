package tables

// Scope says how much of a path a view offers, before any row applies.
// The zero Scope offers nothing.
type Scope struct {
	Shown bool
	// Passage marks a folder or link that is there only on the way to something shown.
	Passage  bool
	Writable bool
	// Pinned marks a name that a later view will resolve in order to show what is there.
	// It may not become a symlink, and no folder may be moved to or from it.
	Pinned bool
	// AnchoredOnly leaves out the rows that match at any depth.
	AnchoredOnly bool
	// Login marks the running agent's login or key, which no built-in or borrowed row hides.
	Login bool
	// Merged marks a folder whose listing has names from the private home.
	Merged bool
	// Backing says what part the private home has in the path. The other fields speak of the source's file.
	Backing Backing
}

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
