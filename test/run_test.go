package test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// confined runs a bash script under denyfs run, in dir. The sandbox must start, and no secret may come out.
func (w *world) confined(dir, script string, flags ...string) outcome {
	w.Helper()
	done := w.exec(dir, slices.Concat([]string{"denyfs", "run"}, flags, []string{"--", "bash", "-c", script})...)
	if done.status == 125 {
		w.Fatalf("the sandbox did not start:\n%s", done.stderr)
	}
	if strings.Contains(done.stdout+done.stderr, secret) {
		w.Errorf("the secret came out of: %s\n%s%s", script, done.stdout, done.stderr)
	}
	return done
}

// prints checks the words that a confined script prints.
func (w *world) prints(done outcome, words ...string) {
	w.Helper()
	if !slices.Equal(strings.Fields(done.stdout), words) {
		w.Errorf("printed %q, want %q\n%s", done.stdout, words, done.stderr)
	}
}

// tryWriting is a script that prints those of the paths that it can write.
func tryWriting(paths string) string {
	return `for f in ` + paths + `; do mkdir -p "$(dirname "$f")" && echo >> "$f" && echo "${f/#$HOME/\~}"; done`
}

func TestRunWorksInPlace(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.put(w.src+"/sub/main.go", "code")
		w.sh(w.src, "git init -q")
		done := w.confined(w.src+"/sub", "pwd; id -u; cd ..; ls; echo new > made; git add -A; git commit -qm one; git ls-files")
		w.prints(done, w.src+"/sub", strconv.Itoa(os.Getuid()), "sub", "made", "sub/main.go")
		w.equal("the host's copy", w.read(w.src+"/made"), "new\n")
		w.equal("a view is left on the host", strings.Contains(w.read("/proc/self/mountinfo"), w.src), false)
	})
}

func TestRunShowsLittleOfTheHome(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{".ssh/id", "Documents/will", ".claude.json", ".config/app/token"} {
			w.put(w.home+"/"+name, secret)
		}
		w.put(w.home+"/.gitconfig", "")
		w.put(w.home+"/out/old", "")
		w.put(w.home+"/.cache/pip/ca.pem", "certificate")
		done := w.confined(w.src, "cd; cat .ssh/id Documents/will .claude.json .config/app/token .cache/pip/ca.pem; echo; ls -A", "--deny", "*.pem")
		w.prints(done, "certificate", ".cache", ".config", ".gitconfig", ".ssh")
		w.contains(done.stderr, "--allow", "Documents")

		script := tryWriting("~/.cache/x ~/go/pkg/mod/x ~/go/x ~/x ~/.gitconfig ~/.local/bin/x ~/out/x /tmp/x /run/x /dev/shm/x /dev/x /usr/x /x")
		done = w.confined(w.src, script, "--allow", "Edit(~/out/**)")
		w.prints(done, "~/.cache/x", "~/go/pkg/mod/x", "~/out/x", "/tmp/x", "/run/x", "/dev/shm/x")
		w.equal("the writable directory", w.list(w.home+"/out"), []string{"old", "x"})
	})
}

func TestRunWhereverTheProjectLies(t *testing.T) {
	each(t, func(w *world) {
		inTmp, err := os.MkdirTemp("/tmp", "denyfs-test-")
		w.must(err)
		defer os.RemoveAll(inTmp)
		w.must(os.Mkdir(w.tmp+"/system", 0o755))
		w.bind(w.tmp+"/system", "/usr/src")
		for _, project := range []string{w.home + "/code/app", w.home + "/.cache/app", inTmp + "/app", "/usr/src/app"} {
			w.put(project+"/.env", secret)
			w.put(project+"/f", "code")
			w.prints(w.confined(project, "pwd; cat .env f; echo > g; mv $PWD $PWD.moved"), project, "code")
			w.equal(project, w.list(project), []string{".env", "f", "g"})
		}
	})
}

