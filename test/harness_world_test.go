package test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
)

const (
	// secret is what files hold unless a case says otherwise.
	secret = "do-not-show-this"
	// patience is how long anything may take on a loaded machine.
	patience = 20 * time.Second
)

// world is what one run of a case has: folders of its own, and the environment
// of its process, which points HOME and the XDG folders at them and has denyfs on PATH.
type world struct {
	*testing.T
	tmp       string // holds all the rest
	home      string // $HOME; under root also the account's home, which tmp/passwd sets
	src, mnt  string
	auditFile string
	logFile   string    // standard error of the mounts that mount started
	daemon    *exec.Cmd // the last of those

	requests *os.File
}

func newWorld(t *testing.T, tmp string) *world {
	unix.CloseOnExec(requestsFD)
	w := &world{
		T: t, tmp: tmp, home: tmp + "/home", src: tmp + "/src", mnt: tmp + "/mnt",
		auditFile: tmp + "/log/audit.jsonl", logFile: tmp + "/log/stderr",
	}
	w.must(unix.SetNonblock(requestsFD, false))
	// The supervisor takes this descriptor's closing for the end of the process, so it is never closed.
	requests, err := unix.FcntlInt(requestsFD, unix.F_DUPFD_CLOEXEC, 0)
	w.must(err)
	w.requests = os.NewFile(uintptr(requests), "requests")
	for _, folder := range []string{w.home, w.src, w.mnt, tmp + "/state", tmp + "/log"} {
		w.must(os.MkdirAll(folder, 0o755))
	}
	w.must(os.Mkdir(tmp+"/runtime", 0o700))
	t.Cleanup(func() {
		if log, _ := os.ReadFile(w.logFile); t.Failed() && len(log) > 0 {
			t.Logf("the end of the mount's log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// put writes a file, making its folders, and returns its path.
func (w *world) put(path, text string) string {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// files puts the secret at each of these names in the source.
func (w *world) files(names ...string) {
	w.Helper()
	for _, name := range names {
		w.put(w.src+"/"+name, secret)
	}
}

func (w *world) read(path string) string {
	w.Helper()
	text, err := os.ReadFile(path)
	w.must(err)
	return string(text)
}

// list returns the sorted names in a folder.
func (w *world) list(folder string) []string {
	w.Helper()
	entries, err := os.ReadDir(folder)
	w.must(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// privileged runs a command as root, whoever the case runs as.
// If the tests were not started by root, it skips the case.
func (w *world) privileged(argv ...string) {
	w.Helper()
	if _, err := os.Stat(w.tmp + "/passwd"); err != nil {
		w.Skipf("needs root for %q", argv)
	}
	var failure string
	w.must(json.NewEncoder(w.requests).Encode(argv))
	w.must(json.NewDecoder(w.requests).Decode(&failure))
	if failure != "" {
		w.Fatalf("%q: %s", argv, failure)
	}
}

// bind shows the folder origin at target as well, until the case ends.
func (w *world) bind(origin, target string) {
	w.Helper()
	w.must(os.MkdirAll(target, 0o755))
	w.privileged("mount", "--bind", origin, target)
}

// outcome is how a command ended. A signal gives status -1.
type outcome struct {
	stdout, stderr string
	status         int
}

// exec runs a command in dir, whatever its status.
func (w *world) exec(dir string, argv ...string) outcome {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), 3*patience)
	defer cancel()
	// env changes folder after the fork. Before it, a mount that is slow to answer would stop this whole process.
	command := exec.CommandContext(ctx, "env", append([]string{"-C", dir, "--"}, argv...)...)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, patience
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || err != nil && !exited {
		w.Fatalf("%q: %v\n%s%s", argv, errors.Join(ctx.Err(), err), &stdout, &stderr)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// denyfs runs denyfs in the source, whatever its status.
func (w *world) denyfs(args ...string) outcome {
	w.Helper()
	return w.exec(w.src, append([]string{"denyfs"}, args...)...)
}

// sh runs a bash script in dir and returns its output. Every command in it must succeed.
func (w *world) sh(dir, script string) string {
	w.Helper()
	done := w.exec(dir, "bash", "-euo", "pipefail", "-c", script)
	if done.status != 0 {
		w.Fatalf("status %d from: %s\n%s%s", done.status, script, done.stdout, done.stderr)
	}
	return done.stdout
}

// start starts a command that is killed when the case ends.
func (w *world) start(command *exec.Cmd) *exec.Cmd {
	w.Helper()
	w.must(command.Start())
	w.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

// mount shows w.src at w.mnt, in the foreground, and waits until it does.
func (w *world) mount(flags ...string) {
	w.Helper()
	log, err := os.OpenFile(w.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.must(err)
	defer log.Close()
	daemon := exec.Command("denyfs", slices.Concat([]string{"mount", "--audit", w.auditFile}, flags, []string{w.src, w.mnt})...)
	daemon.Dir, daemon.Stdout, daemon.Stderr = w.tmp, log, log
	w.daemon = w.start(daemon)
	w.eventually("the mount appears", func() bool {
		if exited(daemon) {
			w.Fatalf("denyfs mount %q ended", flags)
		}
		// The mount table would also show a dead mount that is about to be cleared.
		var volume unix.Statfs_t
		return unix.Statfs(w.mnt, &volume) == nil && volume.Type == unix.FUSE_SUPER_MAGIC && isMounted(w.mnt)
	})
}

// unmount stops the daemon with SIGTERM, which must end it well.
func (w *world) unmount() {
	w.Helper()
	w.must(w.daemon.Process.Signal(syscall.SIGTERM))
	w.eventually("the daemon ends", func() bool { return exited(w.daemon) })
	w.must(w.daemon.Wait())
	if isMounted(w.mnt) {
		w.Fatal("the daemon left its mount behind")
	}
}

// exited reports whether a started command has ended, and leaves it to be waited for.
func exited(command *exec.Cmd) bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, command.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err != nil || info.Signo != 0
}

func isMounted(path string) bool {
	mounts, _ := mountinfo.GetMounts(mountinfo.SingleEntryFilter(path))
	return len(mounts) > 0
}

// eventually waits until holds is true.
func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("waited %v in vain until %s", patience, what)
		}
	}
}

// auditRecords returns the whole lines that the audit file has so far.
func (w *world) auditRecords() []audit.Record {
	w.Helper()
	var records []audit.Record
	for line := range strings.Lines(w.read(w.auditFile)) {
		if strings.HasSuffix(line, "\n") {
			var record audit.Record
			w.must(json.Unmarshal([]byte(line), &record))
			records = append(records, record)
		}
	}
	return records
}

// audited waits for an audit record that matches, and returns it.
func (w *world) audited(matches func(audit.Record) bool) (found audit.Record) {
	w.Helper()
	w.eventually("the audit file has the record", func() bool {
		records := w.auditRecords()
		i := slices.IndexFunc(records, matches)
		if i >= 0 {
			found = records[i]
		}
		return i >= 0
	})
	return found
}
