package agents

import (
	"slices"
	"strings"
)

var pi = &Profile{
	Name: "pi", Title: "pi", Packages: []string{"@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent"},
	Moved:   map[string]string{"~/.pi/agent": "$PI_CODING_AGENT_DIR"},
	Folders: Entries{{"~/.pi/agent", "logs, and the sessions of every project"}},
	Login: Entries{
		{"~/.pi/agent/auth.json*", "its logins and keys, with their lock"},
		{"~/.pi/agent/mcp-auth.json*", "the logins of its MCP servers"},
	},
	LoginPrograms: func(values []string) []string { // It runs a key that starts so, to get the real one.
		return slices.DeleteFunc(values, func(value string) bool { return !strings.HasPrefix(value, "!") })
	},
	Settings: Entries{{"~/.pi/agent/settings.json ~/.pi/agent/models.json ~/.pi/agent/mcp.json", "packages, providers and servers"}},
	Lent: Entries{
		{"~/.pi/agent/*.md ~/.pi/agent/*.MD", "your instructions"},
		{"~/.pi/agent/extensions ~/.pi/agent/skills ~/.pi/agent/prompts ~/.pi/agent/npm ~/.pi/agent/git", "what you added to it"},
		{"~/.pi/agent/keybindings.json ~/.pi/agent/themes", "how it looks and is typed at"},
		{"~/.pi/agent/trust.json", "the folders that you trusted"},
		{"~/.pi/agent/bin", "programs that it downloaded"},
	},
	Sessions: func(dir string) []string {
		name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(dir, "/"))
		return []string{"~/.pi/agent/sessions/--" + name + "--"}
	},
	Instructions: Entries{{"AGENTS.override.md AGENTS.md CLAUDE.md", "it reads these in every folder above"}},
	Variables:    Entries{providerKeys},
	Programs: Entries{
		{".pi/mcp.json", "an agent starts the servers listed here"},
		{".pi/settings.json", reasonSettings},
		{".pi/extensions .pi/npm .pi/git", reasonHooks},
	},
	Briefing: Briefing{Within: "~/.pi/agent/extensions", Files: []File{{"denyfs.js", piExtension}}},
}
