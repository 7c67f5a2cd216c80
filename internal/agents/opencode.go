package agents

import (
	"slices"
	"strings"
)

var opencode = &Profile{
	Name: "opencode", Title: "opencode", Packages: []string{"opencode-ai"},
	Folders: Entries{{
		"~/.config/opencode ~/.local/share/opencode ~/.local/state/opencode ~/.cache/opencode",
		"sessions, snapshots and logs, from every project",
	}},
	Login: Entries{{"~/.local/share/opencode/auth.json* ~/.local/share/opencode/mcp-auth.json*", "its logins, and those of its MCP servers"}},
	LoginPrograms: func(values []string) []string { // It fetches settings from the address of a login of this type.
		fetches := slices.Contains(values, "wellknown")
		return slices.DeleteFunc(values, func(value string) bool { return !fetches || !strings.Contains(value, ":") })
	},
	Settings: Entries{{
		"~/.config/opencode/opencode.json ~/.config/opencode/opencode.jsonc ~/.config/opencode/config.json",
		"providers, permissions and servers",
	}},
	Lent: Entries{
		{"~/.config/opencode ~/.opencode", "your instructions, agents, commands, tools and plug-ins, and its own program"},
		{"~/.claude/CLAUDE.md ~/.claude/skills", "it reads Claude Code's too"},
		{"~/.cache/opencode/bin ~/.cache/opencode/packages", "language servers and plug-ins that it downloaded"},
		{"~/.local/state/opencode/model.json ~/.local/state/opencode/kv.json", "the model and theme that you chose"},
	},
	Databases:    Entries{{"~/.local/share/opencode/*.db", "the sessions of every project"}},
	Instructions: Entries{{"AGENTS.md CLAUDE.md", "outside a repository it reads these in every folder above"}},
	Variables:    Entries{{"OPENCODE_*", "its own service's key, and its server's password"}, providerKeys},
	Programs: Entries{
		{"opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc tui.json .opencode/tui.json .opencode/tui.jsonc", reasonSettings},
		{".opencode/plugin .opencode/plugins .opencode/tool .opencode/tools", reasonHooks},
		{".opencode/command .opencode/commands", reasonSkills},
	},
	Briefing: Briefing{Files: []File{
		// It joins the lists of instructions and of plug-ins from all its settings.
		{"/etc/opencode/opencode.json", `{"instructions": ["` + NoteFile + `"], "plugin": ["file://` + Folder + `/opencode.js"]}`},
		{Folder + "/opencode.js", opencodePlugin},
	}},
}
