package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// defaultPath is searched where PATH is not set.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// startCommand starts the command from a confined thread, which then ends.
func startCommand(what setup, files []uintptr) (*runningCommand, error) {
	p := &runningCommand{signals: catchRelayed(), heard: map[syscall.Signal]time.Time{}, jobControl: what.JobControl}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread goes with this goroutine.
		err := confineThread(what)
		if err == nil {
			if what.GuardSockets {
				watchNesting(&p.triedNesting)
			}
			p.forgetSignals()
			p.pid, err = spawn(what.Args, &syscall.ProcAttr{
				Env: what.Env, Files: files, Sys: &syscall.SysProcAttr{Foreground: what.OwnGroup},
			})
		}
		done <- err
	}()
	return p, <-done
}

// spawn finds and starts a program as a shell does.
func spawn(args []string, attr *syscall.ProcAttr) (int, error) {
	program, found := findProgram(args[0], attr.Env)
	if !found {
		return 0, &Error{Status: StatusNotFound, Message: args[0] + ": command not found"}
	}
	pid, err := syscall.ForkExec(program, args, attr)
	if errors.Is(err, unix.ENOEXEC) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, args[1:]...), attr)
	}
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, unix.ENOENT):
		return 0, &Error{Status: StatusNotFound, Message: args[0] + ": its interpreter was not found"}
	default:
		return 0, &Error{Status: StatusNotExecutable, Message: fmt.Sprintf("%s: %v", args[0], err)}
	}
}

// findProgram prefers a file that can be run, and otherwise returns one that cannot.
func findProgram(name string, env []string) (program string, found bool) {
	if strings.Contains(name, "/") {
		_, err := os.Stat(name)
		return name, !errors.Is(err, os.ErrNotExist)
	}
	search := append(host.Env{"PATH=" + defaultPath}, env...).Get("PATH")
	for _, dir := range filepath.SplitList(search) {
		candidate := filepath.Join(dir, name)
		if info, err := os.Stat(candidate); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(candidate, unix.X_OK) == nil {
			return candidate, true
		}
		if !found {
			program, found = candidate, true
		}
	}
	return program, found
}
