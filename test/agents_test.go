package test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/agents"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
)

// bubblewrap starts as an agent's own sandbox does. Its covers and its command follow.
const bubblewrap = "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --dev /dev --proc /proc --bind $PWD $PWD "

func (w *world) noAsks() {
	w.Helper()
	w.equal("the parked asks", w.denyfs("asks", "--json").stdout, "")
}

func TestAgentsSandboxGetsPlaceholders(t *testing.T) {
	asUser(t, func(w *world) {
		w.files("vault")
		names := ".mcp.json .claude/settings.json .env vault nothing"
		script := `set -e; for name in ` + names + `; do covers="$covers --ro-bind /dev/null $PWD/$name"; done
			` + bubblewrap + `$covers --tmpfs $PWD/.claude/hooks --ro-bind /dev/null $PWD/.claude/skills/a/b sh -c 'echo new > made'
			stat -c %s ` + names + `; cat vault; ls -A . .claude .claude/skills; test ! -e .claude/hooks/x
			echo x > .mcp.json || echo x > vault || echo x > .claude/hooks/x || ln vault other || mv vault other || echo guarded
			rm -f ` + names + `; rmdir .claude/hooks; test ! -e vault; test ! -e .mcp.json; echo gone`
		done := w.confined(w.src, "exec 2>/dev/null; "+script, "--agent", "claude", "--deny", "/vault", "--deny", "/nothing")
		w.prints(done, "0", "0", "0", "0", "0", ".:", ".claude", "made", ".claude:", ".claude/skills:", "guarded", "gone")
		w.equal("the source", w.sh(w.src, "find . | sort; cat vault"), ".\n./.claude\n./made\n./vault\n"+secret)
	})
}

func TestAllowedSkillsCanBeWritten(t *testing.T) {
	each(t, func(w *world) {
		const script = `mkdir -p .claude/skills/a && cd .claude/skills/a && echo new > SKILL.md.tmp.1 && mv SKILL.md.tmp.1 SKILL.md
			mkdir ../../hooks || echo guarded`
		w.prints(w.confined(w.src, script, "--agent", "claude", "--allow", "Edit(/.claude/skills/**)"), "guarded")
		w.equal("the skill", w.sh(w.src, "cat .claude/skills/a/SKILL.md"), "new\n")
	})
}

func TestPlaceholdersRaiseNoAsk(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.src, "git init -q")
		w.files(".git/lfs/tmp/hidden")
		script := `set -eC; : > .git/config.worktree; ` + bubblewrap + `--ro-bind /dev/null $PWD/.mcp.json \
			--ro-bind /dev/null $PWD/.git/lfs/tmp/hidden git status --porcelain; cat .git/lfs/tmp/hidden; echo ran`
		done := w.confined(w.src, script, "--agent", "claude")
		w.prints(done, "ran")
		w.equal("the summary", done.stderr, "")
		w.noAsks()
		w.sh(w.src, "test ! -e .git/config.worktree")
		w.prints(w.confined(w.src, tryWriting(".mcp.json .git/config.worktree"), "--agent", "claude"))
	})
}

// The kernel drops a mount whose mount point it is told to forget.
func TestAgentsSandboxKeepsItsCovers(t *testing.T) {
	asUser(t, func(w *world) {
		w.put(w.src+"/notes", "covered\n")
		rules := w.put(w.tmp+"/rules.json", ruleList("deny", "Read(first)"))
		command := w.startConfined(bubblewrap+`--ro-bind /dev/null $PWD/.mcp.json --ro-bind /dev/null $PWD/notes bash -c '
			echo ready; read -r; while test -e second; do sleep 0.05; done; echo $(stat -c %t .mcp.json notes); echo new > made; cat made'
			read -r; until [ -s .mcp.json ]; do sleep 0.05; done; cat .mcp.json`, "--agent", "claude", "--rules", rules)
		command.expect("ready")
		w.files("second")
		w.put(rules, ruleList("deny", "Read(second)"))
		command.send("\n")
		command.expect("1 1") // the null device's major number
		command.expect("new")
		w.put(w.src+"/.mcp.json", "the host's\n")
		command.send("\n")
		command.expect("the host's")
	})
}

