package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// churn makes changes of which each, if it were really repeated a moment later, would destroy what the next has left.
const churn = `for n in $(seq 25); do
	echo old > f$n; rm f$n; echo kept > f$n; mkdir -p d$n; rmdir d$n; mkdir d$n; touch gone$n; rm gone$n
	echo one > a$n; mv a$n b$n; echo two > a$n; touch -d @1000 b$n
done`

// inventory differs after any change below the folder, even of a time alone.
func (w *world) inventory(folder string) string {
	w.Helper()
	return w.sh(folder, `find . -mindepth 1 ! -name 'mark*' -printf '%p %i %m %s %T@ %C@\n' | sort`)
}

// churned runs churn in the source, checks that it took, and returns the inventory.
func (w *world) churned() string {
	w.Helper()
	w.sh(w.src, churn)
	inventory := w.inventory(w.src)
	w.equal("what the host wrote", strings.Fields(w.sh(w.src, "cat f* a* b* | sort | uniq -c; ls -d d* | wc -l; stat -c %Y b* | uniq")),
		strings.Fields("25 kept 25 one 25 two 25 1000"))
	return inventory
}

// replayer returns the id of the daemon's one child.
func (w *world) replayer() int {
	w.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(w.sh(w.tmp, fmt.Sprintf("cat /proc/%d/task/*/children", w.daemon.Process.Pid))))
	w.must(err)
	return pid
}

func hasEnded(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || strings.Contains(string(status), "(zombie)") && strings.Contains(string(status), "Threads:\t1\n")
}

func TestRaceRelayingNeverChangesTheSource(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		l := w.listen(w.mnt, "-r", ".")
		reader := w.start(exec.Command("sh", "-c", `while :; do ls -lR "$0"; cat "$0"/f*; done > /dev/null 2>&1`, w.mnt))
		for range setting("KILLS", 3) {
			before := w.churned()
			l.settle()
			w.equal("the source", w.inventory(w.src), before)
		}
		w.must(reader.Process.Kill())
		w.eventually("the view is the source", func() bool { return w.inventory(w.mnt) == w.inventory(w.src) })
		w.sh(w.mnt, "for d in d*; do touch $d/usable; done")
	})
}

func TestRaceARemovalDuringAListingIsHeard(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "touch {1..300}")
		w.mount()
		l := w.listen(w.mnt, ".")
		w.sh(w.mnt, "ls > /dev/null")
		// A listing is read whole and answered in parts, so one that is left half way has a name that may go meanwhile.
		for n := range 20 {
			name := fmt.Sprint("new", n)
			w.put(w.src+"/"+name, "")
			l.settle()
			folder, err := os.Open(w.mnt)
			w.must(err)
			_, err = folder.Readdirnames(1)
			w.must(errors.Join(err, os.Chmod(w.src+"/1", 0o600))) // The next event is read only after a pause.
			time.Sleep(time.Millisecond)
			w.must(os.Remove(w.src + "/" + name))
			_, err = folder.Readdirnames(-1)
			w.must(errors.Join(err, folder.Close()))
			w.contains(strings.Join(l.settle(), "\n"), "DELETE "+name)
		}
	})
}

func TestRaceLateRemovalSparesWhatTheViewMadeAgain(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		l := w.listen(w.mnt, ".")
		for n := range 40 {
			name := fmt.Sprint("/d", n)
			w.must(os.Mkdir(w.mnt+name, 0o755))
			w.must(os.Remove(w.src + name))
			w.must(os.Mkdir(w.mnt+name, 0o755))
			folder, err := os.OpenRoot(w.mnt + name)
			w.must(err)
			time.Sleep(time.Duration(n) * time.Millisecond / 2)
			w.must(errors.Join(folder.WriteFile("f", nil, 0o644), folder.Close()))
		}
		last := map[string]string{}
		for _, line := range l.settle() {
			kind, name, _ := strings.Cut(line, " ")
			last[name] = kind
		}
		for name, kind := range last {
			w.equal("the last that was heard of "+name, kind, "CREATE,ISDIR")
		}
		kept, err := filepath.Glob(w.src + "/d*/f")
		w.must(err)
		w.equal("the files in the source", len(kept), 40)
	})
}

