package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/replay"
	"github.com/denyfs/denyfs/internal/host"
)

// Launch is what must be known of a sandbox before its first process can start.
type Launch struct {
	// NoNetwork leaves the command a loopback interface of its own and no other.
	NoNetwork bool
	// Env is the caller's environment, of which init gets only what it needs in order to start.
	Env host.Env
	// A stream that is nil is the null device.
	Stdin, Stdout, Stderr *os.File
	// JobControl makes this process stand for the command: it passes its signals on, stops when the
	// command does, and shares the terminal. Only one sandbox in a process may have it.
	// Without it, this process's signal handling and terminal are left alone.
	JobControl bool
}

// Spec is a command, and the root that it gets.
type Spec struct {
	Args, Env []string
	Dir       string
	// Mounts are put in an empty root, in order.
	Mounts []Mount
	// GuardSockets has Landlock refuse the host's pathname sockets, and with them every mount. It needs [CanGuardSockets].
	GuardSockets bool
	// NoCgroups forbids cgroup namespaces, as is always done for root.
	NoCgroups bool
}

// Sandbox is the daemon's hold on init.
type Sandbox struct {
	// Replayer is the socket to init's thread that tells file watchers. It is set by Build, and closes with the sandbox.
	Replayer *os.File

	launch Launch
	// started returns once init has been started, or cannot be. Until then the fields below are not set.
	started func() error
	streams [3]*os.File
	null    *os.File
	channel *channel
	pid     int
	// mounts is init's mount namespace, or -1.
	mounts int
	// gone is closed once init, and so every process in the sandbox, has ended.
	gone    chan struct{}
	job     *job // nil without job control
	closing sync.Once
}

// Start starts init in the background, since that takes as long as working out a [Spec]. The caller must close the sandbox.
func Start(launch Launch) *Sandbox {
	s := &Sandbox{launch: launch, mounts: -1, gone: make(chan struct{})}
	outcome := make(chan error, 1)
	s.started = sync.OnceValue(func() error { return <-outcome })
	go func() {
		// The kernel sends Pdeathsig when the thread that forked ends, so this one stays.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(s.gone)
		err := s.startInit()
		if outcome <- err; err == nil {
			// Close collects it, so that its pid is not reused while it may still be signalled.
			_ = unix.Waitid(unix.P_PID, s.pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
		}
	}()
	return s
}

// initVariables are those that a program may need before its main function.
var initVariables = []string{"HOME", "PATH", "LD_LIBRARY_PATH"}

func (s *Sandbox) startInit() (err error) {
	if s.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
		return err
	}
	s.streams = [3]*os.File{cmp.Or(s.launch.Stdin, s.null), cmp.Or(s.launch.Stdout, s.null), cmp.Or(s.launch.Stderr, s.null)}
	if err := checkStreams(s.streams); err != nil {
		return err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a socket pair: %w", err)
	}
	defer unix.Close(ends[1])
	s.channel = newChannel(ends[0])
	var replayer *os.File
	if s.Replayer, replayer, err = replay.Sockets(); err != nil {
		return err
	}
	defer replayer.Close()
	var env []string
	for _, name := range initVariables {
		if value := s.launch.Env.Get(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	s.pid, err = syscall.ForkExec("/proc/self/exe", []string{initName}, &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{s.streams[0].Fd(), s.streams[1].Fd(), s.streams[2].Fd(), channelFD: uintptr(ends[1]), replayerFD: replayer.Fd()},
		Sys:   namespaces(s.launch.NoNetwork),
	})
	if err != nil {
		denied := errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EINVAL)
		return &Error{Status: StatusFailed, Message: "cannot start in a user namespace: " + err.Error(), Denied: denied}
	}
	s.mounts, _ = unix.Open(fmt.Sprintf("/proc/%d/ns/mnt", s.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0) // Without it, Close takes longer.
	return nil
}

// Build has init build the sandbox. It returns the descriptor of a mounted FUSE connection,
// which the caller must serve with "/" as its source before it calls Run.
func (s *Sandbox) Build(spec Spec) (device int, err error) {
	if err := s.started(); err != nil {
		return noDevice, advise(err, readSetting)
	}
	what := setup{Spec: spec, NoNetwork: s.launch.NoNetwork, JobControl: s.launch.JobControl}
	what.Mounts = slices.Concat(spec.Mounts, console(s.streams))
	if what.JobControl {
		s.job = &job{channel: s.channel, terminal: openTerminal(), signals: catchRelayed()}
		what.OwnGroup = s.job.isAlone(s.streams)
	}
	if err := s.channel.send(what); err != nil {
		return noDevice, errInitEnded
	}
	if device, err = host.Receive(int(s.channel.socket.Fd())); device != noDevice {
		return device, nil
	}
	var last report
	if err == nil {
		err = s.channel.receive(&last)
	}
	if err != nil {
		return noDevice, errInitEnded
	}
	return noDevice, advise(last.Failure, readSetting)
}

func namespaces(noNetwork bool) *syscall.SysProcAttr {
	uid, gid := os.Geteuid(), os.Getegid()
	attr := &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_RESOURCE},
		Pdeathsig:   unix.SIGKILL,
	}
	if noNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
		attr.AmbientCaps = append(attr.AmbientCaps, unix.CAP_NET_ADMIN)
	}
	return attr
}

