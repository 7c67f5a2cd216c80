package test

import (
	"encoding/json"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

// suggested returns the flags that a text offers.
func suggested(text string) (flags []string) {
	for _, found := range regexp.MustCompile(`(--allow|--mask|--no-builtin) (?:'([^']*)'|(\w+))`).FindAllStringSubmatch(text, -1) {
		flags = append(flags, found[1], found[2]+found[3])
	}
	return flags
}

func (w *world) logged(dir string) map[string]audit.Record {
	w.Helper()
	records := map[string]audit.Record{}
	for line := range strings.Lines(w.sh(dir, "denyfs log --json")) {
		var r audit.Record
		w.must(json.Unmarshal([]byte(line), &r))
		records[r.Path] = r
	}
	return records
}

func TestOrdinarySessionEndsWithNoSummary(t *testing.T) {
	asUser(t, func(w *world) {
		shop := w.home + "/code/shop"
		for _, name := range []string{".netrc", ".aws/config", ".node_modules/a", ".config/npm/a", "code/.editorconfig", "code/node_modules/a", "code/shop/.env"} {
			w.put(w.home+"/"+name, secret)
		}
		w.put(w.home+"/.npmrc", "//npm.example.com/:_authToken="+secret+"\n")
		w.put(w.home+"/code/package.json", "{}")
		w.put(shop+"/package.json", `{"name": "shop"}`)
		w.put(shop+"/dep/package.json", `{"name": "dep", "version": "1.0.0"}`)
		// Nothing listens on the sandbox's own loopback.
		done := w.confined(shop, `exec 2>&1; set -e; git init -q; cat .env.local ~/nowhere ~/.kube/config || true
			npm install --offline --no-audit --no-update-notifier ./dep; git add -A; git commit -qm dep; git gc -q
			git ls-remote http://127.0.0.1:1/a || true`, "--no-network")
		w.equal("the end of "+done.stdout, outcome{stderr: done.stderr, status: done.status}, outcome{})

		log := w.logged(shop)
		w.equal("the log has the probe of npm", log[w.home+"/code/package.json"].Cause, audit.CauseOutOfScope)
		for path := range log {
			w.sh(shop, "test -e "+path)
		}
		const roams = `node -e 'fs.existsSync(os.homedir() + "/.config/npm")'`
		w.equal("after a look at another tool's settings", w.confined(shop, roams).stderr, "")
		w.contains(w.confined(shop, roams+"; false").stderr, "~/.config/npm")
		w.equal("after Gemini's look for its key", w.confined(shop, `node -e 'fs.existsSync(".env")'`, "--agent", "gemini").stderr, "")
		w.contains(w.confined(shop, `node -e 'fs.existsSync(".env")'`, "--agent", "claude").stderr, "Read(.env)")
		w.contains(w.confined(shop, "cat ~/.netrc ../package.json").stderr, "read  ~/.netrc: ", "read  ~/code/package.json: ")
	})
}

func TestEverySuggestedFlagWorks(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.home, `mkdir -p .aws/sso .ssh notes .gnupg elsewhere; ln -s elsewhere link; touch .gnupg/{a,b,c,d,e}
			touch .aws/{config,sso/token} .ssh/id_rsa notes/todo elsewhere/f .bashrc`)
		w.put(w.src+"/.env", "A=1\n")
		w.put(w.src+"/.env.odd", "\x00")
		for _, script := range []string{
			"cat .env", "cat .env.odd", "cat ~/.aws/config ~/.aws/sso/token", "cat ~/.gnupg/e", "cat ~/.ssh/id_rsa", "cat ~/notes/todo", "cat ~/link/f",
			"echo > ~/report.txt", "mkdir ~/out && echo > ~/out/f", "echo >> ~/.bashrc",
		} {
			refused := w.confined(w.src, "exec &>/dev/null; "+script)
			again := w.confined(w.src, "exec &>/dev/null; "+script, suggested(refused.stderr)...)
			if refused.status == 0 || again != (outcome{}) {
				w.Errorf("%s: got %+v, and with those flags %+v", script, refused, again)
			}
		}
		// What the model is told cannot name the files.
		advice := w.confined(w.src, "cat ~/.aws/config 2>/dev/null; cat .denyfs-refusals").stdout
		w.equal("with the flags of "+advice, w.confined(w.src, "cat ~/.aws/config", suggested(advice)...).status, 0)
		w.equal("flags against a row of the person's", suggested(w.confined(w.src, "cat .env ~/notes/todo", "--deny", ".env", "--deny", "~/notes").stderr), []string(nil))
	})
}

