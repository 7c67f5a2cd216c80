package test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// keepRunning starts a script under run, and waits until it has begun. It is killed when the case ends.
func (w *world) keepRunning(dir, script string, flags ...string) *exec.Cmd {
	w.Helper()
	run := exec.Command("denyfs", append(append([]string{"run"}, flags...), "--", "sh", "-c", "touch started; "+script)...)
	run.Dir = dir
	w.start(run)
	w.eventually("the command starts", func() bool { return os.Remove(dir+"/started") == nil })
	return run
}

func TestRunKeepsTmp(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one; git worktree add -q ../second; mkdir ../other")
		w.confined(w.src, "echo work > f; mv f /tmp; chmod 0 /tmp")
		w.prints(w.confined(w.tmp+"/second", "cat /tmp/f"), "work")
		w.prints(w.confined(w.tmp+"/other", "ls -A /tmp"))
		for _, private := range []string{w.tmp + "/scratch", "/dev/shm/mine", "/tmp/mine"} {
			w.Setenv("TMPDIR", private)
			w.confined(w.src, "echo $TMPDIR > $TMPDIR/note")
			w.contains(w.confined(w.src, "cat $TMPDIR/note; rm $TMPDIR/note").stdout, "/tmp")
		}
		const socket = `perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => "/tmp/s", Listen => 1); print "ok" if IO::Socket::UNIX->new("/tmp/s")'`
		w.prints(w.confined(w.src, socket), "ok")

		first := w.keepRunning(w.src, "sleep 600")
		w.equal("a second run that leaves nothing", w.confined(w.src, "test ! -e /tmp/f"), outcome{})
		_, told, _ := strings.Cut(w.confined(w.src, "echo more > /tmp/g").stderr, "`")
		kept, _, _ := strings.Cut(told, "`")
		w.equal("what a second run left", w.read(kept+"/g"), "more\n")
		w.must(first.Process.Kill())
		_ = first.Wait()
		w.prints(w.confined(w.src, "cat /tmp/f"), "work")
	})
}

func TestRunMountsInAKeptTmp(t *testing.T) {
	each(t, func(w *world) {
		inTmp, err := os.MkdirTemp("/tmp", "denyfs-test-")
		w.must(err)
		defer os.RemoveAll(inTmp)
		w.put(inTmp+"/lib/f", "library")
		allow := []string{"--allow", "Read(/" + inTmp + "/lib/**)"}
		killed := w.keepRunning(w.src, "sleep 600", allow...)
		w.must(killed.Process.Kill())
		_ = killed.Wait()
		w.prints(w.confined(w.src, "ls -A /tmp"))

		for _, leave := range []string{"ln -s $PWD @", "echo work > @", "mkdir -m 0 @", "mkdir @; ln -s /usr @/lib"} {
			w.equal(leave, w.confined(w.src, "rm -rf "+inTmp+"; "+strings.ReplaceAll(leave, "@", inTmp)).status, 0)
			w.prints(w.confined(w.src, "cat "+inTmp+"/lib/f; ls", allow...), "library")
		}
		w.prints(w.confined(w.src, "find /tmp -type f -exec cat {} +"), "work")
	})
}
