// Package denyfs shows a folder minus what the rules deny, and confines commands to such a view.
//
// [Mount] is denyfs mount and [Run] is denyfs run, with the same checks, rule sources, audit file and asks.
// One process may have any number of each. The view is for other programs: a process that uses a view
// which it also serves can wait on itself for ever.
//
// Run starts this program again as the sandbox's first process. This package takes that over before main.
package denyfs