func TestFaultKillWhileRelaying(t *testing.T) {
	each(t, func(w *world) {
		// What the mount covers has the same names, for a call that missed the view to fall on.
		w.sh(w.mnt, churn+"; touch gone{1..25}")
		covered := w.inventory(w.mnt)
		for round := range setting("KILLS", 4) {
			w.mount()
			w.listen(w.mnt, "-r", ".")
			replayer := w.replayer()
			host := w.start(exec.Command("env", "-C", w.src, "bash", "-c", churn))
			time.Sleep(time.Duration(10+round*13%80) * time.Millisecond)
			w.must(w.daemon.Process.Kill())
			w.eventually("both processes end", func() bool { return exited(w.daemon) && hasEnded(replayer) })
			w.must(host.Wait())
			w.sh(w.tmp, "denyfs unmount mnt")
			w.equal("what the host wrote", strings.Fields(w.sh(w.src, "cat f* a* b* | sort | uniq -c")), strings.Fields("25 kept 25 one 25 two"))
			w.equal("what the mount covered", w.inventory(w.mnt), covered)
		}
	})
}

func TestFaultReplayerIsKilled(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		l := w.listen(w.mnt, ".")
		for range 3 {
			replayer := w.replayer()
			killer := time.AfterFunc(20*time.Millisecond, func() { _ = syscall.Kill(replayer, syscall.SIGKILL) })
			defer killer.Stop()
			before := w.churned()
			w.eventually("the replayer ends", func() bool { return hasEnded(replayer) })
			l.settle()
			w.equal("the source", w.inventory(w.src), before)
		}
		replayer := w.replayer()
		w.unmount()
		w.equal("the replayer has ended with the daemon", hasEnded(replayer), true)
	})
}

func TestRelayingSparesMountsOnTheView(t *testing.T) {
	each(t, func(w *world) {
		other := w.tmp + "/other"
		w.sh(w.tmp, "mkdir -p other src/d; touch {other,src/d}/{x,y} {other,src}/z")
		before := w.inventory(other)
		w.mount()
		l := w.listen(w.mnt, "-r", ".")
		w.privileged("mount", "--bind", other, w.mnt)
		w.sh(w.src, "rm z; touch new; sleep 0.2")
		w.privileged("umount", w.mnt)
		l.settle()
		if os.Geteuid() == 0 { // Root cannot enter another user's mount.
			w.privileged("mount", "--bind", other, w.mnt+"/d")
			l.hears("rm d/x; mv d/y d/w; touch d/new last", "CREATE last")
		}
		w.equal("the other filesystem", w.inventory(other), before)
	})
}

func TestMountIsNotKeptBusyByRelaying(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		w.eventually("the replayer starts", func() bool {
			w.put(w.src+"/f", "")
			return w.sh(w.tmp, fmt.Sprintf("cat /proc/%d/task/*/children", w.daemon.Process.Pid)) != ""
		})
		replayer := w.replayer()
		w.eventually("a plain unmount works", func() bool { return w.exec(w.tmp, "fusermount3", "-u", w.mnt).status == 0 })
		w.eventually("both processes end", func() bool { return exited(w.daemon) && hasEnded(replayer) })
	})
}

func TestNoProgramPassesForTheReplayer(t *testing.T) {
	// It counts the calls that go through, among those that the replayer is making just then.
	const imitator = `
import os, time
done, until = 0, time.time() + 1
while time.time() < until:
    for call, *args in [(os.utime, "f"), (os.open, "f", os.O_WRONLY), (os.unlink, "x"), (os.mknod, "x"), (os.mkdir, "x"), (os.rename, "x", "y")]:
        try:
            call(*args)
            done += 1
        except OSError:
            pass
print(done)`
	each(t, func(w *world) {
		w.files("locked/f")
		w.mount("--deny", "Edit(/locked/**)")
		l := w.listen(w.mnt, "-r", ".")
		w.start(exec.Command("env", "-C", w.src+"/locked", "sh", "-c", "while :; do echo x > f; touch x; sleep 0.01; mv x y; sleep 0.01; rm y; done"))
		l.await("MODIFY locked/f", "CREATE locked/x")
		w.equal("under mount", w.exec(w.mnt+"/locked", "python3", "-c", imitator).stdout, "0\n")
		w.equal("under run", w.denyfs("run", "--deny", "Edit(/locked/**)", "--", "env", "-C", "locked", "python3", "-c", imitator).stdout, "0\n")
		if os.Geteuid() != 0 {
			_, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", w.replayer()))
			w.refused("a look into the replayer", err)
		}
	})
}
