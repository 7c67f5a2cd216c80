package runreport

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// A probe is something that everyday tools try by themselves, and do without. The summary leaves it out, and the log has it.
type probe struct {
	// programs and paths are globs, which spaces separate. The kernel cuts a program's name to 15 bytes.
	// A path starts at the home (~), at any folder above the project (..) or anywhere (**).
	programs, paths string
	face            tables.Face
	// agents, if set, are the only ones under which it counts.
	agents string
	// mayBeNeeded has it told after all if the command fails.
	mayBeNeeded bool
	reason      string
}

const (
	// anyTool is every program but the byHand ones.
	anyTool = "TOOL"
	// theAgent is the running agent's own process.
	theAgent = "AGENT"

	shells = "bash zsh sh dash ksh fish"
	// byHand are the programs that look only where they are told to.
	byHand = "cat head tail less more ls stat file grep sed awk gawk mawk cp mv ln tar zip base64 xxd od strings wc jq tee touch mkdir dd"
)

var probes = []probe{
	{
		programs: "git git-* curl wget go pip* uv* python* poetry npm* cargo nix* " + theAgent, paths: "~/.netrc ~/.authinfo",
		reason: "whatever speaks HTTP looks for a password here before each request",
	},
	{
		programs: "git git-* gh glab " + theAgent, paths: "~/.git-credentials ~/.config/git/credentials ~/.config/gh/hosts.yml ~/.config/glab-cli",
		mayBeNeeded: true, reason: "git's helpers look for a login, and agents ask gh about the branch's pull request",
	},
	{
		programs: "ssh scp sftp", paths: "~/.ssh/id_*",
		mayBeNeeded: true, reason: "ssh tries each usual key, whether or not an agent has one",
	},
	{
		programs: "ssh scp sftp", paths: "~/.ssh/known_hosts*", face: tables.Write,
		reason: "ssh notes a server's keys, and connects all the same",
	},
	{
		programs: "cargo", paths: "~/.cargo/credentials{,.toml}",
		mayBeNeeded: true, reason: "Cargo reads its tokens before it knows whether a registry wants one",
	},
	{
		programs: "poetry composer gem bundle ruby* php* python* pip* uv* java mvn",
		paths: `~/.config/pypoetry/auth.toml ~/.config/composer/auth.json ~/.gem/credentials ~/.local/share/gem/credentials
			~/.m2/settings-security.xml ~/.cache/huggingface/{token,stored_tokens} ~/.local/share/keyrings`,
		mayBeNeeded: true, reason: "an installer loads its logins, and needs none for what is public",
	},
	{
		programs: "chrome* chromium* headless_shell electron firefox* git-remote-* curl", paths: "~/.pki",
		reason: "a browser looks for client certificates",
	},
	{
		programs: shells + " python* node psql mysql sqlite3 redis-cli", paths: "~/.*history ~/.histfile ~/.{config,cache,local}/**/{*history,.histfile}",
		reason: "a prompt loads its history",
	},
	{
		programs: shells + " python* node psql mysql sqlite3 redis-cli", paths: "~/.*history{,-*.tmp,.LOCK,.new} ~/.histfile", face: tables.Write,
		reason: "and saves it",
	},
	{
		programs: anyTool,
		paths: `../{.git,.hg,.jj,.svn,HEAD,objects,.gitignore,.gitattributes,.ignore,.rgignore,.fdignore,.editorconfig,.tool-versions,.envrc}
			../{package.json,package.yaml,node_modules,*lock*,pnpm-workspace.yaml,lerna.json,.npmrc,.yarnrc*,.nvmrc,.node-version,.pnp.*}
			../{[tj]sconfig.json,*.config.*,.*rc,.*rc.*,browserslist,deno.json*,bunfig.toml,biome.json*,.config}
			../{pyproject.toml,setup.cfg,setup.py,tox.ini,pytest.ini,conftest.py,{,.}ruff.toml,uv.toml,.python-version,.venv,Pipfile}
			../{go.mod,go.work,Cargo.toml,.cargo,rust-toolchain*,{,.}rustfmt.toml,Gemfile,.ruby-version,pom.xml,.mvn,settings.gradle*}
			../{{,.}mise*,.clang-format,global.json,Directory.*.props}`,
		reason: "tools look for their settings, and for a larger project, in every folder above",
	},
	{
		programs: anyTool, paths: "../{.claude,.codex,.gemini,.qwen,.opencode,.agents,.pi,.github,.vscode,.mcp.json,opencode.json*,.aider*,.env}",
		reason: "agents look for their settings in every folder above",
	},
	{
		programs: theAgent, paths: "~/{.aws,.azure,.kube,.config/gcloud,.docker/config.json,.gnupg}",
		mayBeNeeded: true, reason: "an agent looks for a login to each provider that it could use",
	},
	{
		programs: theAgent, agents: "gemini qwen aider", paths: "**/.env",
		mayBeNeeded: true, reason: "these load the project's env file as they start, in case it has their key",
	},
	{
		programs: theAgent, agents: "claude", paths: "~/.config/git{,/ignore} ~/.gitignore{,_global}", face: tables.Write,
		reason: "it adds its local settings to the files that git ignores everywhere",
	},
	{
		programs: "*", paths: "**/__pycache__{,/**}", face: tables.Write,
		reason: "Python leaves bytecode beside a module if it can",
	},
	{
		programs: anyTool, face: tables.Write,
		paths: `~/.{pyenv,rbenv}/shims/** ~/.oh-my-zsh/{cache,log}/** ~/.nvm/.cache{,/**} ~/.sdkman/{var,tmp}/**
			~/.config/fish/fish_variables* ~/.config/zsh/.zcompdump*`,
		reason: "a shell's start-up refreshes these caches, which lie in read-only toolchains",
	},
}

// roamers look for the settings of many other tools in the home. Those that they find only in the host's are no news.
const roamers = "git git-* ssh rg npm* npx node yarn pnpm bun " + theAgent

// isRoutine reports whether a refusal is one of the probes.
func (r *Report) isRoutine(refusal audit.Record, failed bool) bool {
	if refusal.Verdict != audit.Deny {
		return false
	}
	spellings := []string{strings.TrimPrefix(r.Names.fromHome(refusal.Path), "/")}
	if folder, name := filepath.Split(refusal.Path); !host.Holds(r.Project, refusal.Path) && host.Holds(filepath.Clean(folder), r.Project) {
		spellings = append(spellings, "../"+name)
	}
	return slices.ContainsFunc(probes, func(p probe) bool {
		if p.mayBeNeeded && failed || p.agents != "" && !matches(p.agents, r.Agent) {
			return false
		}
		return p.face.String() == refusal.Face && r.isAmong(p.programs, refusal.Program) &&
			slices.ContainsFunc(spellings, func(path string) bool { return matches(p.paths, path) })
	})
}

func (r *Report) isAmong(programs, program string) bool {
	if programs == anyTool {
		return !matches(byHand, program)
	}
	// An agent's process has its name, perhaps its version's, or that of its runtime.
	agents := ""
	if r.Agent != "" {
		agents = "{,.}" + r.Agent + "* [0-9]*.[0-9]* node bun"
	}
	name, _, _ := strings.Cut(program, " ") // npm adds its arguments.
	return matches(strings.ReplaceAll(programs, theAgent, agents), name)
}

func matches(globs, text string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool { return doublestar.MatchUnvalidated(glob, text) })
}
