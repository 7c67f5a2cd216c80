package tables

// View describes a mount to the judge that is about to rule for it.
type View struct {
	// Source and Mountpoint are canonical. Mountpoint is empty if the view is mounted in another namespace.
	Source, Mountpoint string
	ReadOnly           bool
	// Shared says that other users can use the view.
	Shared bool
}
