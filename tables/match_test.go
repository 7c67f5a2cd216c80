package tables

import (
	"strings"
	"testing"
)

func TestNegation(t *testing.T) {
	compiled := mustCompile(t, parseAll(t,
		"Read(*.pem)", "Read(vault)", "Read(/docs)", "Edit(ca.pem)",
		"Read(!ca.pem)", "Read(!fixtures)", "Read(!/docs/open/*.md)", "ask Read(!b.pem)", "Read(late.pem)"))
	expect(t, compiled, Read, Allow, "x/ca.pem", "fixtures/a/b.pem", "docs/", "docs/open/", "docs/open/a.md")
	expect(t, compiled, Read, Deny, "b.pem", "CA.pem", "fixtures/late.pem", "vault/", "vault/ca.pem", "docs/a", "docs/shut/")
	expect(t, compiled, Write, Deny, "ca.pem", "docs/", "docs/open/")
	expect(t, compiled, Write, Allow, "docs/open/a.md")
}

func TestNegationStaysInItsFile(t *testing.T) {
	negation, err := Parse(Deny, "Read(!*)", Origin{})
	if err != nil {
		t.Fatal(err)
	}
	rows, _ := Builtin(nil)
	rows = append(rows, parseAll(t, "Read(a)")...)
	rows = append(rows, Literal(Deny, Read, testProject+"/[b]", "state", ""), negation)
	compiled := mustCompile(t, rows)
	expect(t, compiled, Read, Deny, "a", "[b]", ".env")
	expect(t, compiled, Read, Allow, "b")
}

func TestLifting(t *testing.T) {
	compiled := withBuiltin(t, "Read(.env.mine)", "allow Read(.env.mine)", "allow Read(.env.test)", "allow Read(**)",
		"allow Read(.env.p*)", "allow Read(/api)", "allow Read(~/.kube/**)", "allow Read(~/.gnupg)",
		"allow Read(~/.aws/config)", "allow Read(~/.bashrc)", "allow Edit(/.mcp.json)")
	expect(t, compiled, Read, Allow, "x/.env.test", "~/.aws/", "~/.aws/config")
	expect(t, compiled, Write, Allow, ".mcp.json")
	expect(t, compiled, Write, Ask, ".env.test") // The judge asks only if it is new, and direnv could load it.
	expect(t, compiled, Read, Deny, ".env.mine", ".ENV.test", ".env.prod", "api/.env", "~/.kube/", "~/.gnupg/key", "~/.aws/credentials")
	expect(t, compiled, Write, Deny, "~/.bashrc", "~/.aws/")
}

func TestOpeningAFolderOfTheAgentsGroup(t *testing.T) {
	compiled := withBuiltin(t, "allow Edit(/.claude/skills/**)", "ask Edit(/.claude/skills/mine)", "allow Edit(/**)", "allow Edit(**)",
		"allow Edit(/.claude/**)", "allow Read(/.claude/commands/**)", "allow Edit(/.git/hooks/**)", "allow Edit(~/.aws/**)",
		"allow Edit(hooks/**)")
	expect(t, compiled, Write, Allow, ".claude/skills/", ".claude/skills/a/", ".claude/skills/a/SKILL.md.tmp.1")
	expect(t, compiled, Write, Ask, ".claude/skills/mine", ".claude/skills/a/.mcp.json", "web/.claude/skills/a",
		".claude/commands/a", ".claude/hooks/a", ".mcp.json", ".git/hooks/pre-commit")
	expect(t, compiled, Read, Deny, ".claude/skills/a/.env", "~/.aws/", "~/.aws/credentials")
}

