package plan

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/rulesrc"
	"github.com/denyfs/denyfs/tables"

	"github.com/denyfs/denyfs/internal/agents"
)

// fixture is a scratch folder with a home and a project. In its methods' arguments, @ stands for that folder.
type fixture struct {
	*testing.T
	top     string
	request Request
	allow   []string
	deny    []string
}

func newHost(t *testing.T) *fixture {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	h := &fixture{T: t, top: top}
	h.request = Request{Args: []string{"sh"}, StateDir: h.at("@/state/denyfs")}
	h.put("@/home/.bashrc", "")
	h.workIn("@/project")
	return h
}

func (h *fixture) at(text string) string { return strings.ReplaceAll(text, "@", h.top) }

func (h *fixture) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *fixture) workIn(project string) {
	h.must(os.MkdirAll(h.at(project), 0o755))
	h.request.Project, h.request.Dir = h.at(project), h.at(project)
}

func (h *fixture) put(path, text string) {
	h.must(os.MkdirAll(filepath.Dir(h.at(path)), 0o755))
	h.must(os.WriteFile(h.at(path), []byte(h.at(text)), 0o755))
}

func (h *fixture) link(path, target string) {
	h.must(os.MkdirAll(filepath.Dir(h.at(path)), 0o755))
	h.must(os.Symlink(h.at(target), h.at(path)))
}

func (h *fixture) setenv(variable string) { h.request.Env = append(h.request.Env, h.at(variable)) }

func (h *fixture) placement() *homeview.Placement {
	var rows []tables.Row
	for effect, rules := range map[tables.Effect][]string{tables.Allow: h.allow, tables.Deny: h.deny} {
		for _, rule := range rules {
			row, err := tables.Parse(effect, h.at(rule), tables.Origin{Source: "test"})
			h.must(err)
			rows = append(rows, row)
		}
	}
	noAccount := homeview.System{Account: func() (string, error) { return "", nil }}
	placer := homeview.NewPlacer(homeview.Config{Project: h.request.Project, Home: h.at("@/home"), System: noAccount})
	placement, err := placer.Place(h.Context(), rows)
	h.must(err)
	return placement
}

func (h *fixture) plan() *Plan {
	h.Helper()
	plan, err := New(h.Context(), h.request, h.placement())
	h.must(err)
	return plan
}

// expect checks scopes, each spelled with r (shown), w (writable), a (anchored rows only) and p (passage),
// and then P (private), D (database), L (lent) or S (lent settings).
func (h *fixture) expect(plan *Plan, want map[string]string) {
	h.Helper()
	for path, letters := range want {
		scope, got := plan.Scope(h.at(path)), ""
		for i, set := range []bool{scope.Shown, scope.Writable, scope.AnchoredOnly && scope.Shown, scope.Passage} {
			if set {
				got += "rwap"[i : i+1]
			}
		}
		got += []string{"", "P", "D", "L", "S"}[scope.Backing]
		if got != letters {
			h.Errorf("scope of %s is %q, want %q", path, got, letters)
		}
	}
}

func TestScopeOfTheHome(t *testing.T) {
	h := newHost(t)
	h.workIn("@/home/code/app")
	h.expect(h.plan(), map[string]string{
		"/":                            "p",
		"@/home":                       "p",
		"@/home/code":                  "p",
		"@/home/code/other":            "",
		"@/home/code/app/a/b":          "rw",
		"@/home/code/apple":            "",
		"@/home/.bashrc":               "r",
		"@/home/.cache":                "wpP",
		"@/home/.cache/x":              "P",
		"@/home/.cache/pip/x":          "rwa",
		"@/home/.gradle/jdks/x":        "raL",
		"@/home/.nvm/x":                "ra",
		"@/home/go":                    "wp",
		"@/home/go/src":                "",
		"@/home/.claude/settings.json": "P",
		"/usr/lib/x":                   "ra",
		"/var/log":                     "",
		"/proc/self":                   "",
	})
}

func TestStateOfTheAgentBeingRun(t *testing.T) {
	h := newHost(t)
	h.request.Agent, _ = agents.Find("claude", nil)
	h.setenv("CLAUDE_CONFIG_DIR=@/elsewhere")
	h.put("@/elsewhere/history.jsonl", "")
	plan := h.plan()
	h.expect(plan, map[string]string{
		"@/elsewhere/history.jsonl":             "P",
		"@/elsewhere/.credentials.json.tmp.7":   "rw",
		"@/elsewhere/settings.json":             "rS",
		"@/elsewhere/skills/x":                  "rL",
		"@/elsewhere/status.sh":                 "rL",
		"@/home/.claude/.credentials.json":      "P",
		"@/home/.codex/auth.json":               "P",
		"@/project/.claude/settings.local.json": "rwS",
		"@/project/.claude/settings.json":       "rw",
	})
	for path, want := range map[string]bool{"@/elsewhere/.credentials.json.x": true, "@/home/go": true, "@/elsewhere/x": false} {
		if got := plan.Scope(h.at(path)).Pinned; got != want {
			t.Errorf("%s: pinned is %v, want %v", path, got, want)
		}
	}
}

