package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// remote shows a new folder at point through bindfs, which stands for a network filesystem whose server can stop or die.
func (w *world) remote(point string) (server *os.Process, backing string) {
	w.Helper()
	backing = w.tmp + "/remote"
	w.must(os.MkdirAll(backing, 0o755))
	w.must(os.MkdirAll(point, 0o755))
	bindfs := w.start(exec.Command("bindfs", "-f", "--no-allow-other", "-o", "attr_timeout=0,entry_timeout=0", backing, point))
	w.eventually("bindfs serves", func() bool { return isMounted(point) })
	return bindfs.Process, backing
}

// interrupt signals the server once the daemon has closed its files and has no question out. The kernel lets no process end,
// even by SIGKILL, while a FUSE server owes it a close or an answer to a request that it has read.
func (w *world) interrupt(server *os.Process, signal syscall.Signal) {
	w.Helper()
	descriptors := "/proc/" + strconv.Itoa(w.daemon.Process.Pid) + "/fd/"
	w.eventually("the daemon has closed its files", func() bool {
		return !slices.ContainsFunc(w.list(descriptors), func(fd string) bool {
			target, _ := os.Readlink(descriptors + fd)
			return strings.HasSuffix(target, "/file")
		})
	})
	time.Sleep(100 * time.Millisecond) // a descriptor is gone before its close has been answered
	w.halt(server, signal)
}

// halt waits out the moment after a signal in which the server could still read a request.
func (w *world) halt(server *os.Process, signal syscall.Signal) {
	w.Helper()
	w.must(server.Signal(signal))
	w.eventually("every thread of the server has stopped", func() bool {
		threads, _ := filepath.Glob("/proc/" + strconv.Itoa(server.Pid) + "/task/*/status")
		return !slices.ContainsFunc(threads, func(thread string) bool {
			status, err := os.ReadFile(thread)
			return err == nil && !strings.Contains(string(status), "State:\tT") && !strings.Contains(string(status), "State:\tZ")
		})
	})
}

// promptly fails the case if do hangs.
func (w *world) promptly(what string, do func()) {
	w.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		do()
	}()
	w.eventually(what, func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	})
}

// crowdIsRefused has many programs at once try names in a folder that does not answer.
func (w *world) crowdIsRefused(folder string) {
	w.Helper()
	w.promptly("every operation has its answer", func() {
		var crowd sync.WaitGroup
		for i := range 20 {
			crowd.Go(func() {
				for _, name := range []string{"file", "hidden", "absent" + strconv.Itoa(i)} {
					if content, err := readAll(folder + "/" + name); err == nil {
						w.Errorf("%s reads as %q", name, content)
					}
				}
				w.refused("a write", os.WriteFile(folder+"/new", nil, 0o644))
			})
		}
		crowd.Wait()
	})
}

func TestFaultSourceHangs(t *testing.T) {
	each(t, func(w *world) {
		server, _ := w.remote(w.src)
		w.files("file", "hidden")
		// With no rule source in it, the daemon has no question out when the server stops.
		w.mount("--deny", "hidden", "--no-discover", "--no-builtin", "all")
		w.shown("file")
		w.interrupt(server, syscall.SIGSTOP)
		w.crowdIsRefused(w.mnt)
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "could not be read")

		w.must(server.Signal(syscall.SIGCONT))
		w.eventually("the mount recovers", func() bool { return w.readable("file") })
		w.hidden("hidden")
		w.equal("the source", w.list(w.src), []string{"file", "hidden"})

		w.interrupt(server, syscall.SIGSTOP)
		client := w.start(exec.Command("cat", w.mnt+"/file"))
		time.Sleep(300 * time.Millisecond) // for its request to reach the source
		w.unmount()
		w.eventually("the client is let go", func() bool { return exited(client) })
	})
}

// A mount inside the source that hangs or dies is refused, and the rest of the view works on.
func TestFaultMountInsideTheSource(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"hung": syscall.SIGSTOP, "dead": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				server, backing := w.remote(w.src + "/remote")
				w.files("remote/file", "remote/hidden", "file", "hidden")
				w.mount("--deny", "hidden")
				w.shown("remote/file")
				w.interrupt(server, signal)
				w.crowdIsRefused(w.mnt + "/remote")
				w.contains(w.read(w.mnt+"/.denyfs-refusals"), "could not be read")
				w.promptly("the rest of the view works", func() {
					w.shown("file")
					w.noError(os.Rename(w.mnt+"/file", w.mnt+"/renamed"))
					w.equal("the listing", listing(w.mnt), []string{"remote", "renamed"})
				})
				w.hidden("hidden")
				w.unmount()

				w.mount("--deny", "hidden")
				w.promptly("a mount made meanwhile works", func() { w.shown("renamed") })
				w.unmount()
				w.equal("what lies behind it", w.list(backing), []string{"file", "hidden"})
			})
		})
	}
}
