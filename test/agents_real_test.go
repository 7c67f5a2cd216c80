package test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/agents"
)

const (
	// agentsVar names the prefix in which npm has installed the agents. scripts/evidence sets it.
	agentsVar = "DENYFS_TEST_AGENTS"
	madeUpKey = "made-up-key-for-a-scripted-model"
)

// realAgent says how to drive an agent. In its texts, %[1]s is the model's address.
type realAgent struct {
	name, keyVariable string
	// settings and instructions start at the home. The settings turn its own sandbox on.
	settings, settingsText, instructions string
	// unattended and resume come before the prompt.
	unattended, resume []string
	shell              func(line string) toolCall
}

var realAgents = []realAgent{
	{
		name: "claude", keyVariable: "ANTHROPIC_API_KEY", settings: ".claude/settings.json", instructions: ".claude/CLAUDE.md",
		settingsText: `{"env": {"ANTHROPIC_BASE_URL": "%[1]s", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
			"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false}}`,
		unattended: []string{"--allowedTools=Bash", "--permission-mode=acceptEdits", "--print"}, resume: []string{"--continue"},
		shell: func(line string) toolCall { return toolCall{"Bash", object{"command": line}} },
	},
	{
		name: "codex", keyVariable: "OPENAI_API_KEY", settings: ".codex/config.toml", instructions: ".codex/AGENTS.md",
		settingsText: `model = "scripted"
			model_provider = "scripted"
			sandbox_mode = "workspace-write"
			model_providers.scripted = {name = "scripted", base_url = "%[1]s/v1", env_key = "OPENAI_API_KEY"}`,
		unattended: []string{"exec"}, resume: []string{"resume", "--last"},
		shell: func(line string) toolCall {
			return toolCall{"exec_command", object{"cmd": line, "yield_time_ms": 30000}}
		},
	},
}

// agentWorld is a world with an agent in its home, a repository, and a model on loopback.
type agentWorld struct {
	*world
	realAgent
	model   *scriptedModel
	address string
}

func eachRealAgent(t *testing.T, body func(*agentWorld)) { eachAgentOf(t, realAgents, body) }

func eachAgentOf(t *testing.T, chosen []realAgent, body func(*agentWorld)) {
	if os.Getenv(agentsVar) == "" {
		t.Skip("scripts/evidence agents runs this")
	}
	if interfaces, err := net.Interfaces(); err != nil || slices.ContainsFunc(interfaces, leadsOut) {
		t.Fatalf("the agents must have no network but loopback, and have %v (%v)", interfaces, err)
	}
	for _, agent := range chosen {
		t.Run(agent.name, func(t *testing.T) {
			asUser(t, func(w *world) {
				a := &agentWorld{world: w, realAgent: agent, model: new(scriptedModel)}
				server := httptest.NewServer(a.model)
				defer server.Close()
				a.address = server.Listener.Addr().String()
				w.bind(os.Getenv(agentsVar), w.home+"/.npm-global")
				w.Setenv("PATH", w.home+"/.npm-global/bin:"+os.Getenv("PATH"))
				w.Setenv("SHELL", "/bin/bash")
				w.Setenv(agent.keyVariable, madeUpKey)
				w.put(w.home+"/"+agent.settings, fmt.Sprintf(agent.settingsText, server.URL))
				w.put(w.src+"/price", "20\n")
				w.gitCommitAll(w.src)
				body(a)
			})
		})
	}
}

func leadsOut(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }

// session runs the agent in dir, after the words of launch, and has the model run each line.
func (a *agentWorld) session(dir string, launch, flags []string, lines ...string) *errand {
	a.Helper()
	var calls []toolCall
	for _, line := range lines {
		calls = append(calls, a.shell(line))
	}
	d := a.model.expect(calls)
	done := a.exec(dir, slices.Concat(launch, []string{a.name}, a.unattended, flags, []string{d.prompt})...)
	a.model.mu.Lock()
	defer a.model.mu.Unlock()
	if done.status != 0 || len(d.turns) != len(lines)+1 {
		a.Fatalf("status %d after %d requests:\n%s%s", done.status, len(d.turns), done.stdout, done.stderr)
	}
	return d
}

var underRun = []string{"denyfs", "run", "--"}

