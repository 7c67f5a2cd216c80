package test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/internal/audit"
)

// parkedAsks returns what denyfs asks lists, by name in the source.
func (w *world) parkedAsks() map[string]asks.Parked {
	w.Helper()
	parked := map[string]asks.Parked{}
	for line := range strings.Lines(w.sh(w.tmp, "denyfs asks --json")) {
		var ask asks.Parked
		w.must(json.Unmarshal([]byte(line), &ask))
		parked[strings.TrimPrefix(ask.Path, w.src+"/")] = ask
	}
	return parked
}

func (w *world) expectAsks(names ...string) {
	w.Helper()
	w.equal("the parked asks", slices.Sorted(maps.Keys(w.parkedAsks())), names)
}

func (w *world) approveAsk(name string, flags ...string) {
	w.Helper()
	w.sh(w.tmp, "denyfs approve "+w.parkedAsks()[name].ID+" "+strings.Join(flags, " "))
}

func (w *world) tryAppend(name string) error {
	file, err := os.OpenFile(w.mnt+"/"+name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func TestAskIsParkedUntilAnswered(t *testing.T) {
	each(t, func(w *world) {
		const odd = "go.\xff\x1b[2J"
		w.files("go.mod", "go.sum", odd, "notes")
		w.mount("--ask", "Edit(go.*)", "--ask", "Read(notes)")
		for range 2 {
			w.refused("go.mod", w.tryAppend("go.mod"))
			w.refused("the odd name", w.tryAppend(odd))
			w.equal("notes is readable", w.readable("notes"), false)
		}
		w.expectAsks(`go.\xff\x1b[2J`, "go.mod", "notes")
		id := w.parkedAsks()["go.mod"].ID
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "denyfs approve "+id)
		w.contains(w.sh(w.tmp, "denyfs asks"), id, "Edit(go.*)", `go.\xff\x1b[2J`)

		w.approveAsk("go.mod")
		w.approveAsk(`go.\xff\x1b[2J`, "--once")
		w.sh(w.tmp, "denyfs refuse "+w.parkedAsks()["notes"].ID)
		w.expectAsks()
		for _, name := range []string{"go.mod", "go.mod", odd} {
			w.must(w.tryAppend(name))
		}
		w.refused("a second use of once", w.tryAppend(odd))
		w.refused("go.sum", w.tryAppend("go.sum"))
		w.equal("notes is readable", w.readable("notes"), false)
		w.equal("status of a second answer", w.denyfs("approve", id).status, 2)
	})
}

func TestApprovalLastsForOneMount(t *testing.T) {
	each(t, func(w *world) {
		w.files("running", "next")
		flags := []string{"--ask", "Edit(running)", "--ask", "Edit(next)"}
		w.mount(flags...)
		w.refused("running", w.tryAppend("running"))
		w.refused("next", w.tryAppend("next"))
		w.approveAsk("running")
		w.must(w.daemon.Process.Signal(syscall.SIGKILL))
		w.eventually("the daemon ends", func() bool { return exited(w.daemon) })

		w.approveAsk("next")
		check := w.denyfs(slices.Concat([]string{"check", "--write", "next"}, flags)...)
		w.equal("status of check", check.status, 0)
		w.equal("status of a mount that cannot start", w.denyfs("mount", w.src, "/proc/absent").status, 2)
		w.mount(flags...)
		w.refused("approved before the crash", w.tryAppend("running"))
		w.must(w.tryAppend("next"))
		w.unmount()
		w.mount(flags...)
		w.refused("approved for the mount before", w.tryAppend("next"))
	})
}

func TestCorruptAskStaysAMandate(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "echo data > dev.sqlite; sleep 0.05")
		w.mount()
		w.refused("unlink", os.Remove(w.mnt+"/dev.sqlite"))
		id := w.parkedAsks()["dev.sqlite"].ID
		w.unmount()
		w.sh(w.tmp, "truncate -s 40 state/denyfs/asks/parked/*")
		w.contains(w.denyfs("asks").stderr, "corrupt")
		w.equal("status of approve", w.denyfs("approve", id).status, 2)
		w.mount("--sandbox")
		w.refused("unlink under --sandbox", os.Remove(w.mnt+"/dev.sqlite"))
		w.audited(func(r audit.Record) bool { return r.Class == "mandate" })
	})
}

