package agents

var gemini = &Profile{
	Name: "gemini", Title: "Gemini CLI", Packages: []string{"@google/gemini-cli"},
	Moved:   map[string]string{"~/.gemini": "$GEMINI_CLI_HOME/.gemini"},
	Folders: Entries{{"~/.gemini", "sessions and checkpoints, under names that it hands out as it meets each project"}},
	Login: Entries{
		{"~/.gemini/oauth_creds.json* ~/.gemini/google_accounts.json* ~/.gemini/gemini-credentials.json*", "its login or saved key"},
		{"~/.gemini/mcp-oauth-tokens.json* ~/.gemini/a2a-oauth-tokens.json*", "the logins of its servers"},
	},
	KeyFiles: Entries{{"~/.gemini/.env", "its manual says to keep the key here"}},
	Settings: Entries{{"~/.gemini/settings.json", "tools, hooks, servers and its own sandbox"}},
	Lent: Entries{
		{"~/.gemini/*.md", "your instructions"},
		{"~/.gemini/commands ~/.gemini/skills ~/.gemini/agents ~/.gemini/extensions ~/.gemini/hooks", "what you added to it"},
		{
			`~/.gemini/policies ~/.gemini/policy_integrity.json ~/.gemini/trustedFolders.json ~/.gemini/trusted_hooks.json
			~/.gemini/acknowledgments ~/.gemini/extension_integrity.json`,
			"what you allowed and trusted",
		},
		{"~/.gemini/keybindings.json", "how it is typed at"},
	},
	Variables:   Entries{{"GEMINI_* GOOGLE_API_KEY GOOGLE_CLOUD_ACCESS_TOKEN GOOGLE_APPLICATION_CREDENTIALS", "its key or token"}},
	IgnoreFiles: Entries{{".geminiignore", "its file tools pass over what this lists"}},
	Programs: Entries{
		{".gemini/settings.json .gemini/sandbox.Dockerfile .gemini/sandbox.bashrc", reasonSettings},
		{".gemini/.env", reasonVariables},
		{".gemini/hooks .gemini/extensions", reasonHooks},
		{".gemini/commands .gemini/agents", reasonSkills},
		{".gemini/policies", "it lists commands that Gemini CLI runs unasked"},
	},
	Bubblewrap: true,
	// It passes over the machine's settings unless root owns them, which no file in a user namespace can show.
	Briefing: Briefing{Within: "~/.gemini/extensions", Files: []File{
		{"denyfs/gemini-extension.json", manifest},
		{"denyfs/GEMINI.md", Note},
		{"denyfs/hooks/hooks.json", hooks(events{"BeforeAgent": forget, "AfterTool": explain})},
	}},
}
