package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/control"
)

// statusOf returns what denyfs status says of the live mount at mnt.
func (w *world) statusOf(mnt string) (status control.Status) {
	w.Helper()
	done := w.denyfs("status", "--json", mnt)
	if err := json.Unmarshal([]byte(done.stdout), &status); err != nil {
		w.Fatalf("%v: %+v", err, done)
	}
	return status
}

// killDaemon leaves a dead mount.
func (w *world) killDaemon() {
	w.Helper()
	w.must(w.daemon.Process.Kill())
	_ = w.daemon.Wait()
	w.fails("statfs of the dead mount", syscall.Statfs(w.mnt, new(syscall.Statfs_t)), syscall.ENOTCONN)
}

func TestSignalsUnmountABusyMount(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			w.mount()
			held, err := os.Open(w.mnt + "/file")
			w.must(err)
			w.must(w.daemon.Process.Signal(signal))
			w.must(w.daemon.Wait())
			w.equal("mounted after "+signal.String(), isMounted(w.mnt), false)
			held.Close()
		}
		w.equal("sockets left", w.list(w.tmp+"/runtime/denyfs"), []string(nil))
	})
}

func TestBackgroundMountLetsGoOfItsCaller(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", "a.key")
		w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(*.key)"]}}`)
		w.mnt = w.tmp + "/made/for it"
		// cat ends only if the daemon has kept neither the pipe on 1 and 2 nor its copy on 7.
		w.equal("output", w.sh(w.tmp, "denyfs mount --background --rules rules.json src 'made/for it' 2>&1 7>&1 | cat"), "")
		w.shown("file")
		w.hidden("a.key")
		pid := w.statusOf(w.mnt).PID
		cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		w.equal("the daemon's working directory", cwd, "/")
		session, _ := unix.Getsid(pid)
		w.equal("the daemon's session", session, pid)

		w.equal("unmount", w.denyfs("unmount", w.mnt), outcome{})
		w.equal("mounted", isMounted(w.mnt), false)
		w.contains(w.read(w.tmp+"/state/denyfs/audit.jsonl"), `"rule":"Read(*.key)"`)
		w.contains(w.read(w.tmp+"/state/denyfs/denyfs.log"), "Read(*.key)", "Unmounted")
		w.equal("modes", w.sh(w.tmp+"/state/denyfs", "stat -c %a . audit.jsonl denyfs.log"), "700\n600\n600\n")
	})
}

func TestUnmountEndsTheDaemon(t *testing.T) {
	each(t, func(w *world) {
		w.files("folder/file")
		for _, script := range []string{"cd mnt/folder; denyfs unmount ..", "ln -s mnt link; denyfs unmount link/", "fusermount3 -uz mnt"} {
			w.mount()
			w.sh(w.tmp, script)
			w.equal("mounted after "+script, isMounted(w.mnt), false)
			w.must(w.daemon.Wait())
		}
	})
}

func TestDaemonOfADetachedMountLeavesItsSuccessor(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		w.mount()
		first := w.daemon
		held, err := os.Open(w.mnt + "/file")
		w.must(err)
		defer held.Close()
		w.sh(w.tmp, "fusermount3 -uz mnt")
		w.mount()
		w.must(first.Process.Signal(syscall.SIGTERM))
		w.must(first.Wait())
		w.shown("file")
		w.unmount()
	})
}

func TestSignalUnmountsAMountThatIsBoundOnItself(t *testing.T) {
	asRoot(t, func(w *world) {
		w.mount()
		w.bind(w.mnt, w.mnt)
		w.unmount()
	})
}

func TestSignalUnmountsAMountThatHasMoved(t *testing.T) {
	each(t, func(w *world) {
		w.mnt = w.tmp + "/before/mnt"
		w.mount()
		w.must(os.Rename(w.tmp+"/before", w.tmp+"/after"))
		w.mnt = w.tmp + "/after/mnt"
		w.unmount()
	})
}