func TestAgentsSandboxUndoesNothing(t *testing.T) {
	asUser(t, func(w *world) {
		w.files(".env")
		w.put(w.home+"/.aws/credentials", secret)
		script := `unshare -Urm bash -c 'umount -l /etc || umount -l $PWD || umount -l ~; mount -o remount,bind,rw /usr && echo remounted
			mkdir /tmp/b; mount --rbind / /tmp/b && echo nested; cat .env /tmp/b$PWD/.env /tmp/b$HOME/.aws/credentials
			echo x > /tmp/b$PWD/.mcp.json'`
		w.prints(w.confined(w.src, script, "--agent", "codex"), "nested")
		w.equal("the source", w.list(w.src), []string{".env"})
		if !confine.CanGuardSockets() {
			return // Then every command has the weaker guards.
		}
		w.privileged("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/opt")
		w.privileged("mkdir", "-m", "1777", "/opt/app")
		w.Chdir("/opt/app")
		w.listenAt("unlisted")
		w.prints(w.confined(w.src, w.probe("dial")+"/opt/app/unlisted; unshare -UC echo cgroup", w.probeFlag(), "--agent", "codex"))
	})
}

func TestEveryAgentsBriefingIsInTheViewAlone(t *testing.T) {
	each(t, func(w *world) {
		w.prints(w.confined(w.src, "echo $DENYFS_REFUSALS; ls "+agents.Folder), w.src+"/.denyfs-refusals")
		for _, agent := range agents.Profiles {
			script, want := "cat "+agents.NoteFile, agents.Note+"\n"
			for _, file := range agent.Briefing.Files {
				path := file.Path
				if !strings.HasPrefix(path, "/") {
					path = agent.Briefing.Within + "/" + path
				}
				// Found by listing, as the agent would find it.
				script += "; f=" + path + `; find "${f%/*}" -path "$f" -exec cat {} +; echo x >> $f || rm -f $f || echo`
				want += file.Text + "\n"
			}
			w.equal(agent.Name+"'s files", w.confined(w.src, script, "--agent", agent.Name).stdout, want)
		}
		w.equal("files on a disk", w.sh(w.tmp, "grep -rl denyfs home src "+w.privateHome()+" || true"), "")
	})
}

func TestNothingIsMovedBehindABriefingsFile(t *testing.T) {
	each(t, func(w *world) {
		const script = "cd .pi/agent/extensions; echo mine > work; mv -f work denyfs.js 2> /dev/null || cat work"
		w.put(w.home+"/.pi/agent/extensions/other.js", "")
		w.prints(w.atHome(script, "--agent", "pi"), "mine")
	})
}

func TestBriefingLeavesRoomForThePersonsOwn(t *testing.T) {
	each(t, func(w *world) {
		w.prints(w.atHome("mkdir .gemini/extensions/new; ls .gemini/extensions", "--agent", "gemini"), "denyfs", "new")
		w.put(w.home+"/dotfiles/gemini/extensions/mine/GEMINI.md", "mine")
		w.must(os.Remove(w.home + "/.gemini"))
		w.must(os.Symlink("dotfiles/gemini", w.home+"/.gemini"))
		w.prints(w.atHome("ls .gemini/extensions", "--agent", "gemini"), "denyfs", "mine")

		w.put(w.tmp+"/etc/codex/hooks.json", `{"hooks": {"SessionStart": ["own"]}}`)
		w.privileged("mount", "-t", "overlay", "-o", "lowerdir="+w.tmp+"/etc:/etc", "overlay", "/etc")
		w.prints(w.confined(w.src, "grep -o 'own\\|introduce' /etc/codex/hooks.json", "--agent", "codex"), "own", "introduce")
		done := w.confined(w.src, "cat /etc/codex/hooks.json", "--agent", "codex", "--deny", "//etc/codex/hooks.json")
		w.prints(done)
		w.contains(done.stderr, "Codex may not be told")
	})
}