func TestSummaryOffersTheFlagsForSocketsAndSigning(t *testing.T) {
	asUser(t, func(w *world) {
		listener, err := net.Listen("unix", w.home+"/s")
		w.must(err)
		defer listener.Close()
		const connect = `python3 -c 'import os, socket; socket.socket(socket.AF_UNIX).connect(os.path.expanduser("~/s"))' 2>/dev/null`
		w.contains(w.confined(w.src, connect).stderr, "read  ~/s: needs --socket "+w.home+"/s\n")
		w.equal("with that flag", w.confined(w.src, connect, "--socket", w.home+"/s"), outcome{})

		w.put(w.home+"/.ssh/sign", secret)
		summary := w.confined(w.src, "ssh-keygen -Y sign -n git -f ~/.ssh/sign < /dev/null 2>/dev/null").stderr
		w.contains(summary, "add --signing")
		w.equal("flags that hand over the key", suggested(summary), []string(nil))
	})
}

func TestOnlyThePersonLearnsWhichHiddenNamesExist(t *testing.T) {
	each(t, func(w *world) {
		const script = `exec 2>/dev/null; ls > /dev/null; cat a.key ~/.aws/config ~/notes; cat .denyfs-refusals; false`
		without := w.confined(w.src, script, "--deny", "*.key")
		w.equal("the summary", without.stderr, "")
		w.equal("the audit file", w.read(w.tmp+"/state/denyfs/audit.jsonl"), "")

		w.files("a.key", "b.key")
		w.put(w.home+"/.aws/config", secret)
		w.put(w.home+"/notes", secret)
		with := w.confined(w.src, script, "--deny", "*.key")
		w.contains(with.stdout, "a.key", ".aws", "notes")
		w.equal("what the command reads", with.stdout, without.stdout)
		w.contains(with.stderr, "a.key", "b.key", "~/.aws", "~/notes")
	})
}

func TestFailedImportOfAHiddenModuleIsReported(t *testing.T) {
	each(t, func(w *world) {
		w.files("token_kinds.py", ".env")
		w.put(w.src+"/.claude/settings.json", ruleList("deny", "Read(**/*token*)"))
		const script = `python3 -Bc 'import token_kinds' 2>/dev/null`
		failed := w.confined(w.src, script).stderr
		w.contains(failed, "  token_kinds.py: Read(**/*token*) (.claude/settings.json:1)\n")
		w.equal("a built-in row is named", strings.Contains(failed, ".env"), false)
		w.equal("after a success", w.confined(w.src, script+"; true").stderr, "")
		w.equal("lines of the log", strings.Count(w.succeeds("log"), "Read(**/*token*)"), 1)
	})
}

func TestAnsweredAsksAreNotSummedUp(t *testing.T) {
	asUser(t, func(w *world) {
		summary := w.sh(w.src, `denyfs run --ask 'Edit(*.mod)' -- bash -c 'exec 2>/dev/null
				for f in yes no open; do echo > $f.mod; done; touch asked; until [ -e answered ]; do sleep 0.05; done' 2>&1 &
			until [ -e asked ]; do sleep 0.05; done
			id() { denyfs asks | awk "/$1.mod/ { print \$1 }"; }
			denyfs approve $(id yes) > /dev/null; denyfs refuse $(id no) > /dev/null; touch answered; wait`)
		w.equal("the files in "+summary, regexp.MustCompile(`\w+\.mod`).FindAllString(summary, -1), []string{"open.mod"})
	})
}