func TestCoveredMountSaysThatItIsLeft(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		w.privileged("mount", "--no-canonicalize", "-t", "tmpfs", "cover", w.mnt)
		w.must(w.daemon.Process.Signal(syscall.SIGTERM))
		_ = w.daemon.Wait()
		w.equal("status", w.daemon.ProcessState.ExitCode(), 2)
		w.contains(w.read(w.logFile), "another mount covers it")
	})
}

func TestOfMountsThatStartTogetherOneGetsThePoint(t *testing.T) {
	each(t, func(w *world) {
		for range 10 {
			started := w.sh(w.tmp, "for i in 1 2 3 4; do denyfs mount --background src mnt 2> /dev/null && echo mounted & done; wait")
			w.equal("the mounts", started, "mounted\n")
			w.equal("unmount", w.denyfs("unmount", w.mnt), outcome{})
		}
	})
}

func TestDeadMountIsCleared(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		open, err := os.Create(w.mnt + "/file")
		w.must(err)
		_, err = open.WriteString("written")
		w.must(err)
		w.killDaemon()
		w.equal("the source's file", w.read(w.src+"/file"), "written")
		w.equal("status", w.denyfs("status", w.mnt).status, 1)
		w.contains(w.denyfs("check", w.mnt+"/file").stderr, "no daemon of yours answers")

		w.mount()
		w.shown("file")
		w.killDaemon()
		w.equal("unmount", w.denyfs("unmount", w.mnt), outcome{})
		w.equal("mounted", isMounted(w.mnt), false)
		w.equal("sockets left", w.list(w.tmp+"/runtime/denyfs"), []string(nil))
	})
}

func TestSecondMountOnOnePointIsRefused(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.mount()
		second := w.denyfs("mount", "--background", "--no-builtin", "all", w.src, w.mnt)
		w.equal("status", second.status, 2)
		w.contains(second.stderr, "denyfs unmount "+w.mnt)
		w.hidden(".env")
	})
}

func TestBadStartSaysWhyAndLeavesNothing(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, `mkdir src/sub; ln -s src alias; ln -s loop loop; ln -s src/later dangling; touch plain
			echo '{}' > mnt/rules.json; printf '{"permissions":\n{"deny": [1 2]}}' > bad.json`)
		const survey = "find . -path ./state -prune -o -print | sort"
		before := w.sh(w.tmp, survey)
		for args, cause := range map[string]string{
			"src":                            "MNT is missing",
			"absent new/mnt":                 "absent: no such file",
			"plain new/mnt":                  "plain: not a directory",
			"src plain":                      "plain is not a folder",
			"src plain/mnt":                  "plain is not a folder",
			"src loop":                       "too many levels",
			"src src":                        "is inside SRC",
			"src alias/new/mnt":              "is inside SRC",
			"src dangling":                   "is inside SRC",
			"alias/sub src":                  "is inside MNT",
			"src home":                       "would cover",
			"src state":                      "would cover",
			"src mnt --audit mnt/audit":      "would cover",
			"src mnt --rules mnt/rules.json": "would cover",
			"src new/mnt --audit audit --rules bad.json": "bad.json:2",
			"src new/mnt --rules absent.json":            "absent.json",
			"src new/mnt --deny Read(unclosed":           "Read(unclosed",
			"src new/mnt --hook ./plain":                 "--hook",
			"src new/mnt --audit absent/audit":           "--audit",
			"src new/mnt --hook=":                        "--hook",
			"src mnt --hook true --hook false":           "one path, once",
			"src new/mnt --dney x":                       "--dney",
		} {
			for _, command := range []string{"denyfs mount ", "denyfs mount --background "} {
				done := w.exec(w.tmp, strings.Fields(command+args)...)
				if done.status != 2 || done.stdout != "" || strings.Count(done.stderr, "denyfs: ") != 1 || !strings.Contains(done.stderr, cause) {
					w.Errorf("%s%s: got %+v, want status 2 and %q", command, args, done, cause)
				}
			}
		}
		w.equal("the folders", w.sh(w.tmp, survey), before)
	})
}

