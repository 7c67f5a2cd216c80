package agents

var qwen = &Profile{
	Name: "qwen", Title: "Qwen Code", Packages: []string{"@qwen-code/qwen-code"},
	Moved:   map[string]string{"~/.qwen": "$QWEN_HOME"},
	Folders: Entries{{"~/.qwen", "memories, logs and copies of edited files, from every project"}},
	Login: Entries{
		{"~/.qwen/oauth_creds.json* ~/.qwen/oauth_creds.lock*", "its login, with its lock and temporary files"},
		{"~/.qwen/mcp-oauth-tokens*", "the logins of its MCP servers"},
	},
	KeyFiles: Entries{{"~/.qwen/.env", "its manual says to keep the key here"}},
	Settings: Entries{{"~/.qwen/settings.json", "providers, permissions, hooks and its own sandbox"}},
	Lent: Entries{
		{"~/.qwen/QWEN.md ~/.qwen/AGENTS.md ~/.qwen/rules ~/.qwen/output-styles ~/.qwen/output-language.md", "your instructions"},
		{
			"~/.qwen/skills ~/.qwen/commands ~/.qwen/agents ~/.qwen/workflows ~/.qwen/extensions ~/.qwen/extension-store ~/.qwen/locales",
			"what you added to it",
		},
		{"~/.qwen/hooks ~/.qwen/*.sh", "programs that your settings name"},
		{"~/.qwen/trustedFolders.json ~/.qwen/mcpApprovals.json", "what you trusted"},
		{"~/.qwen/bin ~/.qwen/updates", "programs that it downloaded"},
	},
	Sessions:     func(dir string) []string { return []string{"~/.qwen/projects/" + dashed(dir)} },
	Instructions: Entries{{"QWEN.md AGENTS.md", "outside a repository it reads these in every folder above"}},
	Variables:    Entries{{"QWEN_* BAILIAN_*_API_KEY IDEALAB_API_KEY", "the keys of its makers' services"}, providerKeys},
	IgnoreFiles:  Entries{{".qwenignore", "its file tools pass over what this lists"}},
	Programs: Entries{
		{".mcp.json .lsp.json", "an agent starts the servers listed here"},
		{".qwen/settings.json .qwen/sandbox.Dockerfile .qwen/sandbox.bashrc", reasonSettings},
		{".qwen/.env", reasonVariables},
		{".qwen/hooks .qwen/extensions .qwen/workflows", reasonHooks},
		{".qwen/skills .agents/skills .qwen/commands .qwen/agents", reasonSkills},
	},
	Bubblewrap: true,
	Briefing: Briefing{Within: "~/.qwen/extensions", Files: []File{
		{"denyfs/qwen-extension.json", manifest},
		{"denyfs/QWEN.md", Note},
		{"denyfs/hooks/hooks.json", hooks(events{"UserPromptSubmit": forget, "PostToolUse": explain, "PostToolUseFailure": explain})},
	}},
}