func TestLogFoldsByPathAndKeepsProjectsApart(t *testing.T) {
	asUser(t, func(w *world) {
		other := w.tmp + "/other"
		w.files("a.key", "b\x1b[2J.key")
		w.put(other+"/far.key", secret)
		w.confined(w.src, "head a.key b*; head b$'\\e[2J'.key; echo > a.key; tail a.key", "--deny", "*.key", "--session", "review")
		w.confined(other, "head far.key", "--deny", "*.key")

		log := w.logged(w.src)
		got := log[w.src+"/a.key"]
		w.equal("paths", len(log), 2)
		w.equal("the record", []any{got.Face, got.Program, got.Project, got.Session, got.Cause}, []any{"write", "bash", w.src, "review", audit.CauseRule})
		w.equal("there are repeats", got.Repeats >= 2, true)
		w.contains(w.succeeds("log", "--since", "1h"), "head, bash, tail", `b\x1b[2J.key`, "*.key (--deny)")
		w.contains(w.succeeds("log", "--all"), other, "far.key", "a.key")
		w.contains(w.succeeds("log", "--since", "1ns"), "Nothing was refused")

		w.put(w.home+"/.config/denyfs/rules.json", `{"run": {"audit": "~/kept.jsonl"}}`)
		w.confined(other, "head far.key", "--deny", "far*")
		w.equal("the rule in a saved audit file", w.logged(other)[other+"/far.key"].Rule, "far*")
	})
}

func TestLogInAViewIsItsSources(t *testing.T) {
	each(t, func(w *world) {
		w.files("a.key")
		w.mount("--deny", "*.key")
		w.hidden("a.key")
		w.audited(func(r audit.Record) bool { return r.Path == w.src+"/a.key" })
		w.equal("the rule", w.logged(w.mnt)[w.src+"/a.key"].Rule, "*.key")
	})
}

func TestHeldChangesAndWithheldHistoryAreSummedUpAndLogged(t *testing.T) {
	asUser(t, func(w *world) {
		w.files("a.key")
		w.sh(w.src, `git init -q -b main; git add -A; git commit -qm one
			git switch -qc other; echo two >> a.key; git commit -qam two; git switch -q main`)
		summary := w.confined(w.src, "exec 2>/dev/null; git switch -q other; git repack -adq", "--deny", "*.key").stderr
		w.contains(summary, " .git/objects: ", "(built-in history)", "a.key (changed)")
		log := w.logged(w.src)
		w.equal("paths", len(log), 2)
		w.equal("the records", []any{log[w.src+"/a.key"].Verdict, log[w.src+"/.git/objects"].Cause}, []any{audit.Held, audit.CauseHistory})
	})
}

func TestCheckSaysWhatRunWouldNotShow(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.home, "mkdir -p notes .claude; touch notes/todo .toolrc .inputrc .claude/settings.json")
		w.equal("shown paths", w.succeeds("check", "f", "/usr/bin/env"), "allow  f\nallow  /usr/bin/env\n")
		said := w.succeeds("check", w.home+"/notes/todo")
		w.contains(said, "but run does not show it; needs --allow 'Read(~/notes/todo)'")
		w.equal("with that flag", w.succeeds(append([]string{"check", w.home + "/notes/todo"}, suggested(said)...)...), "allow  "+w.home+"/notes/todo\n")
		w.contains(w.succeeds("check", "--json", w.home+"/.toolrc"), `"under_run":"run does not show it: that name is the private home's`)
		w.contains(w.succeeds("check", "--write", "/usr/bin/env"), "read-only")
		settings := w.home + "/.claude/settings.json"
		w.equal("for its agent", w.succeeds("check", "--agent", "claude", settings), "allow  "+settings+"\n")
	})
}
