package test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// dialogue is a running command that a case talks to.
type dialogue struct {
	w        *world
	command  *exec.Cmd
	to, from *os.File
	unread   string
}

// startConfined starts a bash script under denyfs run, as a process group of its own, with pipes to talk through.
func (w *world) startConfined(script string, flags ...string) *dialogue {
	w.Helper()
	stdin, to, err := os.Pipe()
	w.must(err)
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	w.must(err)
	defer stdout.Close()
	command := exec.Command("denyfs", slices.Concat([]string{"run"}, flags, []string{"--", "bash", "-c", script})...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = w.src, stdin, stdout, stdout
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &dialogue{w: w, command: w.start(command), to: to, from: from}
}

// startShellAtTerminal starts an interactive bash, outside any sandbox, on a new terminal.
func (w *world) startShellAtTerminal() *dialogue {
	w.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	w.must(err)
	w.must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	w.must(err)
	tty, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer tty.Close()
	shell := exec.Command("bash", "--norc", "--noediting", "-i")
	shell.Dir, shell.Stdin, shell.Stdout, shell.Stderr = w.src, tty, tty, tty
	shell.Env = append(os.Environ(), "PS1=outer>")
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	master := os.NewFile(uintptr(fd), "terminal")
	d := &dialogue{w: w, command: w.start(shell), to: master, from: master}
	d.expect("outer>")
	d.send("stty -echo\n")
	d.expect("outer>")
	return d
}

func (d *dialogue) send(text string) {
	d.w.Helper()
	_, err := d.to.WriteString(text)
	d.w.must(err)
}

// expect reads up to the end of text, and returns what came before it.
func (d *dialogue) expect(text string) string {
	d.w.Helper()
	d.w.must(d.from.SetReadDeadline(time.Now().Add(patience)))
	buffer := make([]byte, 4096)
	for !strings.Contains(d.unread, text) {
		n, err := d.from.Read(buffer)
		if err != nil {
			d.w.Fatalf("waiting for %q: %v, after %q", text, err, d.unread)
		}
		d.unread += string(buffer[:n])
	}
	before, after, _ := strings.Cut(d.unread, text)
	d.unread = after
	return before
}

// finish returns the rest of the output and the status, once every process that held the pipe is gone.
func (d *dialogue) finish() (string, int) {
	d.w.Helper()
	d.w.must(d.from.SetReadDeadline(time.Now().Add(patience)))
	rest, err := io.ReadAll(d.from)
	d.w.must(err)
	_ = d.command.Wait() // The status says how it went.
	return d.unread + string(rest), d.command.ProcessState.ExitCode()
}

func (d *dialogue) resize(rows, columns uint16) {
	raw, err := d.to.SyscallConn()
	d.w.must(err)
	d.w.must(raw.Control(func(fd uintptr) {
		d.w.must(unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
	}))
}

func TestRunDeliversEachSignalOnce(t *testing.T) {
	each(t, func(w *world) {
		d := w.startConfined(`trap 'echo -n int.' INT; trap 'echo -n usr1.' USR1; trap 'exit 9' TERM; echo ready; while :; do read -rt 0.02; done`)
		d.expect("ready\n")
		pid := d.command.Process.Pid
		for _, target := range []int{pid, -pid, pid} {
			w.must(unix.Kill(target, unix.SIGINT))
			w.equal("before SIGINT", d.expect("int."), "")
			w.must(unix.Kill(pid, unix.SIGUSR1))
			w.equal("before SIGUSR1", d.expect("usr1."), "")
		}
		w.must(unix.Kill(pid, unix.SIGTERM))
		rest, status := d.finish()
		w.equal("the end", outcome{stdout: rest, status: status}, outcome{status: 9})
		w.equal("under nohup", w.sh(w.src, `nohup denyfs run -- sh -c 'kill -HUP $$; echo alive'`), "alive\n")
	})
}

func TestRunLeavesNoProcess(t *testing.T) {
	each(t, func(w *world) {
		d := w.startConfined("setsid sleep 600 & echo ready; wait")
		d.expect("ready")
		w.must(d.command.Process.Kill())
		d.finish()

		_, status := w.startConfined("setsid sleep 600 & exit 3").finish()
		w.equal("status", status, 3)
	})
}

func TestRunAtATerminal(t *testing.T) {
	// The command has a process group of its own in the first, and shares the job's in the second.
	for name, line := range map[string]string{"alone": "denyfs run bash job\n", "piped": "denyfs run bash job | cat\n"} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.put(w.src+"/job", `
					trap 'echo resized $(stty size)' WINCH
					trap 'echo interrupted > /dev/tty; exit 3' INT
					trap 'echo > tidied; trap - TSTP; kill -TSTP 0' TSTP
					echo ready on $(tty)
					while :; do if read -rt 0.05 part < /dev/tty; then echo "got $line$part"; else line+=$part; fi; done`)
				d := w.startShellAtTerminal()
				d.send(line)
				d.expect("ready on /dev/console")
				d.resize(33, 77)
				d.expect("resized 33 77")
				d.send("\x1a")
				d.expect("Stopped")
				w.read(w.src + "/tidied")
				d.send("fg\n")
				d.expect("denyfs run")
				d.send("hello\n")
				d.expect("got hello")
				d.send("\x03")
				d.expect("interrupted")
				d.expect("outer>")
			})
		})
	}
}

func TestRunAnInteractiveShell(t *testing.T) {
	each(t, func(w *world) {
		d := w.startShellAtTerminal()
		for _, line := range []string{
			"denyfs run env PS1=inner: sh -i; echo status $?",
			`bash -c 'denyfs run env PS1=inner: bash --norc --noediting -i; s=$?; stty -echo && echo status $s'`,
		} {
			d.send(line + "\n")
			d.expect("inner:")
			d.send("sh -c 'echo started; exec sleep 600'\n")
			d.expect("started")
			d.send("\x1a")
			d.expect("Stopped")
			d.send("exit 4\n")
			d.expect("stopped jobs")
			d.send("exit 4\n")
			d.expect("status 4")
		}

		d.send("for i in 1 2; do denyfs run sh -c 'echo started; exec sleep 600'; done\n")
		d.expect("started")
		d.send("\x03")
		w.equal("runs after Ctrl-C", strings.Count(d.expect("outer>"), "started"), 0)
	})
}