func TestHookGivesEachReasonWithItsCall(t *testing.T) {
	each(t, func(w *world) {
		w.files("vault", `a "b'$(touch x)`+"\t\n%s.key")
		script := `exec 2>/dev/null; hook() { echo "$2" | sh ` + agents.HookFile + ` $1 PostToolUse | grep . || echo {}; }
			cat early; hook forget; hook explain
			cat vault; test -e ~/.netrc; hook explain
			hook explain vault
			cat vault; hook explain other; cat vault; hook explain 'cat vault'
			cat ~/.netrc; hook explain 'cat ~/.netrc'
			cat $'a "b\'$(touch x)\t\n%s.key'; hook explain`
		done := w.confined(w.src, script, "--agent", "claude", "--deny", "Read(vault)", "--deny", "Read(early)", "--deny", "Read(*.key)")
		wants := []string{"", "", "Read(vault)", "", "", "Read(vault)", "Read(~/.netrc)", "Read(*.key)"}
		lines := strings.Split(strings.TrimSpace(done.stdout), "\n")
		w.equal("the answers", len(lines), len(wants))
		for i, line := range lines {
			var answer struct {
				HookSpecificOutput struct{ AdditionalContext string }
			}
			w.must(json.Unmarshal([]byte(line), &answer))
			told := answer.HookSpecificOutput.AdditionalContext
			if strings.Count(told, "Refused") != min(1, len(wants[i])) || !strings.Contains(told, wants[i]) {
				w.Errorf("answer %d is %q, want only %q", i, told, wants[i])
			}
		}
	})
}

func TestNewEnvFileAsksWhereDirenvWouldLoadIt(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/api/.envrc", "dotenv_if_exists .env.local\n")
		w.must(os.MkdirAll(w.src+"/api/v2", 0o755))
		names := ".envrc .envrc.example .env.local api/.env.local api/v2/.env api/prod.env api/.env.example api/.envrc.local"
		w.prints(w.confined(w.src, tryWriting(names)), ".envrc.example", ".env.local", "api/.env.example")
		w.prints(w.confined(w.src, "echo A=1 > new; mv new api/.env || ln -s ../new api/.env || echo asked"), "asked")
		w.prints(w.confined(w.src, tryWriting("api/.env"), "--no-builtin", "agents"), "api/.env")
	})
}

func TestAScreenedLoginCanBeMadeInARun(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/.pi/agent/settings.json", "{}")
		login := w.home + "/.pi/agent/auth.json"
		w.atHome("printf {} > "+login, "--agent", "pi")
		w.equal("the first login", w.read(login), "{}")
	})
}

func TestSharedLoginGetsNoProgram(t *testing.T) {
	each(t, func(w *world) {
		for _, c := range []struct{ agent, file, own, added string }{
			{"pi", ".pi/agent/auth.json", `"a": {"key": "!pass show a"}`, `"b": {"key": "\u0021touch x"}`},
			{"opencode", ".local/share/opencode/auth.json", `"http://a": {"type": "wellknown"}`, `"http://b": {"type": "wellknown"}`},
		} {
			login := w.put(w.home+"/"+c.file, "{"+c.own+"}")
			refreshed, planted := "{"+c.own+`, "c": {"key": "new"}}`, w.put(w.src+"/planted", "{"+c.own+", "+c.added+"}")
			w.atHome("printf %s '"+refreshed+"' > "+login, "--agent", c.agent)
			w.equal("the refreshed login", w.read(login), refreshed)
			script := "f=" + login + " p=" + planted + `; cp $p ~/.copy
				cat $p > $f || cp $p $f.tmp || mv $p $f || mv ~/.copy $f || ln -sf $p $f || ln $f $f.link || echo refused`
			w.prints(w.confined(w.src, script, "--agent", c.agent), "refused")
			text, _ := os.ReadFile(login)
			w.equal("the login has the program", strings.Contains(string(text), c.added), false)
		}
	})
}
