// Package fs is the FUSE filesystem. It shows a source folder minus what a [Judge] refuses,
// and knows nothing of rules.
//
// Every operation on a name or a node passes one gate, in gate.go, which resolves the path beneath
// the source without following symlinks, asks the judge, and hands back the descriptors that it
// judged. Operations act on those and never on a path. A handle that is already open keeps its verdict.
//
// The kernel caches what was allowed for as long as it is true. inotify reports the host's changes,
// and [Server.DropCaches] reports the judge's. What cannot be watched is cached for half a second.
//
// File watchers in the view are told of the host's changes by the relay, in relay.go.
//
// A process that serves a mount must not itself use that mount: if it dies with a request of its
// own outstanding, nothing is left to answer.
//
// # Lock order
//
// A thread takes these locks from the top down:
//
//	notifier.replaying      held for a quarter of a second at most
//	filesystem.catchingUp, watcher.reading
//	filesystem.reviewing, filesystem.screening
//	filesystem.names        held while the judge is asked, so the judge's locks come below it
//	locks.Table
//	nodeTable
//	notifier, source, rounds, retries, reopens   each is taken last
//
// A wait for a person, a hook or a search holds none of them.
package fs
