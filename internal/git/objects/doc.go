// Package objects reads git's object stores: loose objects, packs and their deltas, with SHA-1 or SHA-256 ids.
//
// The agent can write a store, so nothing in one is trusted. Every size, depth and count has a limit, files are read
// through a cache of fixed size and never mapped, and a delta's base is looked for only in the delta's own pack:
// one that could name any other object would give that away a byte at a time.
//
// go-git is not used. It holds whole indexes in memory, and sets no limit on a delta's depth or result.
package objects