var errInitEnded = errors.New("the sandbox's first process was killed")

// Run starts the command and returns how it ended. If the command never ran, the error is a *Error.
// If ctx ends first, every process in the sandbox is killed, and the error is the context's cause.
func (s *Sandbox) Run(ctx context.Context) (Ending, error) {
	if ctx.Err() != nil {
		return Ending{}, context.Cause(ctx)
	}
	_ = s.channel.send(order{Start: true}) // If init has ended, its last report says why.
	reports := make(chan report)
	go s.readReports(ctx, reports)
	var signals <-chan os.Signal
	if s.job != nil {
		signals = s.job.signals
	}
	for {
		select {
		case <-ctx.Done():
			_ = unix.Kill(s.pid, unix.SIGKILL)
			return Ending{}, context.Cause(ctx)
		case received := <-signals:
			s.job.relay(received.(syscall.Signal))
		case next := <-reports:
			switch {
			case next.Failure != nil:
				return Ending{}, next.Failure
			case next.Stopped == 0:
				atTerminal := s.job != nil && s.job.terminal != noTerminal
				return Ending{TriedNesting: next.TriedNesting, Status: next.Ended, atTerminal: atTerminal}, nil
			case s.job != nil:
				s.job.stopWith(next.Stopped)
			}
		}
	}
}

// readReports passes on init's reports up to the last, which is a failure if init gave none.
func (s *Sandbox) readReports(ctx context.Context, reports chan<- report) {
	for {
		var next report
		if err := s.channel.receive(&next); err != nil {
			next = report{Failure: failure(errInitEnded)}
		}
		select {
		case reports <- next:
		case <-ctx.Done():
			return
		}
		if next.Stopped == 0 {
			return
		}
	}
}

// Filter has init cover a native folder with its filtered view. If init cannot, it ends the command.
// It may be called at any time, from any goroutine.
func (s *Sandbox) Filter(folder string) error { return s.channel.send(order{Filter: folder}) }

// Processes knows the sandbox's processes, by the ids that they have inside.
func (s *Sandbox) Processes() host.Processes {
	return host.Processes(fmt.Sprintf("/proc/%d/root/proc", s.pid))
}

// Close kills what is left in the sandbox, and returns once that has gone.
// The connection must be served until then, for the last writes to arrive.
func (s *Sandbox) Close() { s.closing.Do(s.close) }

func (s *Sandbox) close() {
	if s.job != nil {
		signal.Stop(s.job.signals) // So that Ctrl-C works if a process hangs in the kernel.
		defer s.job.close()
	}
	if s.started() == nil {
		_ = unix.Kill(s.pid, unix.SIGKILL)
		<-s.gone
		_, _ = unix.Wait4(s.pid, nil, 0, nil)
	}
	if s.mounts >= 0 {
		host.Abandon(s.mounts) // The kernel takes its time to forget each file of a view.
		unix.Close(s.mounts)
	}
	if s.channel != nil {
		_ = s.channel.socket.Close()
	}
	_, _ = s.Replayer.Close(), s.null.Close()
}

// Ending is how a command ended.
type Ending struct {
	// TriedNesting says that NestingNotice applies.
	TriedNesting bool
	Status       syscall.WaitStatus

	atTerminal bool
}

// Exit returns the status that a shell would give the command. Under job control, if Ctrl-C ended
// the command, it ends this process in the same way and does not return: a
// script that is waiting gives up only if its child died of the signal.
func (e Ending) Exit() int {
	if !e.Status.Signaled() {
		return e.Status.ExitStatus()
	}
	if e.Status.Signal() == unix.SIGINT && e.atTerminal {
		raise(unix.SIGINT)
	}
	return 128 + int(e.Status.Signal())
}
