// Package tables holds the rule language. It parses rows, compiles them into the
// read and write tables, and matches a path against those a segment at a time.
//
// It does no I/O. A row says what it is anchored at; which folders those are is for
// package homeview to find, and arrives here as a list of [Placed] patterns.
package tables
