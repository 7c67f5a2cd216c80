package tables

// OpFtruncate empties a file through a handle. The handle's own ruling stands, so only the loss of data is judged.
const OpFtruncate Op = "ftruncate"

// Users is what a Subject's File can also be, so that a judge can tell a database's own program from one that tidies up.
// Without it, nobody counts as using a database.
type Users interface {
	// Lockers returns the processes that have taken a record lock on a file, and have not closed it since.
	Lockers(Identity) []uint32
	// OpenForWriting reports whether any handle can change a file.
	OpenForWriting(Identity) bool
}
