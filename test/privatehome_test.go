package test

import (
	"os"
	"strings"
	"testing"
)

var asClaude = []string{"--agent", "claude"}

// save is a shell function that replaces a file as the agents do.
const save = `save() { mkdir -p "${1%/*}" && echo "$2" > "$1.tmp.$$" && mv "$1.tmp.$$" "$1"; }; `

// atHome runs a script under run, in the home. Every command in it must succeed.
func (w *world) atHome(script string, flags ...string) outcome {
	w.Helper()
	done := w.confined(w.src, "set -e; cd; "+save+script, flags...)
	if done.status != 0 {
		w.Fatalf("%s\nfailed:\n%s%s", script, done.stdout, done.stderr)
	}
	return done
}

func (w *world) privateHome() string { return strings.TrimSpace(w.denyfs("home").stdout) }

// hostsHome returns every file of the home, with its mode and content.
func (w *world) hostsHome() string {
	return w.sh(w.home, `find . -printf '%p %m\n' -type f -exec cat {} ';'`)
}

func TestPrivateHomeBelongsToAProject(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git commit -q --allow-empty -m one; git worktree add -q ../second; mkdir ../other")
		w.put(w.home+"/.tool/state", secret)
		w.put(w.home+"/.cache/tool/hook", secret)
		w.put(w.home+"/.cache/pip/wheel", "download\n")
		before := w.hostsHome()
		w.prints(w.atHome(`ls -A .cache; test ! -e .tool; save .tool/state mine; save .cache/tool/hook too; chmod 777 .cache
			git init -q .cache/repo; echo > .cache/repo/.git/hooks/pre-commit; save .cursor/mcp.json {}
			mv .cache/tool .moved; ln .moved/hook .linked; ln -s .linked .link; ls -A .cache`), "pip", "pip", "repo")
		w.equal("the host's home", w.hostsHome(), before)
		w.prints(w.confined(w.tmp+"/second", "cat ~/.tool/state ~/.link"), "mine", "too")
		w.prints(w.confined(w.tmp+"/other", "cat ~/.tool/state ~/.link ~/.cache/pip/wheel"), "download")
		w.equal("the mirror", w.read(w.privateHome()+"/.tool/state"), "mine\n")

		w.atHome("save .npm/_cacache/x shared; save .npm/_npx/x private; mv .linked .cache/pip/new")
		w.equal("what reached the host", w.sh(w.home, "cat .npm/*/x .cache/pip/new"), "shared\ntoo\n")
		w.must(os.RemoveAll(w.home + "/.npm"))
		w.prints(w.atHome("cat .npm/_npx/x"), "private")
	})
}

func TestRowsHoldInThePrivateHome(t *testing.T) {
	each(t, func(w *world) {
		w.atHome("save .tool/vault " + secret + "; save .tool/a.key " + secret + "; save .tool/plain x; save .cache/ca.key public")
		rows := []string{"--deny", "Read(~/.tool/vault)", "--deny", "*.key", "--ask", "Edit(~/.tool/plain)"}
		w.prints(w.confined(w.src, `cd; ls .tool; cat .tool/vault .tool/a.key .cache/ca.key; mv .tool .other; ln .tool/vault .v; cat .other/* .v
			`+tryWriting("~/.tool/vault ~/.tool/plain ~/.aws/credentials ~/.bashrc ~/.config/denyfs/rules.json ~/plain ~/.tool/new"), rows...),
			"plain", "public", "~/.tool/new")
	})
}

func TestEnvFilesInThePrivateHome(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.privateHome()+"/.tool/.env", secret)
		w.prints(w.confined(w.src, `cd; cat .tool/.env; mv .tool/.env .a; ln .tool/.env .b; cat .a .b; rm -r .tool && echo removed
			git init -q .one; cd .one; echo A=1 > .env; git add .; git commit -qm one; git clone -q . ../.two; cat ../.two/.env`), "removed", "A=1")
	})
}

func TestAHookCannotBeMovedOutOfThePrivateHome(t *testing.T) {
	each(t, func(w *world) {
		w.must(os.Mkdir(w.home+"/shop", 0o755))
		w.confined(w.home+"/shop", "git init -q ~/.repo; echo > ~/.repo/.git/hooks/pre-commit; mv ~/.repo sub; mv ~/.repo/.git/hooks/pre-commit sub/.git/hooks")
		w.sh(w.home+"/shop", "test -e sub/.git/HEAD; test ! -e sub/.git/hooks/pre-commit")
	})
}

