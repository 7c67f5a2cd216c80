package confine

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// relayed are the signals that are meant for the command when the daemon gets them.
var relayed = []syscall.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
	unix.SIGABRT, unix.SIGVTALRM, unix.SIGPWR, unix.SIGIO, unix.SIGSYS, unix.SIGTRAP,
	unix.SIGWINCH, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT,
}

// catchRelayed leaves an ignored signal ignored, so that nohup reaches the command.
func catchRelayed() chan os.Signal {
	signals := make(chan os.Signal, 4*len(relayed))
	for _, sig := range relayed {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// job makes the daemon stand for the command in the eyes of the caller's shell.
// The daemon stops only after the command has: a command that tidies up on
// Ctrl-Z needs its files to be served meanwhile.
type job struct {
	channel  *channel
	terminal terminal
	signals  chan os.Signal
}

// isAlone reports whether the daemon is a whole foreground job, and not part of
// a script or a pipeline, whose other members need the terminal too. Then the
// command can have a process group that is visible from inside, as shells expect.
func (j *job) isAlone(streams [3]*os.File) bool {
	for _, stream := range streams {
		if !term.IsTerminal(int(stream.Fd())) {
			return false
		}
	}
	return unix.Getpgrp() == os.Getpid() && j.inForeground()
}

func (j *job) inForeground() bool { return j.terminal.foreground() == unix.Getpgrp() }

func (j *job) relay(sig syscall.Signal) {
	if sig == unix.SIGCONT {
		j.resume()
		return
	}
	_ = j.channel.send(order{Relay: sig}) // If init has ended, Run hears of it.
}

func (j *job) resume() {
	_ = j.channel.send(order{Resume: true, Foreground: j.inForeground()})
}

// stopWith follows a command that sig has stopped, and returns when both go on.
func (j *job) stopWith(sig syscall.Signal) {
	if sig == unix.SIGSTOP && j.terminal == noTerminal {
		return // No shell is watching, and whoever stopped the command may continue it alone.
	}
	onlyWantsTerminal := (sig == unix.SIGTTIN || sig == unix.SIGTTOU) && j.inForeground()
	if !onlyWantsTerminal {
		raise(sig)
	}
	j.resume()
}

// close takes the terminal back from a process group that died with the sandbox.
func (j *job) close() {
	// The summary may be written from the background, or to a closed pipe.
	signal.Ignore(unix.SIGTTOU, unix.SIGPIPE)
	if j.terminal == noTerminal {
		return
	}
	if group := j.terminal.foreground(); group > 0 && errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		j.terminal.give(unix.Getpgrp())
	}
	unix.Close(int(j.terminal))
}

// raise takes sig's default action, which os/signal cannot restore once it has caught a stop signal.
func raise(sig syscall.Signal) {
	// Room for the kernel's struct sigaction on any machine. All zeros is SIG_DFL.
	var standard, caught [8]uint64
	const sigsetSize = 8
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&standard)), uintptr(unsafe.Pointer(&caught)), sigsetSize, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&caught)), 0, sigsetSize, 0, 0)
}

// terminal is a descriptor of the controlling terminal.
type terminal int

const noTerminal terminal = -1

func openTerminal() terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return noTerminal
	}
	return terminal(fd)
}

// foreground returns the terminal's foreground process group, or -1 if there is no terminal.
func (t terminal) foreground() int {
	group, err := unix.IoctlGetUint32(int(t), unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return int(group)
}

// give makes a process group the foreground one. It fails only if the group or the terminal is gone.
func (t terminal) give(group int) {
	// From the background, the kernel would answer a caught SIGTTOU by restarting the call for ever.
	var ttou, before unix.Sigset_t
	ttou.Val[0] = 1 << (unix.SIGTTOU - 1)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &ttou, &before)
	_ = unix.IoctlSetPointerInt(int(t), unix.TIOCSPGRP, group)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