func TestBackgroundMountHasNoOutputToAuditTo(t *testing.T) {
	each(t, func(w *world) {
		for _, output := range []string{"/dev/stdout", "/dev/stderr"} {
			done := w.denyfs("mount", "--background", "--audit", output, w.src, w.mnt)
			w.equal("status", done.status, 2)
			w.contains(done.stderr, "stay in the foreground")
		}
	})
}

func TestRootOfTheMountCanBeClosedAndOpened(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		w.mount()
		w.sh(w.tmp, "chmod 644 mnt; chmod 755 mnt")
		w.eventually("the file can be read", func() bool { return w.readable("file") })
	})
}

func TestMountPointInABindOfTheSourceIsRefused(t *testing.T) {
	each(t, func(w *world) {
		w.bind(w.src, w.tmp+"/bound")
		w.contains(w.denyfs("mount", "--background", w.src, w.tmp+"/bound/view").stderr, "is inside SRC")
	})
}

func TestHeadThatLeadsIntoTheViewGuardsTheSource(t *testing.T) {
	each(t, func(w *world) {
		w.files("cloud/credentials", "notes", "file")
		w.must(os.Symlink(w.mnt+"/cloud", w.home+"/.aws"))
		w.mount("--deny", "Read(/"+w.mnt+"/notes)")
		w.hidden("cloud/credentials", "notes")
		w.put(w.mnt+"/file", "the rest is as writable as before")
		w.shown("file")
	})
}

func TestMissingFuseIsNamed(t *testing.T) {
	asUser(t, func(w *world) {
		done := w.exec(w.tmp, "sh", "-c", `program=$(command -v denyfs); PATH=/nowhere $program mount --background src new/mnt`)
		w.equal("status", done.status, 2)
		w.contains(done.stderr, "fuse3")
		_, err := os.Stat(w.tmp + "/new")
		w.fails("the mount point's folder", err, syscall.ENOENT)
	})
}

func TestLiveMountAnswersCheckAndStatus(t *testing.T) {
	each(t, func(w *world) {
		w.files("sub/a.key", "sub/a.txt")
		rules := w.put(w.src+"/.denyfs.json", `{"permissions": {"deny": ["Edit(*.txt)"]}}`)
		w.sh(w.tmp, "ln -s mnt/sub shortcut; ln -s a.key src/sub/link")
		w.mount("--deny", "*.key")
		for path, want := range map[string]int{
			"mnt/sub/a.key": 1, "mnt/sub/absent.key": 1, "shortcut/a.key": 1, "mnt/sub/link": 1, "mnt/sub/\xff.key": 1,
			"mnt/sub/a.txt": 0, "mnt": 0, "mnt/../src/sub/a.key": 0,
		} {
			w.equal("check "+path, w.exec(w.tmp, "denyfs", "check", path).status, want)
		}
		w.equal("check from inside", w.exec(w.mnt+"/sub", "denyfs", "check", "--write", "a.txt").stdout, "deny   a.txt  Edit(*.txt) from "+rules+":1\n")
		w.equal("refusals that check caused", w.statusOf(w.mnt).Refusals, 0)

		w.equal("a.key can be read", w.readable("sub/a.key"), false)
		w.put(rules, "{")
		w.eventually("status shows the failing source", func() bool { return strings.Contains(w.denyfs("status").stdout, rules+" (rows: 1) failing") })
		status := w.statusOf(w.mnt)
		w.equal("status", []any{status.Source, status.PID, status.Refusals > 0}, []any{w.src, w.daemon.Process.Pid, true})
	})
}

func TestControlSocketIsItsUsersAlone(t *testing.T) {
	asRoot(t, func(w *world) {
		w.mount("--allow-other")
		other := exec.Command("denyfs", "status", w.mnt)
		other.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
		said, _ := other.CombinedOutput()
		w.equal("another user's status", other.ProcessState.ExitCode(), 1)
		w.contains(string(said), "no daemon of yours answers")
	})
}