func TestWhatIsMovedOutOfThePrivateHomeIsJudgedForGit(t *testing.T) {
	each(t, func(w *world) {
		shop := w.home + "/shop"
		w.put(shop+"/main.go", "code")
		w.gitCommitAll(shop)
		w.put(shop+"/prod.env", secret)
		w.sh(shop, "git remote add origin https://me:"+secret+"@code.example/shop")
		w.prints(w.confined(shop, `cat .git/config > ~/.saved; mv ~/.saved .git/config && echo saved
			cp .git/index ~/.index; GIT_INDEX_FILE=~/.index git update-index --add --cacheinfo 100644,$(git rev-parse :main.go),prod.env
			mv ~/.index .git/index && echo moved; cat prod.env`), "saved", "moved")
		w.contains(w.read(shop+"/.git/config"), secret)
	})
}

func TestRunNamesWhatOnlyTheHostsHomeHas(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{".vimrc", ".config/nvim/init.lua", ".made/state", ".cache/tool/x", ".claude/history.jsonl", ".unused"} {
			w.put(w.home+"/"+name, secret)
		}
		done := w.atHome(`ls -A . .config; mkdir .made
			cat .vimrc .config/nvim/init.lua .cache/tool/x .claude/history.jsonl .nowhere 2> /dev/null || true`, asClaude...)
		w.equal("what is told", done.stderr, "denyfs: Looked for, and only in your own home: ~/.config/nvim ~/.vimrc. "+
			"To show one, add a flag such as `--allow 'Read(~/.config/nvim/**)'`.\n")
	})
}

func TestLentFiles(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{"edited", "saved", "gone", "moved", "run", "old/a", "old/deep/b", "kept/deep/c"} {
			w.put(w.home+"/.claude/skills/"+name, "host\n")
		}
		before := w.hostsHome()
		const show = "cd .claude/skills; grep -r '' | sort"
		w.prints(w.atHome(`cd .claude/skills; cat edited; echo more >> edited; save ./saved mine; rm gone; mv moved new; chmod +x run; test -x run
			if rmdir old 2> /dev/null; then exit 1; fi; rm -r old; test ! -e old; touch .
			echo > kept/extra; rm kept/extra; perl -e 'rename "kept", "renamed" or die $!'; test -f renamed/deep/c; ls`, asClaude...),
			"host", "edited", "new", "renamed", "run", "saved")
		w.equal("the host's home", w.hostsHome(), before)
		w.prints(w.atHome(show, asClaude...), "edited:host", "edited:more", "new:host", "renamed/deep/c:host", "run:host", "saved:mine")

		w.sh(w.home+"/.claude/skills", "echo newer > edited; echo back > gone; touch saved; rm run")
		done := w.atHome(show, asClaude...)
		w.prints(done, "edited:newer", "gone:back", "new:host", "renamed/deep/c:host", "saved:mine")
		w.equal("notices", strings.Count(done.stderr, "counts again"), 2)
		w.equal("what was kept aside", w.sh(w.privateHome(), "cat ../aside/*/edited"), "host\nmore\n")
		w.equal("the next run's notices", w.atHome(show, asClaude...).stderr, "")

		w.must(os.RemoveAll(w.home + "/.claude/skills"))
		w.contains(w.atHome("test ! -e .claude/skills", asClaude...).stderr, "counts again")
	})
}

func TestALentFileThatIsDeniedIsNotCopied(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.put(w.home+"/.claude/skills/a.key", secret)
		w.must(os.Link(w.src+"/.env", w.home+"/.claude/skills/twin"))
		w.confined(w.src, "cd ~/.claude/skills; for f in a.key twin; do chmod 600 $f; echo >> $f; mv $f new; cat $f new; done; mv ../skills ../moved; cat ../moved/*", "--agent", "claude", "--deny", "*.key")
		w.sh(w.privateHome(), "! grep -r "+secret)
	})
}