func TestAllowRowsInThePrivateHome(t *testing.T) {
	h := newHost(t)
	h.request.Agent, _ = agents.Find("codex", nil)
	h.allow = []string{"Read(~/.tool/**)", "Read(~/.cache/**)", "Edit(~/.codex/skills/**)"}
	h.expect(h.plan(), map[string]string{
		"@/home/.tool/x":            "r",
		"@/home/.cache/x":           "rL",
		"@/home/.cache/pip/x":       "rw",
		"@/home/.codex/skills/x":    "rw",
		"@/home/.codex/logs.sqlite": "D",
	})
}

func TestAPersonsLinksAreFollowed(t *testing.T) {
	h := newHost(t)
	h.put("@/home/dotfiles/git", "")
	h.put("@/big/npm/x", "")
	h.link("@/home/.gitconfig", "dotfiles/git")
	h.link("@/home/.npm", "@/big/npm")
	h.link("@/home/.cache", "/tmp")
	h.link("@/home/bin", ".")
	h.link("@/home/.inputrc", ".inputrc")
	h.expect(h.plan(), map[string]string{
		"@/home/.gitconfig":      "pP",
		"@/home/dotfiles/git":    "r",
		"@/home/dotfiles/tokens": "",
		"@/big/npm/x":            "P",
		"@/big/npm/_cacache/x":   "rwa",
		"@/big/other":            "",
		"/tmp/other":             "",
		"@/home/Documents":       "",
	})
}

func TestLinksThatACommandCouldMakeAreNot(t *testing.T) {
	h := newHost(t)
	h.put("@/private/bin/x", "")
	for _, name := range []string{"@/project/out", "@/home/.cache/tool", "@/home/.npm/_cacache", "@/edit/sub", "@/project/bashrc"} {
		h.link(name, "@/private")
	}
	h.link("@/home/.zshrc", "@/project/bashrc")
	h.setenv("PATH=@/home/.cache/tool/bin:@/home/.npm/_cacache/bin")
	h.allow = []string{"Read(/@/edit/sub/**)", "Edit(/out/**)", "Edit(/@/edit/**)", "Read(~/.cache/tool/**)"}
	plan := h.plan()
	h.expect(plan, map[string]string{"@/private": "", "@/private/bin/x": "", "@/edit/x": "rw"})
	if len(plan.Notices) != 3 {
		t.Errorf("want a notice for each allow row that is left out, got %q", plan.Notices)
	}
}

func TestLinksFromAnEarlierRunAreNot(t *testing.T) {
	h := newHost(t)
	h.put("@/home/Documents/x", "")
	h.put("@/home/first/bin/x", "")
	h.link("@/home/.inputrc", "first/inputrc")
	h.workIn("@/home/first")
	h.allow = []string{"Edit(/@/edit/**)"}
	h.plan()
	for _, name := range []string{"@/home/first/inputrc", "@/home/first/tools", "@/edit/sub"} {
		h.link(name, "@/home/Documents")
	}
	h.put("@/home/first/pyvenv.cfg", "")

	h.workIn("@/project")
	h.allow = []string{"Read(/@/edit/sub/**)"}
	h.setenv("PATH=@/home/first/tools:@/home/first/bin")
	h.expect(h.plan(), map[string]string{"@/home/Documents/x": "", "@/home/first/.env": "", "@/home/first/bin/x": "ra"})
}

func TestPathMayLeadIntoTheHomeFromOutside(t *testing.T) {
	h := newHost(t)
	h.put("@/home/node/bin/x", "")
	h.link("@/shells/1", "@/home/node")
	h.setenv("PATH=@/shells/1/bin")
	h.expect(h.plan(), map[string]string{"@/home/node/bin/x": "ra", "@/shells/1": "p", "@/shells/2": ""})
}