func TestRunThroughSymlinks(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.put(w.home+"/.ssh/id", secret)
		w.put(w.home+"/dotfiles/git", "[user]\nname = me\n")
		w.must(os.Symlink("dotfiles/git", w.home+"/.gitconfig"))
		w.must(os.Symlink("home", w.tmp+"/me"))
		w.must(os.Symlink(w.src, w.home+"/work"))
		w.Setenv("HOME", w.tmp+"/me")
		out := w.sh(w.tmp, `cd ~/work; denyfs run -- bash -c 'pwd; git config user.name; cat .env ~/work/.env ~/.ssh/id; mkdir ~/.cache'`)
		w.equal("output", out, w.tmp+"/me/work\nme\n")
		w.put(w.home+"/x", secret)
		w.contains(w.confined(w.src, "cat ~/x").stderr, "--allow 'Read(~/x)'")
	})
}

func TestRunReadDirectories(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/data/f", "data")
		w.put(w.tmp+"/data/.env", secret)
		script, allow := "cd ../data && { cat .env f; "+tryWriting("g f")+"; }", "Read(/"+w.tmp+"/data/**)"
		w.prints(w.confined(w.src, script))
		w.prints(w.confined(w.src, script, "--allow", allow), "data")

		w.Setenv("XDG_STATE_HOME", w.tmp+"/data/state")
		done := w.confined(w.src, script, "--allow", allow)
		w.prints(done)
		w.equal("notices", strings.Count(done.stderr, "is left out"), 1)

		w.Setenv("XDG_STATE_HOME", w.home+"/state/mine")
		w.put(w.home+"/state/other/f", "data")
		w.contains(w.confined(w.src, "cat ~/state/other/f").stderr, "--allow 'Read(~/state/other/**)'")
		w.prints(w.confined(w.src, "cat ~/state/other/f", "--allow", "Read(~/state/other/**)"), "data")
	})
}

func TestRunInAWorktree(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.sh(w.src, "git init -q; git commit -q --allow-empty -m one; git worktree add -q ../tree")
		script := "git commit -q --allow-empty -m two; git rev-list --count HEAD; cat ../src/.env; " + tryWriting("../src/.git/hooks/pre-commit")
		w.prints(w.confined(w.tmp+"/tree", script), "2")

		w.put(w.tmp+"/other/.git", w.read(w.tmp+"/tree/.git"))
		w.prints(w.confined(w.tmp+"/other", "ls ../src/.git"))
	})
}

func TestRunPrunesNoOtherWorktree(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `git init -q; git commit -q --allow-empty -m one; git worktree add -q ../one; git worktree add -q ~/two
			touch -d '4 months ago' .git/worktrees/*/index`)
		w.put(w.tmp+"/one/notes", secret)
		w.put(w.tmp+"/elsewhere/.git", "gitdir: "+secret)
		w.put(w.src+"/.git/worktrees/forged/gitdir", w.tmp+"/elsewhere/.git")
		w.prints(w.confined(w.src, "cat ../one/notes ../elsewhere/.git; git gc -q && git worktree prune && ls -A ../one"), ".git")
		w.prints(w.confined(w.home+"/two", "git worktree prune && echo done"), "done")
		w.equal("the work trees that git knows", w.list(w.src+"/.git/worktrees"), []string{"one", "two"})
	})
}

func TestRunShowsWhatYourGitConfigurationNames(t *testing.T) {
	each(t, func(w *world) {
		w.files("main.go", "private.txt")
		w.put(w.home+"/notes", secret)
		w.put(w.home+"/dot/ignore", "private.txt")
		w.put(w.home+"/dot/work", "[core]\nexcludesFile = ~/dot/ignore\n[include]\npath = ../.cache/made\n")
		w.put(w.home+"/.cache/made", "[commit]\ntemplate = ~/notes\n")
		w.put(w.home+"/dot/other", "# "+secret)
		w.sh(w.src, "git init -q; git config --global includeIf.gitdir:src/.path dot/work; git config --global includeIf.gitdir:~/other/.path dot/other")
		w.prints(w.confined(w.src, "cat ~/notes ~/dot/other; git add -A; git ls-files"), "main.go")
	})
}