func TestConfigApprovalCoversOnlyWhatWasShown(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q")
		w.mount()
		refusedScript := func(script string) {
			w.Helper()
			if w.exec(w.mnt, "sh", "-c", script).status == 0 {
				w.Errorf("allowed: %s", script)
			}
		}
		refusedScript("git config core.pager less")
		w.contains(w.sh(w.tmp, "denyfs asks"), "core.pager=less")
		shown := w.parkedAsks()[".git/config"].ID
		refusedScript("git config core.pager ./later")
		w.expectAsks(".git/config")
		w.sh(w.tmp, "denyfs approve "+shown)
		refusedScript("git config core.pager ./later")
		refusedScript("git config core.editor less")
		refusedScript("echo '[core] pager = less' >> .git/config")
		w.equal("core.pager", w.sh(w.mnt, "git config core.pager less; git config user.name me; git config core.pager"), "less\n")
	})
}

func TestHookScreensWrites(t *testing.T) {
	each(t, func(w *world) {
		w.files("fine")
		hook := w.put(w.tmp+"/hook", `#!/bin/sh
			path=$(sed 's/.*"file_path":"\([^"]*\)".*/\1/')
			echo "$path" >> ../calls
			cat fine > /dev/null || exit 1
			case $path in
			*/blocked) echo 'leave it be' >&2; exit 2 ;;
			*/doubted) echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}' ;;
			esac`)
		w.must(os.Chmod(hook, 0o755))
		w.mount("--hook", hook, "--sandbox")
		for range 2 {
			w.must(w.tryAppend("fine"))
			w.refused("blocked", w.tryAppend("blocked"))
			w.refused("doubted", w.tryAppend("doubted"))
		}
		w.equal("calls for one path", strings.Count(w.read(w.tmp+"/calls"), w.src+"/fine\n"), 1)
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "leave it be")
		w.expectAsks("doubted")
		w.equal("class", w.parkedAsks()["doubted"].Class, "hook")
		w.approveAsk("doubted")
		w.must(w.tryAppend("doubted"))
	})
}

func TestOrdinaryDayRaisesNoAsk(t *testing.T) {
	days := map[string]string{
		"git": `
			git init -q -b main --bare origin.git; git init -q -b main first; cd first
			git config user.name me; git config pull.rebase true; git config alias.st 'status -sb'
			echo 1 > a; git add a; git commit -qm one
			git remote add origin ../origin.git; git push -qu origin main
			git clone -q ../origin.git ../second; cd ../second
			git checkout -qb topic; echo 2 > b; git add b; git commit -qm two
			git checkout -q main; echo 3 > a; git commit -qam three
			git rebase -q main topic; git push -qu origin topic; git branch -m topic renamed
			git worktree add -q ../side; git -C ../side commit -q --allow-empty -m four; git worktree remove ../side
			git -c protocol.file.allow=always submodule -q add ../origin.git lib; git commit -qm five
			git sparse-checkout set docs; git sparse-checkout disable; git gc -q
			cd ..; rm -rf first second origin.git`,
		"npm": `
			mkdir package; echo '{"name": "dep", "version": "1.0.0", "bin": "cli.js"}' > package/package.json
			touch package/{cli.js,index.db,servers}; tar czf dep.tgz --transform s/servers/.mcp.json/ package
			echo '{}' > package.json
			npm install --offline --no-audit --no-fund --no-update-notifier ./dep.tgz
			test -f node_modules/dep/index.db; rm -r node_modules`,
		"databases": `
			for db in app.db fixtures.sqlite3 test_old.db; do
				echo 1 > $db; echo 2 > $db; echo 3 > $db-journal; mv $db-journal $db; mv $db moved.db; rm moved.db
			done`,
	}
	for name, script := range days {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.files("test_old.db")
				w.mount()
				w.sh(w.mnt, script)
				w.expectAsks()
			})
		})
	}
}

