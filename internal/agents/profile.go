// Package agents holds what denyfs knows of each coding agent, as data: where it keeps its login, settings and
// state, which of a project's files make it start programs, and how to give it a note. It does no I/O.
//
// A path starts at the home (~) unless its field says otherwise. Only its last segment may hold a glob.
package agents

import (
	"path"
	"strings"
)

// Profile describes one agent.
type Profile struct {
	// Name is the agent's command, and the value of --agent.
	Name string
	// Title is what its makers call it.
	Title string
	// Packages are what launchers such as npx call it.
	Packages []string

	// Moved says where a variable moves a path, and all below it.
	Moved map[string]string
	// Folders hold its state, which is private but for what the next fields name.
	Folders Entries
	// Login is shared with the host: its credentials, with their locks and temporary files.
	Login Entries
	// LoginPrograms, if set, picks from the strings in a login those that make the agent run something. A command may add none.
	LoginPrograms func(values []string) []string
	StateFile     *StateFile // nil if it keeps none
	// KeyFiles are env files that may hold its key. They can set any variable, so they are lent.
	KeyFiles Entries
	// Settings are lent, and a change may not weaken them. The variables that they name are kept.
	Settings Entries
	// Lent are its instructions, skills, commands, plug-ins and downloaded programs.
	Lent Entries
	// ProjectLent start at the project root. They are settings that the agent saves for one person.
	ProjectLent Entries
	// Databases are its SQLite files, without their -wal, -shm and -journal files.
	Databases Entries
	// Sessions returns the folders in which it files the sessions of a working directory. It may be nil.
	Sessions func(dir string) []string
	// Instructions are names that it reads in the folders above the working directory.
	Instructions Entries

	// Variables are globs for the variables that it needs to reach its provider.
	Variables Entries
	// Providers has, by the variable that chooses a provider, those that it then needs as well.
	Providers map[string]string
	// IgnoreFiles start at the project root, and list what the agent keeps from its model.
	IgnoreFiles Entries

	// Programs start at any folder of a project. From these files and folders it starts programs, if it is run there.
	Programs Entries
	// Bubblewrap says that it can confine its commands with bubblewrap, which must then be able to mount.
	Bubblewrap bool
	// MountPoints are the names of empty files that it makes for its sandbox, besides those that bubblewrap makes.
	MountPoints Entries
	// Briefing is how it is told of denyfs.
	Briefing Briefing
}

// Locate returns where one of the profile's paths is. folder gives a variable's value, or "" if that is no absolute path.
func (p *Profile) Locate(word, home string, folder func(variable string) string) string {
	for from, to := range p.Moved {
		variable, below, _ := strings.Cut(strings.TrimPrefix(to, "$"), "/")
		if rest, inside := strings.CutPrefix(word+"/", from+"/"); inside && folder(variable) != "" {
			return path.Join(folder(variable), below, rest)
		}
	}
	return path.Join(home, strings.TrimPrefix(word, "~"))
}

// StateFile is a JSON file in which an agent keeps its login among state that it rewrites all the time.
// A project gets a copy, which is private but for the login.
type StateFile struct {
	Name string
	// Login are the keys that hold on both sides.
	Login []string
	// Projects is the key of an object with an entry for each project's folder.
	Projects string
	// LeftOut are the other keys that tell of other projects.
	LeftOut []string
}

// Entry is some words that share a reason.
type Entry struct {
	// Words are separated by white space.
	Words  string
	Reason string
}

// Entries is one of a profile's lists.
type Entries []Entry

// All returns the words of every entry.
func (entries Entries) All() []string {
	var words []string
	for _, entry := range entries {
		words = append(words, strings.Fields(entry.Words)...)
	}
	return words
}
