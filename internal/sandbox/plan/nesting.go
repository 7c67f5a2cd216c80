package plan

import (
	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
)

// Landlock's guard on sockets forbids every mount, so an agent that has a sandbox of its own must do without it.
// Nobody asked for that, so run makes up for it: it filters the system folders in which services keep sockets,
// and forbids the cgroup namespaces in which the host's cgroups could be mounted.

// socketFolders are those system folders. The parts of them that are systemParts stay native.
var socketFolders = []string{"/etc", "/opt", "/nix"}

// nests reports whether the command may mount in namespaces of its own.
func (r Request) nests() bool { return r.Nested || r.Agent != nil && r.Agent.Bubblewrap }

// nestsUnasked reports whether only the agent's sandbox keeps Landlock from guarding sockets.
func (r Request) nestsUnasked() bool { return r.nests() && !r.Nested && confine.CanGuardSockets() }

// whyFilteredForAgent says why a system folder cannot be native while the request's agent runs, or returns "".
func (r Request) whyFilteredForAgent(folder string) string {
	switch {
	case r.Agent != nil && host.Holds(folder, agents.Folder):
		return r.Agent.Title + "'s note is added to it"
	case r.nestsUnasked() && host.HoldsAny(folder, socketFolders):
		return "it may hold sockets, which Landlock cannot guard beside " + r.Agent.Title + "'s own sandbox"
	}
	return ""
}