// An empty build cache would take minutes to fill, so this runs only as the
// user who started the tests, with that user's cache.
func TestGoTestRaisesNoAsk(t *testing.T) {
	const cacheVar = "DENYFS_TEST_GOCACHE"
	if os.Getenv(cacheVar) == "" {
		cache, err := exec.Command("go", "env", "GOCACHE").Output()
		if err = errors.Join(err, os.Setenv(cacheVar, strings.TrimSpace(string(cache)))); err != nil {
			t.Fatal(err)
		}
	}
	asCaller := asUser
	if os.Geteuid() == 0 {
		asCaller = asRoot
	}
	asCaller(t, func(w *world) {
		w.put(w.src+"/go.mod", "module m\n")
		w.put(w.src+"/m_test.go", `package m
			import ("os"; "testing")
			func TestM(t *testing.T) {
				if os.WriteFile("made.db", nil, 0o600) != nil || os.Remove("made.db") != nil { t.Fail() }
			}`)
		w.mount()
		w.sh(w.mnt, "GOCACHE=$"+cacheVar+" go test -count=1 -vet=off .")
		w.expectAsks()
	})
}

func TestApprovedWriteInPlaceIsStillJudgedByContent(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git config core.pager less")
		w.mount()
		w.refused("opening the config", w.tryAppend(".git/config"))
		w.sh(w.tmp, "denyfs approve "+w.parkedAsks()[".git/config"].ID)
		w.sh(w.mnt, `text=$(cat .git/config); cat > .git/config <<< "$text"; echo '[user] name = me' >> .git/config`)

		const addProgram = "echo '[core] editor = ./x' >> .git/config"
		w.sh(w.mnt, "if "+addProgram+"; then exit 1; fi")
		w.contains(w.sh(w.tmp, "denyfs asks"), "core.editor=./x")
		w.sh(w.tmp, "denyfs approve "+w.parkedAsks()[".git/config"].ID)
		w.sh(w.mnt, addProgram)
		w.equal("the settings", w.sh(w.src, "git config core.pager; git config user.name; git config core.editor"), "less\nme\n./x\n")
	})
}

func TestSignalDoesNotFailACallThatTheHookScreens(t *testing.T) {
	each(t, func(w *world) {
		hook := w.put(w.tmp+"/hook", "#!/bin/sh\nsleep 0.2")
		w.must(os.Chmod(hook, 0o755))
		w.mount("--hook", hook)
		w.sh(w.mnt, `python3 -c 'import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
os.mkdir("made")
signal.setitimer(signal.ITIMER_REAL, 0)'`)
		w.equal("the source", w.list(w.src), []string{"made"})
	})
}

func TestHooksRunFewAtOnceAndEndWithTheMount(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "mkdir running; cd src; touch {1..40}")
		w.must(os.Chmod(w.put(w.tmp+"/hook", "#!/bin/sh\n: > "+w.tmp+"/running/$$; exec sleep 600\n"), 0o755))
		w.mount("--hook", w.tmp+"/hook")
		w.start(exec.Command("bash", "-c", "for f in {1..40}; do chmod 600 $0/$f & done; wait", w.mnt))
		alive := func() int {
			return len(slices.DeleteFunc(w.list(w.tmp+"/running"), func(pid string) bool {
				status, err := os.ReadFile("/proc/" + pid + "/status")
				return err != nil || strings.Contains(string(status), "State:\tZ")
			}))
		}
		w.eventually("hooks run", func() bool { return alive() >= 16 })
		time.Sleep(300 * time.Millisecond) // for any more to start
		if n := alive(); n > 16 {
			w.Errorf("%d hooks run at once", n)
		}
		w.unmount()
		w.eventually("no hook is left", func() bool { return alive() == 0 })
	})
}
