// Package plan decides which places of the host a confined command sees.
//
// A [Plan] answers the judge's questions of scope, and lists the mounts that package confine builds a root from.
package plan
