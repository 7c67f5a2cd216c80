package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sandbox is the daemon's hold on init.
type Sandbox struct {
	plan    *Plan
	channel *channel
	pid     int
	// gone is closed once init, and so every process in the sandbox, has ended.
	gone chan struct{}
	job  *job
}

// Start builds the sandbox of a plan. It returns the descriptor of a mounted
// FUSE connection, which the caller must serve with "/" as its source and
// plan.Scope in force before it calls Run.
func Start(plan *Plan) (box *Sandbox, device int, err error) {
	if err := checkStdio(); err != nil {
		return nil, noDevice, err
	}
	box = &Sandbox{plan: plan, gone: make(chan struct{})}
	if err := box.startInit(); err != nil {
		return nil, noDevice, advise(err, readSetting)
	}
	box.job = newJob(box.channel)
	device, err = box.build(setup{
		Mounts: plan.mounts, Dir: plan.dir,
		OwnGroup: box.job.isAlone(), NoNetwork: plan.request.NoNetwork, GuardSockets: !plan.unguarded,
	})
	if err != nil {
		box.Close()
		return nil, noDevice, advise(err, readSetting)
	}
	return box, device, nil
}

func (s *Sandbox) startInit() error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a socket pair: %w", err)
	}
	defer unix.Close(ends[1])
	s.channel = newChannel(ends[0])
	started := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the thread that forked ends, so this one stays.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(s.gone)
		pid, err := syscall.ForkExec("/proc/self/exe", append([]string{initName}, s.plan.request.Args...), &syscall.ProcAttr{
			Env:   s.plan.env,
			Files: []uintptr{0, 1, 2, channelFD: uintptr(ends[1])},
			Sys:   namespaces(s.plan.request.NoNetwork),
		})
		s.pid = pid
		started <- err
		if err == nil {
			// Close collects it, so that its pid is not reused while it may still be signalled.
			_ = unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
		}
	}()
	if err := <-started; err != nil {
		_ = s.channel.socket.Close()
		denied := errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EINVAL)
		return &Error{Status: StatusFailed, Message: "cannot start in a user namespace: " + err.Error(), Denied: denied}
	}
	return nil
}

func namespaces(noNetwork bool) *syscall.SysProcAttr {
	uid, gid := os.Geteuid(), os.Getegid()
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP},
		Pdeathsig:   unix.SIGKILL,
	}
	if noNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
		attr.AmbientCaps = append(attr.AmbientCaps, unix.CAP_NET_ADMIN)
	}
	return attr
}

func (s *Sandbox) build(what setup) (device int, err error) {
	if err := s.channel.send(what); err != nil {
		return noDevice, errInitEnded
	}
	if device, err = s.channel.receiveDevice(); device != noDevice {
		return device, nil
	}
	var last report
	if err != nil || s.channel.receive(&last) != nil {
		return noDevice, errInitEnded
	}
	return noDevice, last.Failure
}

var errInitEnded = errors.New("the sandbox's first process was killed")

// Run starts the command and returns how it ended. Until then it passes signals and
// job control between the caller and the command, and keeps to live's rules.
// If the command never ran, the error is a *Error.
func (s *Sandbox) Run(ctx context.Context, live Live) (Ending, error) {
	_ = s.channel.send(order{}) // If init has ended, its last report says why.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go s.follow(ctx, live)
	reports := make(chan report)
	go s.readReports(reports)
	for {
		select {
		case received := <-s.job.signals:
			s.job.relay(received.(syscall.Signal))
		case next, ok := <-reports:
			switch {
			case !ok:
				return Ending{}, errInitEnded
			case next.Failure != nil:
				return Ending{}, next.Failure
			case next.Stopped == 0:
				return Ending{next.TriedNesting, next.Ended, s.job.terminal != noTerminal}, nil
			}
			s.job.stopWith(next.Stopped)
		}
	}
}

func (s *Sandbox) readReports(reports chan<- report) {
	defer close(reports)
	for {
		var next report
		if s.channel.receive(&next) != nil {
			return
		}
		reports <- next
		if next.Stopped == 0 {
			return
		}
	}
}

// Program names the process that has an id in the sandbox, or returns "".
func (s *Sandbox) Program(pid uint32) string {
	return strings.TrimSuffix(s.about(pid, "comm"), "\n")
}

// Arguments returns the command line of a process, by its id in the sandbox.
func (s *Sandbox) Arguments(pid uint32) []string {
	return strings.Split(s.about(pid, "cmdline"), "\x00")
}

func (s *Sandbox) about(pid uint32, file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root/proc/%d/%s", s.pid, pid, file))
	return string(text)
}

// Close kills what is left in the sandbox, and returns once its mounts are gone.
// The connection must be served until then, for the last writes to arrive.
func (s *Sandbox) Close() {
	signal.Stop(s.job.signals) // So that Ctrl-C works if a process hangs in the kernel.
	_ = unix.Kill(s.pid, unix.SIGKILL)
	<-s.gone
	_, _ = unix.Wait4(s.pid, nil, 0, nil)
	_ = s.channel.socket.Close()
	s.job.close()
}

// Ending is how a command ended.
type Ending struct {
	// TriedNesting says that NestingNotice applies.
	TriedNesting bool

	status     syscall.WaitStatus
	atTerminal bool
}

// Exit returns the status that a shell would give the command. If Ctrl-C ended
// the command, it ends this process in the same way and does not return: a
// script that is waiting gives up only if its child died of the signal.
func (e Ending) Exit() int {
	if !e.status.Signaled() {
		return e.status.ExitStatus()
	}
	if e.status.Signal() == unix.SIGINT && e.atTerminal {
		raise(unix.SIGINT)
	}
	return 128 + int(e.status.Signal())
}
