package weakening

// A pattern has globs for a setting's keys and value. An empty value matches all.
type pattern struct{ keys, value string }

// guards must stay, once the host's file has them.
var guards = []pattern{
	// Deny rows: Claude Code's and Qwen Code's, Gemini CLI's, opencode's and Codex's.
	{"permissions/deny", ""},
	{"{excludeTools,tools/exclude,mcp/excluded}", ""},
	{"{permission,permission/**,agent/*/permission/**}", "deny"},
	{"permissions/**", "{deny,none}"},

	// Claude Code's sandbox, and what keeps its permissions on.
	{"sandbox/{enabled,failIfUnavailable}", "true"},
	{"sandbox/allowUnsandboxedCommands", "false"},
	{"sandbox/{filesystem/deny*,network/deniedDomains,credentials,credentials/**}", ""},
	{"permissions/disableBypassPermissionsMode", ""},

	// Codex's sandbox, and the one of Gemini CLI and Qwen Code.
	{"**/sandbox_mode", "read-only"},
	{"default_permissions", ""},
	{"{sandbox,tools/sandbox,tools/sandbox/enabled,security/toolSandboxing}", "{true,docker,podman,runsc,lxc}"},
}

// holes may not be added. They count even where this file turns no sandbox on, since another can.
var holes = []pattern{
	// Claude Code's.
	{"sandbox/{enabled,failIfUnavailable}", "false"},
	{"sandbox/{allowUnsandboxedCommands,enableWeaker*,filesystem/disabled,network/allow{AllUnixSockets,LocalBinding}}", "true"},
	{"sandbox/{excludedCommands,filesystem/allow{Read,Write},network/allow{edDomains,UnixSockets},network/*ProxyPort}", ""},

	// Codex's.
	{"**/{sandbox_mode,default_permissions}", "{,:}danger-full-access"},
	{"**/sandbox_workspace_write/network_access", "true"},
	{"**/sandbox_workspace_write/writable_roots", ""},

	// Gemini CLI's and Qwen Code's.
	{"tools/sandboxNetworkAccess", "true"},
	{"tools/sandboxAllowedPaths", ""},
}
