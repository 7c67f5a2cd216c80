// Package host is the one way to the machine's files, mount table and processes.
//
// An agent can plant a link or a FIFO at any name, and any disk can hang. So an open here follows no link,
// a [Tree] is reached from its descriptor, links are followed only by [Walk], and a call that may hang has a time limit.
// The only changes that the package makes to a tree are in writes.go.
package host
