package tables

import (
	"strings"
	"testing"
)

func TestBuiltinRowsGuard(t *testing.T) {
	compiled := withBuiltin(t)
	expect(t, compiled, Read, Deny, ".env", "api/.env.local", ".env~", ".envrc", ".env.example.bak", "test/.env",
		"~/.ssh/id_rsa", "~/.ssh/x.pub/", "~/.ssh/old/", "~/.aws/", "~/.config/gcloud/x", "~/.zsh_history")
	expect(t, compiled, Write, Deny, "~/.zshrc", "~/.config/autostart/x", "~/.gitconfig", "~/.ssh/", "~/.ssh/config")
	expect(t, compiled, Write, Ask, ".mcp.json", "~/.claude/hooks/x", ".vscode/tasks.json", ".devcontainer/devcontainer.json", ".devcontainer.json", "x/dev.db", "tests/dev.db", "a.tfstate")
}

func TestFilesThatStartProgramsAsk(t *testing.T) {
	rows, _ := Builtin([]string{GroupEnv})
	compiled, err := compileAt(testProject, rows)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, compiled, Write, Ask, ".opencode/opencode.json", ".pi/extensions/x.ts", ".qwen/settings.json", ".github/hooks/x.json",
		".claude/skills/x/SKILL.md", ".claude/skills/vendor/SKILL.md", ".pi/npm/node_modules/x/index.js", ".envrc", "api/.envrc.local",
		"api/.mcp.json", "api/.claude/settings.json", "api/.claude/hooks/vendor/x", "api/.codex/config.toml", "api/.zed/tasks.json",
		"api/.claude", "api/.github/copilot", "shop.code-workspace", ".idea/workspace.xml")
	expect(t, compiled, Write, Allow, ".claude/", "api/.claude/", ".claude/CLAUDE.md", ".claude/worktrees/x/main.go", ".github/workflows/ci.yml",
		".envrc.example", "api/.vscode/settings.json", ".vscode/extensions.json", "node_modules/p/.claude/settings.local.json",
		"vendor/p/.claude/hooks/x", "node_modules/p/.envrc")
}

func TestBuiltinRowsLeaveOrdinaryWorkAlone(t *testing.T) {
	rows, _ := Builtin(nil)
	for _, project := range []string{testProject, testHome, "/home"} {
		compiled, err := compileAt(project, rows)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, compiled, Read, Allow, "~/.ssh/", "~/.ssh/config", "~/.ssh/known_hosts", "~/.ssh/id_rsa.pub", "~/.gitconfig")
		expect(t, compiled, Write, Allow, ".env.example", ".env.local.sample", ".env/", ".env/bin/python", ".npmrc", ".bashrc",
			"node_modules/p/.env", "node_modules/p/.mcp.json", "v/lib/site-packages/p/a.db", "test_a.db", "a.db/", ".mypy_cache/a.db",
			".git/", ".git/index", ".git/config.lock", ".git/hooks/pre-push.sample", ".git/refs/heads/config",
			".git/modules/m/refs/heads/hooks/x", ".git/modules/m/logs/refs/heads/config", ".git/modules/hooks/HEAD",
			".git/worktrees/w/modules/m/refs/heads/config", "head", "HEAD/", "mirror.git/HEAD",
			"~/.npm/_cacache/x", "~/.cache/go-build/x", "~/go/pkg/mod/m/.env", "~/.config/", "~/.config/go/telemetry/x")
	}
}

func TestGitParts(t *testing.T) {
	compiled := withBuiltin(t)
	for name, want := range map[string]GitPart{
		".git/hooks/": GitHooks, ".git/hooks/pre-commit": GitHook, "x/.git/modules/a/b/hooks/d/f": GitHook,
		".git/hooks/a.sample/f": GitHook, ".git/config": GitConfig, ".git/worktrees/w/config.worktree": GitConfig,
		".git/commondir": GitCommondir, ".git/modules/m/commondir": GitCommondir, "sub/.git": GitFile,
		".git/worktrees/w/commondir": GitWorktree, ".git/modules/m/worktrees/w/commondir": GitWorktree,
		".git/worktrees/w/modules/a/b/config": GitConfig, ".git/worktrees/w/modules/m/hooks/post-checkout": GitHook,
		"HEAD": GitMark, ".git/modules/a/refs/heads/b/objects/": GitMark, ".git/modules/a/refs/tags/commondir": GitMark,
	} {
		asks := matchAt(compiled, Write, name).Asks
		if len(asks) == 0 {
			t.Errorf("%s raises no ask", name)
		}
		for _, row := range asks {
			if row.Git != want {
				t.Errorf("%s: %s is for part %d, want %d", name, row.Rule, row.Git, want)
			}
		}
	}
}

func TestTurningGroupsOff(t *testing.T) {
	rows, _ := Builtin([]string{GroupEnv})
	expect(t, mustCompile(t, rows), Read, Allow, ".env")
	expect(t, mustCompile(t, rows), Read, Deny, "~/.netrc")
	if rows, _ := Builtin([]string{"all"}); len(rows) > 0 {
		t.Errorf("%d rows are left", len(rows))
	}
	if _, err := Builtin([]string{"all", "envv"}); err == nil || !strings.Contains(err.Error(), GroupCredentials) {
		t.Errorf("got %v, want the list of groups", err)
	}
}
