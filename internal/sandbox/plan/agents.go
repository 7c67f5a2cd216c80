package plan

import (
	"path/filepath"
	"slices"
	"strings"
)

// Agent is a coding agent whose state is shown while it is the command.
type Agent struct {
	Name string
	// Package is what a launcher calls it.
	Package string
	// State is spelled as the paths of a table of places.
	State  string
	Reason string
}

// Agents are the agents that run knows.
var Agents = []Agent{
	{"claude", "@anthropic-ai/claude-code", "~/.claude $CLAUDE_CONFIG_DIR ~/.claude.json.* ~/.local/state/claude", "login, history and locks"},
	{"codex", "@openai/codex", "~/.codex $CODEX_HOME", "login and sessions"},
	{"gemini", "@google/gemini-cli", "~/.gemini", "login and sessions"},
	{"aider", "aider-chat", "~/.aider.*", "settings and caches"},
	{"opencode", "opencode-ai", "~/.config/opencode ~/.local/share/opencode ~/.local/state/opencode", "login and sessions"},
}

// launchers run the program or package that their first operand names.
var launchers = []string{"env", "npx", "pnpx", "bunx", "uvx"}

// isRunBy reports whether a command line starts the agent.
func (a Agent) isRunBy(args []string) bool {
	for i, arg := range args {
		isOption := i > 0 && (strings.HasPrefix(arg, "-") || strings.Contains(arg, "="))
		if !isOption && !slices.Contains(launchers, filepath.Base(arg)) {
			return filepath.Base(arg) == a.Name || arg == a.Package || strings.HasPrefix(arg, a.Package+"@")
		}
	}
	return false
}

func (a Agent) state() placeRow {
	return placeRow{writable, a.State, a.Name + "'s " + a.Reason}
}
