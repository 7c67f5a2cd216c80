package agents

var copilot = &Profile{
	Name: "copilot", Title: "Copilot CLI", Packages: []string{"@github/copilot"},
	Moved: map[string]string{"~/.copilot": "$COPILOT_HOME", "~/.cache/copilot": "$COPILOT_CACHE_HOME"},
	Folders: Entries{
		{"~/.copilot", "history, logs and sessions, which it files by id and not by project"},
		{"~/.cache/copilot", "its caches"},
	},
	Login:    Entries{{"~/.copilot/mcp-oauth-config ~/.copilot/mcp-secrets", "the logins of its MCP servers"}},
	KeyFiles: Entries{{"~/.copilot/config.json", "its login where there is no keyring, beside the plug-ins that it runs"}},
	Settings: Entries{
		{"~/.copilot/settings.json", "hooks, denied addresses and its own sandbox"},
		{"~/.copilot/mcp-config.json ~/.copilot/lsp-config.json", "your servers"},
	},
	Lent: Entries{
		{"~/.copilot/copilot-instructions.md ~/.copilot/instructions", "your instructions"},
		{
			"~/.copilot/skills ~/.copilot/agents ~/.copilot/hooks ~/.copilot/extensions ~/.copilot/installed-plugins",
			"what you added to it",
		},
		{"~/.copilot/permissions-config.json", "what you allowed"},
		{"~/.copilot/pkg ~/.cache/copilot/pkg", "its own program, which it unpacks and updates"},
	},
	ProjectLent: Entries{{".github/copilot/settings.local.json", "it saves your settings for this project here"}},
	Databases:   Entries{{"~/.copilot/*.db", "the index of every project's sessions"}},
	Variables:   Entries{{"COPILOT_* GH_TOKEN GITHUB_TOKEN", "it logs in with the first token that it finds, or with your provider's key"}},
	Programs: Entries{
		{".mcp.json .github/mcp.json .github/lsp.json", "an agent starts the servers listed here"},
		{".github/copilot/settings.json .github/copilot/settings.local.json", reasonSettings},
		{".github/hooks .github/extensions", reasonHooks},
		{".github/agents", reasonSkills},
	},
	Bubblewrap: true,
	Briefing: Briefing{
		Within: "~/.copilot/hooks",
		Files: []File{
			{Folder + "/copilot/.github/instructions/denyfs.instructions.md", Note},
			{"denyfs.json", copilotHooks(events{"userPromptSubmitted": forget, "postToolUse": explain, "postToolUseFailure": explain})},
		},
		List: List{"COPILOT_CUSTOM_INSTRUCTIONS_DIRS", ",", Folder + "/copilot"},
	},
}

func copilotHooks(at events) string {
	commands := object{}
	for event := range at {
		commands[event] = []object{{"type": "command", "bash": at.command(event)}}
	}
	return inJSON(object{"version": 1, "hooks": commands})
}