func TestLentSettingsCannotBeWeakened(t *testing.T) {
	const hosts = `{"permissions": {"deny": ["Read(vault)"]}}`
	each(t, func(w *world) {
		w.put(w.home+"/dotfiles/local.json", hosts)
		w.put(w.home+"/.codex/AGENTS.md", "")
		w.put(w.home+"/.claude/settings.json", hosts)
		w.put(w.src+"/.claude/settings.local.json", hosts)
		w.must(os.Symlink("../dotfiles/local.json", w.home+"/.claude/settings.local.json"))
		before := w.hostsHome()
		for _, file := range []string{"~/.claude/settings.json", w.src + "/.claude/settings.local.json", "~/.claude/settings.local.json"} {
			done := w.atHome(`f=$(realpath `+file+`); save $f '{"theme": "dark", "permissions": {"deny": ["Read(vault)"]}}'
				for change in 'save $f {}' 'echo {} > $f' 'echo junk >> $f' 'rm $f' 'mv $f $f.tmp' 'ln -sf /dev/null $f'; do
					if (eval "$change") 2> /dev/null; then echo "allowed: $change"; fi
				done
				grep -o dark `+file+`; grep -q 'drops .Read(vault)' $OLDPWD/.denyfs-refusals`, asClaude...)
			w.prints(done, "dark")
			done = w.atHome(": > "+file+"; cat "+file, asClaude...)
			w.equal("after it was emptied", done.stdout, hosts)
		}
		w.atHome(`save .codex/config.toml 'sandbox_mode = "danger-full-access"'`)
		w.prints(w.confined(w.src, "cat ~/.codex/config.toml", "--agent", "codex"))
		w.equal("the host's home", w.hostsHome(), before)
		w.equal("the project's", w.sh(w.src, "cat .claude/*"), hosts)
	})
}

func TestTrackedLocalSettingsAreNotLent(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; mkdir .claude; echo {} > .claude/settings.local.json; git add -f .claude")
		w.prints(w.confined(w.src, tryWriting(".claude/settings.local.json"), asClaude...))
	})
}

func TestGitDoesNotAddTheSandboxsLocalSettings(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; mkdir .claude; touch .claude/notes")
		script := "echo {} > .claude/settings.local.json; git add -A; git ls-files; cat .claude/settings.local.json"
		w.prints(w.confined(w.src, script, asClaude...), ".claude/notes", "{}")
	})
}

func TestLentThroughThePersonsLinks(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{"dotfiles/tidy/SKILL.md", "dotfiles/status.sh", "code/AGENTS.md", ".agents/x"} {
			w.put(w.home+"/"+name, "shown\n")
		}
		w.put(w.home+"/dotfiles/diary", secret)
		w.put(w.home+"/code/plan", secret)
		w.sh(w.home, "mkdir -p .claude/skills code/shop; ln -s ~/dotfiles/tidy .claude/skills; ln -s ~/dotfiles/status.sh .claude")
		before := w.hostsHome()
		w.prints(w.confined(w.home+"/code/shop", `cd; for f in .claude/skills/tidy/SKILL.md .claude/status.sh code/AGENTS.md .agents/x; do
			echo -n '!' >> $f; tr -d '\n' < $f; echo; done; cat dotfiles/diary code/plan`, asClaude...), "shown!", "shown!", "shown!", "shown!")
		w.equal("the host's home", w.hostsHome(), before)
	})
}

func TestLoginAndSessionsAreShared(t *testing.T) {
	each(t, func(w *world) {
		own := ".claude/projects/" + w.sh(w.src, `printf %s "$PWD" | tr -c 'A-Za-z0-9' -`)
		w.put(w.home+"/.claude/projects/-other/old", secret)
		w.put(w.home+"/.claude/history.jsonl", secret)
		w.put(w.home+"/.codex/auth.json", secret)
		w.put(w.home+"/.claude.json", `{"theme": "host", "projects": {"/other": {"prompt": "`+secret+`"}, "`+w.src+`": {"trusted": true}}}`)
		w.prints(w.atHome(`grep -o trusted .claude.json; grep -r '' .claude .claude.json .codex >&2 || true
			mkdir .claude/.oauth_refresh.lock; save .claude/.credentials.json token; save `+own+`/new session
			save ./.claude.json '{"theme": "mine", "primaryApiKey": "made"}'`, "--agent", "claude"), "trusted")
		w.equal("the host's", w.sh(w.home, "rmdir .claude/.oauth_refresh.lock; cat .claude/.credentials.json "+own+"/new"), "token\nsession\n")
		w.contains(w.read(w.home+"/.claude.json"), `"made"`, `"host"`, secret)

		run := w.keepRunning(w.src, "until grep -q renewed ~/.claude.json; do sleep 0.05; done; grep -q mine ~/.claude.json", asClaude...)
		w.sh(w.home, "sed -i s/made/renewed/ .claude.json")
		w.eventually("the login reaches the run", func() bool { return exited(run) })
		w.must(run.Wait())
		w.atHome("save ./.claude.json {}", asClaude...)
		w.contains(w.read(w.home+"/.claude.json"), "renewed")
	})
}

