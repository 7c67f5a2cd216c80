// Package gitfiles reads the files of a git folder that a verdict can depend
// on: the index, the config, and the .git and commondir files.
//
// The agent can write all of them, so every reader works on bytes that it is
// handed, within a stated limit, and takes time in proportion to them.
//
// go-git is not used. It cannot read a split index, and its config reader is a
// general INI parser: wherever that differs from git's own, a key that runs a
// program would pass unseen.
package gitfiles