func TestToolchainsThatPathLeadsInto(t *testing.T) {
	h := newHost(t)
	for _, name := range []string{
		".tool/bin/x", ".tool/lib/x", ".tool/login", "venv/bin/x", "venv/pyvenv.cfg", "venv/data",
		"repo/bin/x", "repo/lib/x", "repo/.git/HEAD", "go/bin/x", "go/pkg/tool/x", "go/src/x",
		".local/share/app/versions/1", ".local/share/mail/x", "repo/tools/bin/x", "repo/tools/lib/x",
		"repo/.venv/bin/x", "repo/.venv/pyvenv.cfg", ".nvm/.git/HEAD", ".nvm/v1/bin/x", ".nvm/v1/lib/x",
	} {
		h.put("@/home/"+name, "")
	}
	h.put("@/outside/bin/x", "")
	h.link("@/home/.local/bin/app", "../share/app/versions/1")
	h.setenv("PATH=@/home:@/home/.tool/bin:@/home/venv/bin:@/home/repo/bin:@/home/go/bin:@/home/.local/bin:@/outside/bin:." +
		":@/home/repo/tools/bin:@/home/repo/.venv/bin:@/home/.nvm/v1/bin")
	h.expect(h.plan(), map[string]string{
		"@/home/.tool/bin/x":                 "ra",
		"@/home/.tool/lib/x":                 "ra",
		"@/home/.tool/login":                 "P",
		"@/home/venv/data":                   "ra",
		"@/home/repo/bin/x":                  "r",
		"@/home/repo/tools/lib/x":            "r",
		"@/home/repo/.venv/bin/x":            "ra",
		"@/home/.nvm/v1/lib/x":               "ra",
		"@/home/go/src/x":                    "",
		"@/home/repo/lib/x":                  "",
		"@/home/.local/share/app/versions/1": "ra",
		"@/home/.local/share/mail/x":         "P",
		"@/home/Documents":                   "",
		"@/outside/bin/x":                    "",
	})
}

func TestDirectoryThatHoldsTheStateIsLeftOut(t *testing.T) {
	for _, rule := range []string{
		"Read(/@/state/**)", "Edit(/@/state/denyfs/asks/**)", "Read(/@/alias/**)", "Read(/@/moved/**)", "Read(//**)",
	} {
		h := newHost(t)
		h.put("@/state/denyfs/asks/x", "")
		h.link("@/alias", "state")
		h.link("@/state/denyfs/sessions", "@/moved/sessions")
		h.allow = []string{rule}
		plan := h.plan()
		h.expect(plan, map[string]string{"@/state/other": "", "@/state/denyfs/asks/x": ""})
		if len(plan.Notices) != 1 || !strings.Contains(plan.Notices[0], "state") {
			t.Errorf("%s: got notices %q", rule, plan.Notices)
		}
	}
}

func TestScopeFollowsAllowRows(t *testing.T) {
	h := newHost(t)
	h.allow = []string{"Edit(~/notes/**)"}
	plan := h.plan()
	h.expect(plan, map[string]string{"@/home/notes/x": "rw", "@/home/docs/x": ""})
	h.allow = []string{"Read(~/docs/**)"}
	h.must(plan.allow(h.placement()))
	h.expect(plan, map[string]string{"@/home/notes/x": "", "@/home/docs/x": "r"})
}

func TestRulesThatChangedBeforeTheyWereFollowedHold(t *testing.T) {
	h := newHost(t)
	h.allow = []string{"Edit(~/notes/**)"}
	plan := h.plan()
	plan.unguarded = false // A patrol would catch up by itself.
	rules, err := rulesrc.Open(t.Context(), rulesrc.Config{Root: h.request.Project, Env: []string{h.at("HOME=@/home")}, NoDiscover: true})
	h.must(err)
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	plan.Follow(ctx, rules, func(string) error { return nil }, func(error) { stop() })
	h.expect(plan, map[string]string{"@/home/notes/x": ""})
}

func TestCommonGitFolder(t *testing.T) {
	cases := []struct {
		name, dotGit, back, want string
	}{
		{"points back", "@/repo/.git/worktrees/a", "@/project/.git", "rw"},
		{"relative", "../repo/.git/worktrees/a", "../../../../project/.git", "rw"},
		{"another's", "@/repo/.git/worktrees/a", "@/repo/other/.git", ""},
		{"through the command's link", "@/repo/.git/worktrees/a", "@/project/nested/.git", ""},
		{"forged in the project", "@/project/worktrees/a", "@/project/.git", ""},
		{"the git folder itself", "@/repo/.git", "@/project/.git", ""},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			h := newHost(t)
			h.put("@/project/.git", "gitdir: "+c.dotGit+"\n")
			h.link("@/project/nested", ".")
			for _, common := range []string{"@/repo/.git", "@/project"} {
				h.put(common+"/HEAD", "")
				h.put(common+"/worktrees/a/gitdir", c.back+"\n")
				h.put(common+"/worktrees/a/commondir", "@/repo/.git\n")
			}
			h.expect(h.plan(), map[string]string{"@/repo/.git/objects": c.want, "@/repo/main.go": ""})
		})
	}
}

