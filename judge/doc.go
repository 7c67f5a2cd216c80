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
package judge
