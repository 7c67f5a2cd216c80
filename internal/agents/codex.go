package agents

var codex = &Profile{
	Name: "codex", Title: "Codex", Packages: []string{"@openai/codex"},
	Moved:    map[string]string{"~/.codex": "$CODEX_HOME"},
	Folders:  Entries{{"~/.codex", "history, memories and sessions, which it files by date and not by project"}},
	Login:    Entries{{"~/.codex/auth.json* ~/.codex/.credentials.json*", "its login, and those of its MCP servers"}},
	KeyFiles: Entries{{"~/.codex/.env", "it loads this as it starts"}},
	Settings: Entries{{"~/.codex/config.toml ~/.codex/*.config.toml", "providers, trusted folders and its own sandbox"}},
	Lent: Entries{
		{"~/.codex/AGENTS.md ~/.codex/AGENTS.override.md", "your instructions"},
		{"~/.codex/skills ~/.codex/prompts ~/.codex/agents ~/.codex/plugins", "what you added to it"},
		{"~/.codex/hooks.json ~/.codex/hooks ~/.codex/rules", "your hooks, and the commands that need no approval"},
		{"~/.codex/themes", "how it looks"},
		{"~/.codex/packages", "its own program, which it updates"},
	},
	Databases: Entries{{"~/.codex/*.sqlite", "threads, logs, goals and memories"}},
	Variables: Entries{{"OPENAI_* CODEX_API_KEY CODEX_ACCESS_TOKEN", "its key or token"}},
	Programs: Entries{
		{".codex/config.toml .codex/agents", reasonSettings},
		{".codex/hooks.json .codex/hooks .agents/plugins", reasonHooks},
		{".codex/rules", "it lists commands that Codex runs unasked, outside its sandbox"},
	},
	Bubblewrap: true,
	Briefing: Briefing{Files: []File{
		// It runs the machine's hooks beside the person's, and does not ask whether to trust them.
		{"/etc/codex/hooks.json", hooks(events{"SessionStart": introduce, "UserPromptSubmit": forget, "PostToolUse": explain})},
	}},
}
