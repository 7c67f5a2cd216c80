package confine

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// initName is init's argv[0]. It leaves out "denyfs", so that `pkill -f denyfs`
	// signals the daemon alone and is relayed.
	initName = "sandbox-init"
	// channelFD is init's descriptor of the channel.
	channelFD = 3
	// replayerFD is its end of the line on which the daemon has the host's changes replayed.
	replayerFD = 4
	// cgroupNamespaces is a limit of the writer's user namespace and those below it, not of the host.
	cgroupNamespaces = "/proc/sys/user/max_cgroup_namespaces"
)

// Init is any program that imports this package, started again. It takes over here, before the program's
// own code runs, and while the goroutine is still locked to the main thread.
func init() {
	if os.Getpid() != 1 || os.Args[0] != initName {
		return
	}
	daemon := newChannel(channelFD)
	last, err := runInit(daemon)
	if err != nil {
		last.Failure = failure(err)
	}
	if err := daemon.send(last); err != nil {
		os.Exit(StatusFailed)
	}
	os.Exit(0)
}

// runInit builds the sandbox, runs the command, and returns how that ended.
func runInit(daemon *channel) (report, error) {
	var what setup
	if err := daemon.receive(&what); err != nil {
		return report{}, err
	}
	root, input, err := prepare(what)
	if err != nil {
		_ = daemon.sendDevice(noDevice)
		return report{}, err
	}
	if err := daemon.sendDevice(root.device); err != nil {
		return report{}, err
	}
	// While init held the device, the daemon's death would not abort the connection.
	unix.Close(root.device)
	if err := standByToReplay(); err != nil {
		return report{}, err
	}
	if err := root.enter(); err != nil {
		return report{}, err
	}
	if err := unix.Chdir(what.Dir); err != nil {
		return report{}, fmt.Errorf("the working directory %s is not in the view: %w", what.Dir, err)
	}
	if err := awaitStart(daemon, root); err != nil {
		return report{}, err
	}
	command, err := startCommand(what, input.files())
	if err != nil {
		return report{}, err
	}
	defer input.restoreOffsets()
	return command.supervise(daemon, root)
}

// awaitStart covers the folders that need it before there is a command.
func awaitStart(daemon *channel, r *root) error {
	for {
		var next order
		if err := daemon.receive(&next); err != nil || next.Start {
			return err
		}
		if err := r.filter(next.Filter); err != nil {
			return err
		}
	}
}

// prepare takes from the host all that the sandbox needs of it, and mounts the connection.
func prepare(what setup) (*root, stdio, error) {
	// Init keeps its capabilities, to cover folders later. This keeps the command out of /proc/1.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, nil, fmt.Errorf("cannot shield the first process: %w", err)
	}
	if err := unix.CloseRange(channelFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, nil, fmt.Errorf("cannot close inherited descriptors, which needs Linux 5.11: %w", err)
	}
	// A mount that the host made later would arrive writable, and unfiltered.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, nil, &Error{Status: StatusFailed, Message: "cannot mount in a user namespace: " + err.Error(), Denied: true}
	}
	// In a cgroup namespace of its own, the command could mount the host's cgroups, which obey uid 0, or a user who was given them.
	if os.Geteuid() == 0 || what.NoCgroups {
		if err := os.WriteFile(cgroupNamespaces, []byte("0"), 0); err != nil {
			return nil, nil, fmt.Errorf("cannot keep the command from the host's cgroups: %w; run as an ordinary user, with --nested", err)
		}
	}
	if what.NoNetwork {
		if err := raiseLoopback(); err != nil {
			return nil, nil, fmt.Errorf("cannot bring up the loopback interface: %w", err)
		}
	}
	input, err := guardStdio()
	if err != nil {
		return nil, nil, err
	}
	root, err := stageRoot(what.Mounts)
	return root, input, err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
