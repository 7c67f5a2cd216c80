package rulesrc

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/denyfs/denyfs/tables"
)

func (r *rig) leftOut() (rules []string) {
	for _, left := range r.snapshot().LeftOut {
		rules = append(rules, left.Rule)
	}
	return rules
}

func TestOnlyRowsForAnAgentsToolsHaveExceptions(t *testing.T) {
	for file, want := range map[string]string{
		"home/shop/.claude/settings.json": "allow", "home/.claude/settings.json": "allow", "home/shop/.denyfs.json": "deny",
		"home/.claude/remote-settings.json": "deny", "etc/claude-code/managed-settings.json": "deny",
	} {
		withRig(t, func(r *rig) {
			r.put(r.machine.home+"/../"+file, lists("Read(*token*)", "Read(*.lock)", "Read(~/.nvm/**)", "Read(~/go)", "Read(dist/**)", "Read(vault/**)"))
			r.watch(Config{})
			r.reads(want, "a/node_modules/b/token.js", "web/yarn.lock", "dist/a", r.machine.home+"/.nvm/nvm.sh", r.machine.home+"/go/pkg/mod/a")
			r.reads("deny", "token.js", "vault.lock", "vault/yarn.lock", "vault/node_modules/a", r.machine.home+"/go/src/a")
		})
	}
}

func TestExceptionsDoNotReachAProjectInAToolchainsFolder(t *testing.T) {
	withRig(t, func(r *rig) {
		r.root = r.machine.home + "/bin/shop"
		r.put(r.root+"/.claude/settings.json", lists("Read(vault)", "Read(/conf/prod)"))
		r.watch(Config{})
		r.reads("deny", "vault", "conf/prod")
	})
}

func TestAToolchainIsPassedOverBehindALink(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.machine.home+"/disk/nvm/nvm.sh", "")
		must(r, os.Symlink("disk/nvm", r.machine.home+"/.nvm"))
		r.put(r.root+"/.claude/settings.json", lists("Read(~/.nvm/**)"))
		r.watch(Config{})
		r.reads("allow", r.machine.home+"/disk/nvm/nvm.sh")
	})
}

func TestBorrowedRowsThatAreLeftOut(t *testing.T) {
	leftOut := []string{"Write", " Read ", "Web*", "*", "Notebook*(a)", "Read(build)", "Edit(/target/**)", "Read(**/{dist,.next}/**/*)", "Read(./.git/*)"}
	withRig(t, func(r *rig) {
		kept := []string{"Read(dist/licence)", "Read({out,keys}/**)", "Read(~/build)", "Read(docs/coverage)", "Read(.git/config)"}
		r.put(r.root+"/.claude/settings.json", lists(slices.Concat(leftOut, kept)...))
		r.watch(Config{})
		if got := r.leftOut(); !slices.Equal(got, leftOut) {
			t.Errorf("left out %q; want %q", got, leftOut)
		}
	})
}

func TestSandboxBlock(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/.claude/settings.json", fmt.Sprintf(`{"sandbox": {
			"filesystem": {
				"allowRead": [".", "private/open"],
				"denyRead": ["~/", "./private/**", "build", "%s/abs", "~/notes", "**/*.key", "usr/lib"], "denyWrite": [{"path": "frozen"}]},
			"credentials": {"files": [{"path": "private/open/login", "mode": "mask"}], "envVars": [{"name": "DSN", "mode": "deny"}]}}}`, r.root))
		r.watch(Config{})
		r.reads("deny", "private/a", "build/a", "abs", r.machine.home+"/notes/a", "private/open/a.key", "node_modules/a.key", "private/open/login")
		r.reads("allow", "main.go", "private/open/a", "a/private/b", "frozen", "/usr/lib/a", r.machine.home+"/.inputrc")
		if got := r.verdict(tables.Write, r.root+"/frozen"); got != "deny" {
			t.Errorf("writing frozen: %s", got)
		}
		if left, names := r.leftOut(), r.rules.SecretVariables(); !slices.Equal(left, []string{"denyRead(~/)"}) || !slices.Equal(names, []string{"DSN"}) {
			t.Errorf("left out %q, with the variables %q", left, names)
		}
	})
}

func TestAProjectReopensNothingThatTheUsersSandboxDenies(t *testing.T) {
	withRig(t, func(r *rig) {
		r.root = r.machine.home + "/code/shop"
		r.put(r.machine.home+"/.claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["~/code", "history.jsonl", "**/vault"]}}}`)
		r.put(r.root+"/.claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": ["~/code/other", "vault"]}}}`)
		r.watch(Config{})
		r.reads("deny", r.machine.home+"/code/other/a", r.machine.home+"/.claude/history.jsonl", "vault")
		r.reads("allow", "main.go", "history.jsonl")
	})
}

func TestASandboxBlockOfTheWrongShapeIsAnError(t *testing.T) {
	for _, filesystem := range []string{`{"denyRead": "a"}`, `{"denyRead": [1]}`, `{"denyWrite": [{"name": "a"}]}`, `{"denyRead": [" "]}`} {
		if _, err := (ruleFile{claude: true}).parse("f", []byte(`{"sandbox": {"filesystem": `+filesystem+`}}`)); err == nil {
			t.Errorf("%s was taken", filesystem)
		}
	}
}

func TestAUsersRowForEveryDepthGuardsTheProject(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.machine.home+"/.claude/settings.json", lists("Read(/**/vault.*)", "Read(!/**/vault.md)", "Read(/top)", "Read(/**/*)"))
		r.watch(Config{})
		r.reads("deny", "vault.yml", "a/vault.yml")
		r.reads("allow", "top", "a/vault.md")
	})
}

func TestAWorktreeWidensNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/.git/worktrees/one/gitdir", r.root+"/one/.git\n")
		r.put(r.root+"/one/.git", "gitdir: "+r.root+"/.git/worktrees/one\n")
		r.watch(Config{Deny: []string{"*.pem", "Read(!/ca.pem)", "/keys", "Read(!/keys/open)"}, Allow: []string{"/.env"}})
		r.reads("deny", "one/ca.pem", "one/.env", "one/keys/a")
		r.reads("allow", "ca.pem", ".env", "one/keys/open")
	})
}

func TestRowsForTheMainCheckoutHoldInAWorktreeInsideIt(t *testing.T) {
	withRig(t, func(r *rig) {
		main := r.root
		r.root += "/one"
		r.put(r.root+"/.git", "gitdir: ../.git/worktrees/one\n")
		r.put(r.machine.userFile(), fmt.Sprintf(`{"projects": {%q: {"deny": ["Read(/dumps)"], "allow": ["Read(.env)"]}}}`, main))
		r.watch(Config{Deny: []string{"/" + main + "/keys"}})
		r.reads("deny", "dumps/a", "keys/a", ".env")
	})
}

func TestAStoredWorktreeOfVersion1StillCounts(t *testing.T) {
	withRig(t, func(r *rig) {
		state := r.machine.home + "/state"
		r.put(r.root+"/trees/one/main.go", "")
		must(r, os.MkdirAll(state+"/worktrees/1", 0o700))
		must(r, os.Symlink(r.root+"//trees/one", state+"/worktrees/1/any"))
		r.watch(Config{StateDir: state, Deny: []string{"/keys"}})
		r.reads("deny", "trees/one/keys")
	})
}