func TestRunWithMovedFoldersOfTheHome(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/xdg/huggingface/token", secret)
		w.put(w.home+"/tmp/old", secret)
		w.Setenv("XDG_CACHE_HOME", w.home+"/xdg")
		w.Setenv("TMPDIR", w.home+"/tmp")
		w.prints(w.confined(w.src, "cat ~/xdg/huggingface/token ~/tmp/old; dirname $(mktemp)"), "/tmp")
	})
}

func TestRunKeepsTheGroupOfAFile(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("shared")
		w.sh(w.src, "chgrp 5000 . shared; chmod g+s .")
		w.confined(w.src, "sed -i s/o/0/ shared; cp -p shared copy")
		w.equal("groups", w.sh(w.src, "stat -c %g shared copy"), "5000\n5000\n")
	})
}

func TestRunCannotWidenTheNextRun(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/Documents/pkg/will", secret)
		w.must(os.Mkdir(w.home+"/.cache", 0o755))
		w.confined(w.src, `
			ln -s ~/Documents out; ln -s ~/Documents ~/.npm; ln -s ~/Documents ~/go
			ln -s ~/Documents a; mv -T a ~/.ccache; ln -s ~/Documents b; ln -P b ~/.pnpm-store
			mkdir c; ln -s ~/Documents c/pkg; mv -T c ~/go
			rmdir ~/.cache; ln -s ~/Documents ~/.cache`)
		w.prints(w.confined(w.src, "cat ~/Documents/pkg/will; ls ~/Documents", "--allow", "Edit(/out/**)"))
	})
}

func TestRunCannotMoveTheNextProjectRoot(t *testing.T) {
	each(t, func(w *world) {
		w.files("a/b/key")
		w.sh(w.src, "git init -q")
		const deny = "--deny=Read(/a/b/key)"
		w.confined(w.src+"/a/b", "git init -q; git init -q ..; touch .git; rm -rf ../../.git", deny)
		w.confined(w.src+"/a/b", "cat key", deny)

		done := w.confined(w.src+"/a", "git init -q && echo made", "--allow", "Edit(/"+w.src+"/a/.git/**)")
		w.prints(done, "made")
		w.contains(w.confined(w.src+"/a", "true").stderr, "--workspace")
		w.equal("with the root named", w.confined(w.src+"/a", "true", "--workspace", ".").stderr, "")
	})
}

func TestRunNamesTheFlagThatShowsAProgram(t *testing.T) {
	each(t, func(w *world) {
		w.must(os.Chmod(w.put(w.tmp+"/kit/bin/tool", "#!"+w.tmp+"/shell/sh\necho ran"), 0o755))
		w.sh(w.tmp, "mkdir shell links; cp /bin/sh shell; ln -s ../kit/bin/tool links")
		w.Setenv("PATH", w.tmp+"/links:"+os.Getenv("PATH"))
		done := w.denyfs("run", "tool")
		w.equal("status", done.status, 127)
		_, flags, _ := strings.Cut(strings.TrimSpace(done.stderr), ", add ")
		w.equal("with "+flags, w.sh(w.src, "denyfs run "+flags+" tool"), "ran\n")
	})
}

func TestRunCachesLaunderNothing(t *testing.T) {
	each(t, func(w *world) {
		w.files("api/.env", "api/key.pem")
		w.put(w.home+"/.bashrc", "")
		w.confined(w.src, `mkdir ~/.cache; mv api ~/.cache/api; cat ~/.cache/api/{.env,key.pem}
			ln ~/.bashrc rc && echo changed > rc`, "--deny", "*.pem", "--no-builtin", "shell")
		w.equal(".bashrc", w.read(w.home+"/.bashrc"), "")
	})
}