func TestOnlyThePersonsRowHidesAKeyFile(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/.gemini/.env", "KEY=mine")
		w.put(w.src+"/.claude/settings.json", `{"permissions": {"deny": ["Read(~/.gemini/.env)"]}}`)
		w.prints(w.confined(w.src, "cat ~/.gemini/.env", "--agent", "gemini"), "KEY=mine")
		done := w.confined(w.src, "cat ~/.gemini/.env", "--agent", "gemini", "--deny", "Read(.env)")
		w.prints(done)
		w.contains(done.stderr, "may find no login")
	})
}

func TestRunsShareADatabase(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/first.sql", "pragma journal_mode=wal; create table t(who); insert into t values ('first');\n.system touch open; sleep 600\n")
		first := w.keepRunning(w.src, "mkdir ~/.codex; sqlite3 ~/.codex/state.sqlite < first.sql", "--agent", "codex")
		w.eventually("the database is open", func() bool { return os.Remove(w.src+"/open") == nil })
		w.prints(w.atHome(`sqlite3 .codex/state.sqlite "insert into t values ('second'); select * from t"`, "--agent", "codex"), "first", "second")
		w.must(first.Process.Kill())
		_ = first.Wait()
		w.prints(w.atHome(`cd .codex; mv state.sqlite old; sqlite3 state.sqlite 'create table new(x); select count(*) from sqlite_master'
			rm state.sqlite; sqlite3 old 'select count(*) from t'; ls /dev/databases | grep -c 'sqlite$'`, "--agent", "codex"), "1", "2", "1")
		w.equal("the host's", w.list(w.home+"/.codex"), []string(nil))
	})
}

func TestLinksInThePrivateHomeLeadNowhere(t *testing.T) {
	each(t, func(w *world) {
		victim := w.tmp + "/victim"
		w.put(victim+"/history.jsonl", secret)
		w.put(w.home+"/.codex/skills/a", "host\n")
		w.atHome("ln -s " + victim + " .codex; ln -s " + victim + "/history.jsonl .claude.json; ln -s " + victim + " /dev/databases/x; mkdir -p .shut/in; chmod 0 .shut")
		w.put(w.home+"/.claude.json", `{"primaryApiKey": "key"}`)
		w.prints(w.confined(w.src, "cd ~/.codex; cat history.jsonl; echo new > history.jsonl; echo more >> skills/a; cat history.jsonl skills/a", "--agent", "codex"),
			"new", "host", "more")
		w.prints(w.confined(w.src, "cat ~/.claude.json", asClaude...))

		run := w.keepRunning(w.src, "sleep 600")
		w.contains(w.denyfs("home", "--reset").stderr, "a run is using it")
		w.must(run.Process.Kill())
		_ = run.Wait()
		w.equal("a reset", w.denyfs("home", "--reset"), outcome{})
		w.equal("what is left", w.sh(w.privateHome(), "find ../.."), "../..\n../../1\n../../1/files\n")
		w.equal("outside", w.sh(victim, "grep -r ''"), "history.jsonl:"+secret+"\n")
	})
}

func TestPrivateHomeOnAFullDisk(t *testing.T) {
	each(t, func(w *world) {
		projects := w.tmp + "/state/denyfs/projects"
		w.must(os.MkdirAll(projects, 0o700))
		w.privileged("mount", "-t", "tmpfs", "-o", "size=256k,mode=777", "tmpfs", projects)
		w.put(w.home+"/.claude/skills/big", strings.Repeat("x", 1<<20))
		w.put(w.src+"/.claude/settings.local.json", "{}")
		done := w.confined(w.src, `echo >> ~/.claude/skills/big; wc -c < ~/.claude/skills/big; `+save+`save .claude/settings.local.json '{"a":1}'
			cat .claude/settings.local.json; mv ~/.claude/skills/big .; echo $?; ls ~/.claude/skills`, asClaude...)
		w.prints(done, "1048576", `{"a":1}`, "0")
		w.contains(done.stderr, "No space left")
		w.equal("unfinished copies", w.list(w.privateHome()+"/../temp"), []string(nil))
	})
}

func TestRaceOfRunsOnLentAndPrivateFiles(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.home, "mkdir -p .claude/skills/deep; for i in {1..20}; do echo host > .claude/skills/deep/$i; done")
		w.put(w.src+"/work", "cd; for i in {1..20}; do echo $1 >> .claude/skills/deep/$i; echo $1 >> .log$i; done")
		w.sh(w.src, "for who in a b c; do denyfs run --agent claude -- bash -e work $who & runs+=($!); done; for run in ${runs[@]}; do wait $run; done")
		w.prints(w.atHome("cat .claude/skills/deep/* .log* | sort | uniq -c", asClaude...), "40", "a", "40", "b", "40", "c", "20", "host")
	})
}
