package test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// askPrompt is denyfs asks --watch on a terminal of its own.
type askPrompt struct {
	*world
	command  *exec.Cmd
	keyboard int // the terminal's master side
	terminal *os.File
	unseen   string // output that no call of shows has passed yet
}

func (w *world) watchAsks() *askPrompt {
	w.Helper()
	keyboard, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	w.must(err)
	w.must(unix.IoctlSetPointerInt(keyboard, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(keyboard, unix.TIOCGPTN)
	w.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	command := exec.Command("env", "NO_COLOR=1", "denyfs", "asks", "--watch")
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	p := &askPrompt{world: w, command: w.start(command), keyboard: keyboard, terminal: terminal}
	p.shows("Watching")
	return p
}

// shows waits for each text to appear after the one before.
func (p *askPrompt) shows(texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.eventually("the prompt shows "+text, func() bool {
			var output [4096]byte
			if n, err := unix.Read(p.keyboard, output[:]); err == nil {
				p.unseen += string(output[:n])
			}
			return strings.Contains(p.unseen, text)
		})
		_, p.unseen, _ = strings.Cut(p.unseen, text)
	}
}

func (p *askPrompt) press(keys string) {
	p.Helper()
	_, err := unix.Write(p.keyboard, []byte(keys))
	p.must(err)
}

// waitingCat starts cat on a name in the view, and returns once it is asked about.
func (p *askPrompt) waitingCat(name string) *exec.Cmd {
	p.Helper()
	cat := p.start(exec.Command("cat", p.mnt+"/"+name))
	p.shows("read "+p.src+"/"+name, "cat", "Allow?")
	return cat
}

func (p *askPrompt) succeeds(command *exec.Cmd) bool {
	p.Helper()
	p.eventually("the command ends", func() bool { return exited(command) })
	return command.Wait() == nil
}

func TestOneKeyAnswersAWaitingOpen(t *testing.T) {
	each(t, func(w *world) {
		w.files("notes")
		w.mount("--ask", "Read(notes)")
		p := w.watchAsks()
		for _, key := range []string{"o", "n", "s"} {
			cat := p.waitingCat("notes")
			p.press(key)
			w.equal("cat succeeds after "+key, p.succeeds(cat), key != "n")
		}
		w.shown("notes")
		w.expectAsks()
	})
}

func TestWaitingOpenHoldsNothingUp(t *testing.T) {
	each(t, func(w *world) {
		w.files("dir/one", "dir/two", "dir/other")
		w.mount("--ask", "Read(one)", "--ask", "Read(two)", "--ask", "Edit(new)")
		p := w.watchAsks()
		cat := p.waitingCat("dir/one")
		w.sh(w.mnt+"/dir", "ls -l; stat one; cat other; touch made; mv made moved; rm moved")
		w.equal("cat has ended", exited(cat), false)
		w.must(cat.Process.Signal(syscall.SIGINT))
		w.equal("cat succeeds after a signal", p.succeeds(cat), false)
		p.press("n")

		w.refused("a create, which never waits", w.tryAppend("dir/new"))
		p.shows("write "+w.src+"/dir/new", "Allow?")
		p.press("o")
		p.shows("Approved")
		w.must(w.tryAppend("dir/new"))

		cat = p.waitingCat("dir/two")
		w.unmount()
		w.equal("cat succeeds after unmounting", p.succeeds(cat), false)
		w.expectAsks("dir/two")
	})
}

func TestKeysTypedAheadAnswerNothing(t *testing.T) {
	each(t, func(w *world) {
		w.files("notes")
		w.mount("--ask", "Read(notes)")
		p := w.watchAsks()
		// Stopped, it will find the key and the ask waiting together.
		w.must(p.command.Process.Signal(syscall.SIGSTOP))
		w.must(unix.Waitid(unix.P_PID, p.command.Process.Pid, nil, unix.WSTOPPED, nil))
		cat := w.start(exec.Command("cat", w.mnt+"/notes"))
		w.eventually("the ask is parked", func() bool { return len(w.parkedAsks()) == 1 })
		p.press("s")
		w.must(p.command.Process.Signal(syscall.SIGCONT))
		p.shows("Allow?")
		p.press("n")
		w.equal("cat succeeds", p.succeeds(cat), false)
	})
}

func TestLeavingThePromptRestoresTheTerminal(t *testing.T) {
	each(t, func(w *world) {
		w.files("notes")
		w.mount("--ask", "Read(notes)")
		for _, leave := range []func(*askPrompt){
			func(p *askPrompt) { p.press("q") },
			func(p *askPrompt) { p.press("\x03") },
			func(p *askPrompt) { w.must(p.command.Process.Signal(syscall.SIGTERM)) },
		} {
			p := w.watchAsks()
			cat := p.waitingCat("notes")
			leave(p)
			w.equal("the prompt ends well", p.succeeds(p.command), true)
			w.equal("cat succeeds with nobody to ask", p.succeeds(cat), false)
			modes, err := unix.IoctlGetTermios(int(p.terminal.Fd()), unix.TCGETS)
			w.must(err)
			const cooked = unix.ECHO | unix.ICANON | unix.ISIG
			w.equal("the terminal's modes", modes.Lflag&cooked, uint32(cooked))
			w.sh(w.tmp, "denyfs refuse --all")
		}
	})
}

func TestOnlySoManyOpensWait(t *testing.T) {
	each(t, func(w *world) {
		const crowd, mayWait = 80, 64
		w.files("notes")
		w.mount("--ask", "Read(notes)")
		p := w.watchAsks()
		cats := make([]*exec.Cmd, crowd)
		for i := range cats {
			cats[i] = w.start(exec.Command("cat", w.mnt+"/notes"))
		}
		w.eventually("the rest are refused", func() bool { return len(slices.DeleteFunc(slices.Clone(cats), exited)) == mayWait })
		p.shows("Allow?")
		p.press("s")
		w.equal("the opens that fail", len(slices.DeleteFunc(cats, p.succeeds)), crowd-mayWait)
	})
}