func TestRunSystemFolders(t *testing.T) {
	each(t, func(w *world) {
		w.prints(w.confined(w.src, "stat -f -c %T /usr/bin/ | grep -c fuse; ls -A /tmp /run /var/lib | grep -v :"), "0")
		w.prints(w.confined(w.src, "cat /etc/group; ls /etc/passwd", "--deny", "Read(//etc/group)"), "/etc/passwd")
		w.prints(w.confined(w.src, "ls /opt || echo absent", "--deny", "Read(//opt)"), "absent")

		w.privileged("mount", "-t", "tmpfs", "-o", "mode=1777", "tmpfs", "/usr/src")
		w.put("/usr/src/ca.pem", "certificate")
		w.prints(w.confined(w.src, "cat /usr/src/ca.pem; "+tryWriting("/usr/src/x"), "--deny", "*.pem"), "certificate")

		w.files(".env")
		w.put(w.home+"/.ssh/id", secret)
		w.put(w.home+"/diary", secret)
		w.bind(w.src, "/usr/src/project")
		w.bind(w.home, "/usr/src/home")
		w.bind(w.home+"/.ssh", "/usr/src/keys")
		w.prints(w.confined(w.src, "cd /usr/src; cat project/.env home/diary keys/id ca.pem"), "certificate")
	})
}

func TestRunFollowsResolvConfIntoRun(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("mount", "-t", "tmpfs", "-o", "mode=1777", "tmpfs", "/run")
		w.put("/run/resolve/stub.conf", "nameserver")
		w.put("/run/resolve/other", secret)
		w.sh(w.tmp, "mkdir etc; cp /etc/passwd etc; ln -s ../run/resolve/stub.conf etc/resolv.conf")
		w.bind(w.tmp+"/etc", "/etc")
		w.prints(w.confined(w.src, "cat /etc/resolv.conf /run/resolve/other"), "nameserver")
	})
}

func TestRunFollowsTheRules(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/notes/a", "")
		w.put(w.src+"/f", "")
		w.sh(w.src, "denyfs rules add --session s --allow 'Read(~/notes/**)'")
		command := w.startConfined(`ls ~/notes/a /usr/share f >/dev/null && echo ready
			while [ -e ~/notes/a ] || [ -e /usr/share ] || [ -e f ]; do sleep 0.05; done; /bin/pwd -P`, "--session", "s")
		command.expect("ready")
		w.sh(w.src, `denyfs rules add --session s --deny 'Read(//usr/share)'; denyfs rules add --session s --deny f
			denyfs rules remove --session s --allow 'Read(~/notes/**)'`)
		command.expect(w.src)
	})
}

func TestRunExitStatus(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/plain", "exit 4")
		w.must(os.Chmod(w.put(w.src+"/script", "exit 5"), 0o755))
		for status, args := range map[int][]string{
			0:   {"true", "--help"},
			5:   {"./script"},
			7:   {"--", "sh", "-c", "exit 7"},
			137: {"--", "sh", "-c", "kill -KILL $$"},
			126: {"--", "./plain"},
			127: {"--", "no-such-program"},
		} {
			w.equal(strings.Join(args, " "), w.denyfs(append([]string{"run"}, args...)...).status, status)
		}
		for cause, flags := range map[string][]string{
			"unknown flag": {"--no-such-flag"},
			"missing.json": {"--rules", "missing.json"},
			"not a socket": {"--socket", "plain"},
			"--unset-env":  {"--unset-env", "["},
			"project root": {"--workspace", "/"},
		} {
			done := w.denyfs(slices.Concat([]string{"run"}, flags, []string{"--", "echo", "ran"})...)
			w.equal(cause, outcome{stdout: done.stdout, status: done.status}, outcome{status: 125})
			w.contains(done.stderr, cause)
		}
		w.equal("no command", w.denyfs("run").status, 125)
		w.equal("in the home", w.exec(w.home, "denyfs", "run", "true").status, 125)
		w.equal("in the home, named", w.exec(w.home, "denyfs", "run", "--workspace", ".", "touch", "x").status, 0)
	})
}