func TestAllowRowsOfAViewLiftNothing(t *testing.T) {
	compiled := withBuiltin(t, "allow Read(~/.netrc)", "allow Read(/me/.pgpass)")
	for name, want := range map[string]Effect{".netrc": Deny, ".pgpass": Allow} {
		if got := verdict(cursorAt(compiled, "me/"+name).Match(Read, false, cursorAt(compiled, "~/"+name))); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestEnvGroupIsNamedLast(t *testing.T) {
	compiled := withBuiltin(t, "Read(/mine)")
	for name, want := range map[string]string{".env": GroupEnv, "~/.aws/.env": GroupCredentials, "mine/.env": ""} {
		if got := matchAt(compiled, Read, name).Deny.Group; got != want {
			t.Errorf("%s: denied by group %q, want %q", name, got, want)
		}
	}
}

func TestHeads(t *testing.T) {
	compiled := mustCompile(t, parseAll(t, "Read(/a/b/*/c)", "ask Edit(/d/e)", "Read(f)", "Read(!/g/h)"))
	for name, want := range map[string]Effect{"a": Deny, "A/b": Deny, "a/b/x": Allow, "d": Ask, "f": Allow, "g": Allow} {
		if got := verdict(cursorAt(compiled, name).Heads()); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestAnchoredRowsAlone(t *testing.T) {
	compiled := mustCompile(t, parseAll(t, "Read(*.pem)", "Read(//etc/app/*.key)", "Edit(//opt)"))
	etc := compiled.At("/etc").Anchored()
	if etc.Step("a.pem").Match(Read, false).Deny != nil || etc.Step("app").Step("a.key").Match(Read, false).Deny == nil {
		t.Error("Anchored must drop the rows for any depth, and only those")
	}
	for at, want := range map[string][2]bool{
		"/etc": {true, true}, "/etc/app/a.key": {true, true}, "/opt/x": {false, true}, "/usr": {}, "/etc/ssl": {},
	} {
		if got := [2]bool{compiled.At(at).AnchoredBelow(Read), compiled.At(at).AnchoredBelow(Write)}; got != want {
			t.Errorf("%s: got %v, want %v", at, got, want)
		}
	}
}

func TestOrdinaryFoldersAreSameBelow(t *testing.T) {
	compiled := withBuiltin(t)
	for other, want := range map[string]bool{"x/server": true, "test": true, "node_modules": false, ".git": false, ".vscode": false} {
		if got := cursorAt(compiled, "api").SameBelow(cursorAt(compiled, other)); got != want {
			t.Errorf("%s: got %v, want %v", other, got, want)
		}
	}
}

// A matcher that backtracks would not finish this.
func TestAwkwardPatterns(t *testing.T) {
	compiled := mustCompile(t, parseAll(t, "Read("+strings.Repeat("**/a/", 25)+"b)", "Read("+strings.Repeat("*a", 40)+"b)",
		"Read("+strings.Repeat("{c", 1000)+",d/e"+strings.Repeat("}", 1000)+")"))
	deep := strings.Repeat("a/", 60)
	expect(t, compiled, Read, Allow, deep+strings.Repeat("a", 200))
	expect(t, compiled, Read, Deny, deep+"b", strings.Repeat("a", 200)+"b", strings.Repeat("c", 1000))
}

func TestRowsForAFolderPassOverGitsOwnFiles(t *testing.T) {
	for _, rule := range []string{"config/**", "config/", "./config/**", "**/config/**", "{config,x}/", "conf*/**"} {
		compiled := withBuiltin(t, "Read("+rule+")", "Read(index/**)", "Read(head/)", "Read(exclude/)")
		expect(t, compiled, Read, Allow, ".git/config", ".git/index", ".git/HEAD", ".git/config.worktree", ".git/info/exclude",
			".git/modules/lib/config", ".git/refs/remotes/origin/HEAD")
		expect(t, compiled, Write, Ask, ".git/config")
		expect(t, compiled, Read, Deny, "config", "a/config", "config/.git/config", ".git/.a/config",
			".git/config/", ".git/modules/config/", ".git/modules/config/config", ".git/index/a")
	}
	for _, rules := range [][]string{{"Read(config)"}, {"Read(/.git/config/**)"}, {"Read(.git/)"}, {"Read(config)", "Read(config/)"}} {
		expect(t, withBuiltin(t, rules...), Read, Deny, ".git/config")
	}
}

func TestRowsOfOneNamePassOverGitsOwnNames(t *testing.T) {
	compiled := withBuiltin(t, "Read(secrets/**)", "Read(logs)", "Read(db/)", "Read(*.pem)", "Read(*.lock)", "Read(**/refs/heads/main)", "Read(/.git/refs/tags/v1)")
	expect(t, compiled, Write, Allow,
		".git/refs/heads/fix/secrets", ".git/logs/refs/remotes/origin/secrets/a", ".git/objects/db/01", ".git/index.lock",
		"sub/.git/logs/HEAD", ".git/modules/lib/refs/heads/secrets", ".git/worktrees/a/logs/HEAD", ".git/refs/heads/a.lock")
	expect(t, compiled, Read, Deny,
		"refs/secrets", "logs/a", "git/logs", "yarn.lock", ".git/secrets", ".git/modules/secrets/HEAD", "secrets/.git/refs/a",
		".git/refs/heads/main", ".git/refs/tags/v1", ".git/objects/.env", ".git/refs/.a/secrets", ".git/a.lock/secrets",
		".git/annex/objects/ab/SHA256E-ab.pem", ".git/hooks/logs/a.pem", ".git/modules/logs/a.pem", ".git/modules/refs/a.pem")
	expect(t, compiled, Write, Ask, ".git/refs/a/.git/hooks/pre-commit", ".git/hooks/logs")
	if cursorAt(compiled, ".git/a/b/c").SameBelow(cursorAt(compiled, ".git/refs/b/c")) {
		t.Error("a folder could be moved among the refs unchecked")
	}
}
