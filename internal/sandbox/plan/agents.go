package plan

// Agent is a coding agent whose state is shown while it is the command.
type Agent struct {
	Name string
	// State is spelled as the paths of a table of places.
	State  string
	Reason string
}

// Agents are the agents that run knows.
var Agents = []Agent{
	{"claude", "~/.claude $CLAUDE_CONFIG_DIR ~/.claude.json.* ~/.local/state/claude", "login, history and locks"},
	{"codex", "~/.codex $CODEX_HOME", "login and sessions"},
	{"gemini", "~/.gemini", "login and sessions"},
	{"aider", "~/.aider.*", "settings and caches"},
	{"opencode", "~/.config/opencode ~/.local/share/opencode ~/.local/state/opencode", "login and sessions"},
}

func (a Agent) state() placeRow {
	return placeRow{writable, a.State, a.Name + "'s " + a.Reason}
}
