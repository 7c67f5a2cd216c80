// Package judge gives one verdict for one operation.
//
// The rows say what is denied or asked about by name. A [Judge] adds what a
// name cannot tell: that git tracks a file, that it is another name for a
// denied one, where a link leads, what a renamed folder holds, and what a
// person or a hook has answered. [Judge.Judge] answers a filesystem and
// [Judge.Check] a person, by the same code.
//
// What could not be checked is refused. An operation that no row touches costs
// one step of the tables and no system call.
//
// This package only decides. It looks at the source from its descriptor, through
// internal/host, and asks internal/places which rows hold at a path, internal/twins
// about hard links, and internal/git/gitview what git is to be shown.
//
// # Locks
//
// An operation is judged under the filesystem's lock on names. So a wait for a
// person, a hook or a scan is handed back as the ruling's Await, and so is any
// call of the listeners. A lock is taken only before those that follow it here:
//
//  1. The filesystem's lock on names.
//  2. The lock on the held changes that the kernel has kept.
//  3. A repository's lock on reading its index, the one on making its owned copy, or the held changes' locks.
//  4. One of these, which are never held together: the registry of repositories, a search's
//     list of scans, a scan's results, the reading of mounts, the screenings, pointedAt, a cache.
//
// Three stand apart, and no operation takes them: followingHeld and below it the listeners' lock,
// under which the filesystem drops its caches, and attaching, under which the rules are called.
package judge
