package tables

import (
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/agents"
)

// agentRows guards the files from which something outside the view starts a program. A later row beats an earlier one.
func agentRows() []builtin {
	var anyDepth, atRoot []builtin
	seen := map[string]bool{}
	for _, entry := range programsInAnyFolder() {
		for name := range strings.FieldsSeq(entry.Words) {
			if seen[name] {
				continue
			}
			seen[name] = true
			anyDepth = append(anyDepth, builtin{patterns: "**/" + name, reason: entry.Reason})
			// Only a row with a head is followed through links.
			atRoot = append(atRoot, builtin{patterns: "/" + name, reason: entry.Reason})
			for folder := path.Dir(name); folder != "." && !seen[folder]; folder = path.Dir(folder) {
				seen[folder] = true
				anyDepth = append(anyDepth, builtin{
					patterns: "**/" + folder, reason: "a symlink here would lead to settings that no rule guards", covers: coverFile,
				})
			}
		}
	}
	return slices.Concat(direnvRows, anyDepth, []builtin{dependencyFolders, packageCaches}, atRoot, editorRows, homeAgentRows)
}

// programsInAnyFolder are read in whichever folder a person starts their tool, and often in those above it.
func programsInAnyFolder() agents.Entries {
	entries := agents.Entries{{Words: ".zed/tasks.json .zed/settings.json .zed/debug.json .dir-locals.el", Reason: reasonEditor}}
	for _, profile := range agents.Profiles {
		entries = append(entries, profile.Programs...)
	}
	return entries
}

const reasonEditor = "an editor can run what this names when it opens the folder"

var direnvRows = []builtin{
	{patterns: ".envrc*", reason: "direnv runs this in your shell", covers: coverFile},
	{
		patterns: ".env .env.* .env-* .env_* *.env", direnv: true,
		reason: "an .envrc that you have allowed could load this into your shell", covers: coverFile,
	},
	{patterns: "!*.{example,sample,template,dist}{,~,.orig,.rej} !{example,sample,template}.env", reason: "direnv loads no template", covers: coverFile},
	{patterns: "!.env*.tmp.*", reason: "a file is saved through a name like this, and asked about when it gets its own", covers: coverFile},
}

// editorRows are for tools that read only the folder that was opened.
var editorRows = []builtin{
	{
		patterns: "/.cursor/mcp.json /.vscode/mcp.json /.roo/mcp.json /.kiro/settings/mcp.json",
		reason:   "an agent starts the servers listed here",
	},
	{patterns: "/.cursor/hooks.json /.windsurf/hooks.json /.kiro/hooks", reason: "an agent runs its hooks and plug-ins unasked"},
	{
		patterns: `/.vscode/tasks.json /.vscode/settings.json /.vscode/launch.json /*.code-workspace
			/.idea/workspace.xml /.idea/startup.xml /.idea/watcherTasks.xml /.idea/runConfigurations
			/.nvim.lua /.nvimrc /.exrc /.vimrc /.lazy.lua /.helix/languages.toml /.helix/config.toml`,
		reason: reasonEditor,
	},
	{patterns: "/.devcontainer /.devcontainer.json", reason: "this says what runs on the host when a dev container starts, and what the container is given"},
}

// homeAgentRows matter where a mount shows a home.
var homeAgentRows = []builtin{
	{
		patterns: "~/.mcp.json ~/.cursor/mcp.json ~/.vscode/mcp.json ~/.kiro/settings/mcp.json ~/.codeium/windsurf/mcp_config.json ~/.config/Code/User/mcp.json",
		reason:   "an agent starts the servers listed here",
	},
	{
		patterns: "~/.claude/hooks ~/.codex/hooks.json ~/.cursor/hooks.json ~/.config/opencode/plugin ~/.config/opencode/plugins",
		reason:   "an agent runs its hooks and plug-ins unasked",
	},
	{
		patterns: `~/.claude/settings.json ~/.claude/settings.local.json ~/.codex/config.toml ~/.gemini/settings.json ~/.aider.conf.yml
			~/.config/opencode/opencode.json ~/.config/opencode/opencode.jsonc`,
		reason: "an agent's settings can name programs to run",
	},
	{patterns: "~/.vscode/tasks.json ~/.config/Code/User/settings.json ~/.config/Code/User/tasks.json", reason: reasonEditor},
}
