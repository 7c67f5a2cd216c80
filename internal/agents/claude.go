package agents

import (
	"strconv"
	"unicode/utf16"
)

var claude = &Profile{
	Name: "claude", Title: "Claude Code", Packages: []string{"@anthropic-ai/claude-code"},
	Moved: map[string]string{"~/.claude": "$CLAUDE_CONFIG_DIR", "~/.claude.json": "$CLAUDE_CONFIG_DIR/.claude.json"},
	Folders: Entries{
		{"~/.claude", "history, copies of edited files and shell snapshots, from every project"},
		{"~/.local/state/claude ~/.cache/claude ~/.cache/claude-cli-nodejs", "its updater's locks and downloads, and logs"},
	},
	Login: Entries{
		{"~/.claude/.credentials.json*", "its login, and the temporary files through which that is saved"},
		{
			"~/.claude/.oauth_refresh.lock* ~/.claude/.storage-write.lock ~/.claude.lock",
			"a refresh token works once, so two sessions must not refresh together",
		},
	},
	StateFile: &StateFile{
		Name:     "~/.claude.json",
		Login:    []string{"oauthAccount", "primaryApiKey", "customApiKeyResponses"},
		Projects: "projects",
		LeftOut:  []string{"githubRepoPaths", "history"},
	},
	Settings: Entries{{"~/.claude/settings.json ~/.claude/settings.local.json", "permissions, hooks and its own sandbox"}},
	Lent: Entries{
		{"~/.claude/*.md ~/.claude/rules ~/.claude/output-styles", "your instructions, and what they import"},
		{"~/.claude/skills ~/.claude/commands ~/.claude/agents ~/.claude/workflows ~/.claude/plugins", "what you added to it"},
		{"~/.claude/hooks ~/.claude/scripts ~/.claude/*.sh ~/.claude/*.py ~/.claude/*.js", "programs that your settings name"},
		{"~/.claude/keybindings.json ~/.claude/themes", "how it looks and is typed at"},
		{"~/.mcp.json", "the servers of every project in the home"},
		{
			`~/.claude/remote-settings.json ~/.claude/remote-settings.json.* ~/.claude/remote-settings-consent.json
			~/.claude/policy-limits.json ~/.claude/policy-limits.json.*`,
			"its copy of your organisation's policy, with the signatures",
		},
		{"~/.claude/local ~/.local/share/claude", "its own program, which it updates"},
	},
	ProjectLent: Entries{{".claude/settings.local.json", `"don't ask again" is saved here`}},
	Sessions:    func(dir string) []string { return []string{"~/.claude/projects/" + claudeFolderName(dir)} },
	Instructions: Entries{{
		"CLAUDE.md CLAUDE.local.md AGENTS.md .claude/CLAUDE.md .claude/AGENTS.md .claude/rules",
		"it reads these in every folder above",
	}},
	Variables: Entries{
		{"ANTHROPIC_* CLAUDE_CODE_*", "its key or token, and its client certificate"},
		{"AWS_BEARER_TOKEN_BEDROCK", "a key for Bedrock alone"},
	},
	Providers: map[string]string{
		"CLAUDE_CODE_USE_BEDROCK": "AWS_*",
		"CLAUDE_CODE_USE_VERTEX":  "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUD_ML_REGION VERTEX_*",
		"CLAUDE_CODE_USE_FOUNDRY": "AZURE_*",
	},
	Programs: Entries{
		{".mcp.json", "an agent starts the servers listed here"},
		{".claude/settings.json .claude/settings.local.json .claude/launch.json", reasonSettings},
		{".claude/hooks .claude/workflows", reasonHooks},
		{".claude/skills .claude/commands .claude/agents", reasonSkills},
	},
	Bubblewrap:  true,
	MountPoints: Entries{{"config.worktree", "it makes this in git's folder itself, for bubblewrap to cover"}},
	Briefing: Briefing{
		Files: []File{
			// Unlike what a hook says, a rule of the machine's reaches subagents, and holds where hooks are turned off.
			{"/etc/claude-code/.claude/rules/denyfs.md", Note},
			{Folder + "/claude/.claude-plugin/plugin.json", manifest},
			// Only PostToolBatch follows an edit that fails its own checks, and older versions do not have it.
			{Folder + "/claude/hooks/hooks.json", hooks(events{
				"UserPromptSubmit": forget, "PostToolUse": explain, "PostToolUseFailure": explain, "PostToolBatch": explain,
			})},
		},
		List: List{"CLAUDE_CODE_PLUGIN_DIRS", ":", Folder + "/claude"},
	},
}

// claudeFolderName is Claude Code's name for a working directory. A long one is cut, and ends with a hash of the whole.
func claudeFolderName(dir string) string {
	const longest = 200
	name := dashed(dir)
	if len(name) <= longest {
		return name
	}
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = hash*31 + int32(unit)
	}
	return name[:longest] + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// dashed puts a dash for each of a path's UTF-16 units that is not an ASCII letter or digit.
func dashed(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		isPlain := '0' <= unit && unit <= '9' || 'A' <= unit && unit <= 'Z' || 'a' <= unit && unit <= 'z'
		if !isPlain {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	return string(name)
}