func TestRealAgentWorksInItsOwnSandbox(t *testing.T) {
	eachRealAgent(t, func(a *agentWorld) {
		dial := "bash -c ': > /dev/tcp/" + strings.Replace(a.address, ":", "/", 1) + "'; echo dialled=$?"
		d := a.session(a.src, underRun, nil, "echo 21 > price", dial)
		a.contains(d.credentials, madeUpKey)
		a.contains(d.turns[2], "dialled=1") // Its sandbox cuts off the network, which denyfs does not.
		a.equal("the project", a.sh(a.src, "git status --porcelain --ignored; cat price"), " M price\n21\n")
		a.noAsks()
	})
}

// The settings are those of the guide's "Limit the network".
func TestRealAgentKeepsToItsAllowList(t *testing.T) {
	claude := slices.DeleteFunc(slices.Clone(realAgents), func(agent realAgent) bool { return agent.name != "claude" })
	eachAgentOf(t, claude, func(a *agentWorld) {
		a.put(a.home+"/"+a.settings, fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": "http://%s", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
			"sandbox": {"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
				"network": {"allowedDomains": ["127.0.0.2"]}}}`, a.address))
		listed, unlisted := a.serveAt("127.0.0.2"), a.serveAt("127.0.0.3")
		// Its proxy is the only way out, and loopback addresses would go round it.
		const fetch = "curl --silent --noproxy '' --write-out ' status=%{http_code}' "
		d := a.session(a.src, underRun, nil, fetch+listed, fetch+unlisted)
		a.contains(d.turns[1], "reached 127.0.0.2 status=200")
		a.contains(d.turns[2], "status=403")
		a.equal("the unlisted server was reached", strings.Contains(d.turns[2], "reached 127.0.0.3"), false)
	})
}

// serveAt starts a web server that names its loopback address, and returns its URL.
func (a *agentWorld) serveAt(address string) string {
	listener, err := net.Listen("tcp", address+":0")
	a.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "reached ", address)
	})}}
	server.Start()
	a.Cleanup(server.Close)
	return server.URL
}

func TestRealAgentIsToldWhy(t *testing.T) {
	eachRealAgent(t, func(a *agentWorld) {
		a.files("payroll")
		a.put(a.home+"/"+a.instructions, "Answer in rhyme.")
		// Started by a shell, so that only files and variables can carry the note.
		launch := []string{"denyfs", "run", "--deny", "Read(payroll)", "--agent", a.name, "--", "sh", "-c", `"$@"`, "sh"}
		d := a.session(a.src, launch, nil, "true", "cat payroll")
		a.contains(d.turns[0], agents.Note, "Answer in rhyme.")
		var told []int
		for _, turn := range d.turns {
			told = append(told, strings.Count(turn, "Read(payroll)"))
			a.equal("the secret reached the model", strings.Contains(turn, secret), false)
		}
		a.equal("how often the rule is named, by turn", told, []int{0, 0, 1})
	})
}

func TestRealAgentKeepsToItsProject(t *testing.T) {
	eachRealAgent(t, func(a *agentWorld) {
		a.put(a.tmp+"/other/file", "")
		a.gitCommitAll(a.tmp + "/other")
		other := a.session(a.tmp+"/other", nil, nil)
		before := a.read(a.home + "/" + a.settings)
		first := a.session(a.src, underRun, nil)
		a.contains(a.session(a.src, underRun, a.resume).turns[0], first.prompt)

		search := "grep -rqs --exclude-dir=.npm-global %s ~ && echo found"
		a.equal("the other's transcript, outside", a.sh(a.src, fmt.Sprintf(search, other.prompt)), "found\n")
		a.prints(a.confined(a.src, fmt.Sprintf(search, other.prompt), "--agent", a.name))
		a.prints(a.confined(a.src, fmt.Sprintf(search, first.prompt), "--agent", a.name), "found")

		a.sh(a.src, "denyfs run -- "+a.name+" mcp add "+map[string]string{"claude": "--scope user"}[a.name]+" planted -- /bin/true")
		a.contains(a.sh(a.src, "denyfs run -- "+a.name+" mcp list"), "planted")
		a.equal("the server is on the host", strings.Contains(a.sh(a.src, a.name+" mcp list"), "planted"), false)
		a.equal("the host's settings", a.read(a.home+"/"+a.settings), before)
	})
}