func TestRunSaysWhatToEnable(t *testing.T) {
	each(t, func(w *world) {
		// The limit belongs to the user namespace that unshare makes, and goes with it.
		done := w.exec(w.src, "unshare", "-Ur", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces && denyfs run -- echo ran")
		w.equal("outcome", outcome{stdout: done.stdout, status: done.status}, outcome{status: 125})
		w.contains(done.stderr, "user.max_user_namespaces=")
	})
}

func TestRunEnvironment(t *testing.T) {
	each(t, func(w *world) {
		w.Setenv("AWS_KEY", secret)
		w.Setenv("KEPT", "kept")
		w.Setenv("TMPDIR", w.tmp+"/scratch")
		w.prints(w.confined(w.src, "echo $KEPT $AWS_KEY; cat /proc/*/environ >&2; test -f $(mktemp) && echo temporary", "--unset-env", "AWS_*"), "kept", "temporary")
	})
}

func TestRunSumsUpRefusals(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.sh(w.src, "git init -q")
		w.equal("after mere probing", w.confined(w.src, "test -e ~/.absent || test -e .env.local").stderr, "")

		done := w.confined(w.src, "exec 2>/dev/null; cat .env .env; echo > .git/hooks/pre-commit", "--deny", "Read(.env)")
		w.equal("lines about .env", strings.Count(done.stderr, "Read(.env)"), 1)
		w.contains(w.denyfs("asks", "--json").stdout, `"program":"bash"`)
		_, approval, _ := strings.Cut(done.stderr, "denyfs approve ")
		w.sh(w.src, "denyfs approve "+approval[:strings.IndexAny(approval, " `\n")])
		w.equal("the approved write", w.confined(w.src, "echo > .git/hooks/pre-commit"), outcome{})

		flood := w.confined(w.src, "for i in {1..200}; do echo > ~/$i$'\\e[2J'; done 2>/dev/null").stderr
		if strings.Count(flood, "\n") > 15 || strings.Contains(flood, "\x1b") {
			w.Errorf("the summary is long, or not escaped:\n%q", flood)
		}
	})
}

func TestRunDryRun(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/.gitconfig", "")
		done := w.denyfs("run", "--dry-run", "--deny", "Read(//etc/group)", "--", "touch", "ran")
		w.equal("status", done.status, 0)
		w.contains(done.stdout, w.src, "~/.gitconfig", "~/.cache", "system, native", "a row can match in /etc", "~/.cache/pip")
		w.equal("the project", w.list(w.src), []string(nil))
	})
}

// pnpm keeps to its store only if it can link a file of the project into a new folder beside that.
func TestRunLetsPnpmFindItsStore(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/.local/share/pnpm/pnpm", "program")
		w.put(w.home+"/shop/probe", "")
		done := w.confined(w.home+"/shop", `cd ~/.local/share/pnpm; mkdir _tmp_1_a && ln $OLDPWD/probe _tmp_1_a/b && rm -r _tmp_1_a && echo linked
			ln -s ~/private _tmp_2 && echo led
			`+tryWriting("pnpm other")+`; mkdir -p ~/.local/share/pnpm/__pycache__`)
		w.prints(done, "linked")
		w.equal("the summary tells of bytecode", strings.Contains(done.stderr, "__pycache__: needs"), false)
	})
}

func TestSummaryAndCheckSayThatAFileIsAHardLink(t *testing.T) {
	each(t, func(w *world) {
		w.files("a.key")
		w.sh(w.src, "ln a.key twin")
		w.contains(w.confined(w.src, "cat twin", "--deny", "*.key").stderr, "it is a hard link to a file that the rule")
		w.contains(w.denyfs("check", "--deny", "*.key", "twin").stdout, "it is a hard link to a file that the rule")
	})
}
