package replay

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

const (
	// processName is argv[0] of a replayer that is a process of its own.
	processName = "view-replayer"
	socketFD    = 3
)

// takesOver is set if the executable, started again, would come to init before any code of its own.
// A C program starts Go on another thread, and a plugin is not in the executable at all.
var takesOver = unix.Gettid() == os.Getpid() && !bytes.Contains(debug.Stack(), []byte("\nplugin.Open("))

// Such a process is any program that imports this package, started again. It takes over here,
// before the program's own code runs, and on the main thread, whose id is the process's.
func init() {
	if len(os.Args) == 3 && os.Args[0] == processName {
		// No other program of this user's may trace the thread, and make calls as it.
		if unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) == nil {
			Serve(os.NewFile(socketFD, "daemon"), func() (int, error) { return openMount(os.Args[1], os.Args[2]) })
		}
		os.Exit(0)
	}
}

// openMount opens a mount point, if the device with that number is still what is mounted there.
func openMount(point, device string) (int, error) {
	fd, err := unix.Open(point, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	var root host.Info
	if root.Read(fd, "", unix.AT_STATX_DONT_SYNC) != nil || fmt.Sprintf("%d:%d", unix.Major(root.Dev), unix.Minor(root.Dev)) != device {
		unix.Close(fd)
		return -1, errNotTheView
	}
	return fd, nil
}

// Replayer is the daemon's hold on a thread that runs [Serve].
type Replayer struct {
	socket   *os.File
	orders   *gob.Encoder
	answers  *gob.Decoder
	process  *exec.Cmd // nil if the thread is in somebody else's process
	readOnly bool
}

// Sockets returns the two ends of a line between a daemon and its replayer. A wait on either takes no thread.
func Sockets() (daemon, replayer *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a socket pair: %w", err)
	}
	return os.NewFile(uintptr(ends[0]), "replayer"), os.NewFile(uintptr(ends[1]), "daemon"), nil
}

// Connect returns the replayer at the other end of socket.
func Connect(socket *os.File) *Replayer {
	return &Replayer{socket: socket, orders: gob.NewEncoder(socket), answers: gob.NewDecoder(socket)}
}

// Start starts a process that replays into the mount at point, whose device has a number such as "0:52".
// It ends with ctx, and with this process. Only root can replay into a mount that is read-only.
func Start(ctx context.Context, point, device string, readOnly bool) (*Replayer, error) {
	if !takesOver {
		return nil, errors.New("denyfs is in a plugin or a C library")
	}
	ours, theirs, err := Sockets()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	r := Connect(ours)
	r.process, r.readOnly = exec.CommandContext(ctx, "/proc/self/exe", point, device), readOnly
	r.process.Args[0], r.process.Dir, r.process.ExtraFiles = processName, "/", []*os.File{theirs}
	r.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the terminal's reach
	if err := r.process.Start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return r, nil
}

// Greet comes before any order.
func (r *Replayer) Greet(proof Proof) (threads Threads, err error) {
	err = r.exchange(greeting{proof, r.readOnly}, &threads)
	return threads, err
}

// Do reports whether an order's call succeeded. After an error the replayer can only be closed.
func (r *Replayer) Do(order Order) (succeeded bool, err error) {
	err = r.exchange(order, &succeeded)
	return succeeded, err
}

func (r *Replayer) exchange(message, answer any) error {
	if err := r.orders.Encode(message); err != nil {
		return err
	}
	return r.answers.Decode(answer)
}

// Close ends the replayer. If that frees its id, forget is called in between:
// when it can make no more calls, and before another thread can have the id.
func (r *Replayer) Close(forget func()) {
	_ = r.socket.Close()
	if r.process == nil {
		return
	}
	_ = r.process.Process.Kill()
	_ = host.Uninterrupted(func() error {
		return unix.Waitid(unix.P_PID, r.process.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
	})
	forget()
	_ = r.process.Wait()
}
