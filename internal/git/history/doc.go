// Package history keeps a denied file's past out of what a view shows of git's folders.
//
// A scan (scan.go, walk.go) finds each path that each blob has had, and keeps that in a book, as facts (facts.go)
// that hold under any rules. The rules then sort the blobs (verdicts.go):
//
//   - A withheld blob has had a path that counts. It reads as a placeholder.
//   - A stray blob is one that nothing names and the view did not write, so its path is unknown. It is absent.
//   - Any other is shown.
//
// No file of a store is opened before it has been scanned (reads.go). A pack is shown with those blobs blanked (mask.go, maskedfiles.go),
// and beside it a pack of the allowed blobs that were built on them (extracts.go).
// A store that shows a placeholder or a masked pack is guarded: it can only be added to (changes.go), with objects
// that are what their names say (screen.go). copies.go has the places beside the objects where git leaves a file's bytes.
//
// What the view writes proves nothing. A path from one of its commits can withhold a blob, but never makes one any less stray.
//
// # Locks
//
// A store's turn is held for the whole of a scan, so an operation never waits for it, but hands back an [Answer] with a Wait.
// The locks of the [Guard] and of a store's memory are brief, and are taken after a turn, or alone.
package history