func TestProjectCannotPoseAsItsOwnGitFolder(t *testing.T) {
	h := newHost(t)
	h.workIn("@/repo/worktrees/a")
	h.put("@/repo/HEAD", "")
	h.put("@/repo/worktrees/a/.git", "gitdir: .\n")
	h.put("@/repo/worktrees/a/gitdir", ".git\n")
	h.expect(h.plan(), map[string]string{"@/repo/HEAD": ""})
}

func TestBareRepositoryRunsNoNewProgram(t *testing.T) {
	h := newHost(t)
	h.put("@/project/.git", "gitdir: @/bare/worktrees/a\n")
	h.put("@/bare/HEAD", "")
	h.put("@/bare/worktrees/a/gitdir", "@/project/.git\n")
	h.expect(h.plan(), map[string]string{
		"@/bare/objects/x":             "rw",
		"@/bare/worktrees/a/index":     "rw",
		"@/bare/hooks/pre-commit":      "r",
		"@/bare/config":                "r",
		"@/bare/worktrees/a/commondir": "r",
		"@/bare/worktrees/b/commondir": "r",
	})
}

func TestInnerRepositoryKeepsItsGitFolder(t *testing.T) {
	h := newHost(t)
	h.put("@/project/.git/HEAD", "")
	h.put("@/.git/HEAD", "")
	h.expect(h.plan(), map[string]string{"@/project/.git": "r", "@/project/.git/index": "rw"})
}

func TestProjectThatHoldsAHomeMustBeNamed(t *testing.T) {
	for _, project := range []string{"@/home", "@"} {
		h := newHost(t)
		h.workIn(project)
		if _, err := New(t.Context(), h.request, h.placement()); err == nil || !strings.Contains(err.Error(), "--workspace") {
			t.Errorf("%s: got %v", project, err)
		}
		h.request.ProjectNamed = true
		h.expect(h.plan(), map[string]string{"@/home/x": "rw"})
	}
}

func TestSystemFolderIsNativeUnlessARowCanMatch(t *testing.T) {
	h := newHost(t)
	h.deny = []string{"Read(*.pem)", "Edit(//usr/x)"}
	if plan := h.plan(); !plan.isNative("/usr") {
		t.Errorf("/usr is filtered: %s", plan.filtered["/usr"])
	}
	h.deny = []string{"Read(//usr/share/x)"}
	if plan := h.plan(); plan.isNative("/usr") || plan.isNative("/usr/share") || !plan.isNative("/usr/lib") {
		t.Errorf("native folders: %v", plan.native)
	}
}

func TestSocketInTheViewGetsASecondName(t *testing.T) {
	h := newHost(t)
	h.put("@/home/.ssh/config", "")
	t.Chdir(h.at("@/home/.ssh"))
	listener, err := net.Listen("unix", "agent")
	h.must(err)
	defer listener.Close()
	h.deny = []string{"Read(~/.ssh/agent)"}
	h.setenv("SSH_AUTH_SOCK=@/home/.ssh/agent")
	h.request.Sockets = []string{h.at("@/home/.ssh/agent")}
	if plan := h.plan(); !slices.Contains(plan.env, "SSH_AUTH_SOCK=/dev/sockets/1") {
		t.Errorf("environment: %q", plan.env)
	}
	h.request.RuntimeDir = h.at("@/home/.ssh")
	if _, err := New(t.Context(), h.request, h.placement()); err == nil || !strings.Contains(err.Error(), "denyfs's own") {
		t.Errorf("a socket in the runtime folder: got %v", err)
	}
	h.request.RuntimeDir = ""
	h.link("@/project/agent", "@/home/.ssh/agent")
	for path, want := range map[string]string{"@/home/.ssh/config": "not a socket", "@/project/agent": "link"} {
		h.request.Sockets = []string{h.at(path)}
		if _, err := New(t.Context(), h.request, h.placement()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func BenchmarkScope(b *testing.B) {
	top := newScope([]place{{location: location{path: "/home/me/code/app"}, access: settings}})
	for b.Loop() {
		top.scope("/home/me/code/app/src/server/main.go")
	}
}

func TestPlanAndCommandAgreeOnARepeatedVariable(t *testing.T) {
	h := newHost(t)
	h.setenv("GOCACHE=@/first")
	h.setenv("GOCACHE=@/last")
	plan := h.plan()
	h.expect(plan, map[string]string{"@/first/x": "", "@/last/x": "P"})
	if env := plan.Spec().Env; len(env) != 1 || env[0] != h.at("GOCACHE=@/last") {
		t.Errorf("the command gets %q", env)
	}
}
