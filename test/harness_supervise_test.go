package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// requestsFD is where a case's process asks its supervisor to run a command as root.
const requestsFD = 3

// orphaned is the signal that a case's process gets if its supervisor dies, as at Ctrl-C or go test's time limit.
const orphaned = syscall.SIGUSR2

// clearUpIfOrphaned has a case's process then do the supervisor's clearing up.
func clearUpIfOrphaned(folder string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, orphaned)
	go func() {
		<-signals
		detachAllBelow(folder)
		_ = unix.Kill(-os.Getpid(), unix.SIGKILL)
	}()
}

// supervise runs a case's process as uid, and clears up after it however it ends.
// Under root, the process gets a mount namespace of its own.
func supervise(process *exec.Cmd, folder string, uid int) error {
	done := make(chan error)
	go func() {
		// The namespace is this thread's alone, and the thread ends with the goroutine.
		runtime.LockOSThread()
		done <- superviseOnThread(process, folder, uid)
	}()
	return <-done
}

func superviseOnThread(process *exec.Cmd, folder string, uid int) error {
	defer detachAllBelow(folder)
	if os.Geteuid() == 0 {
		if err := isolate(folder, uid); err != nil {
			return fmt.Errorf("making the case's mount namespace: %w", err)
		}
		process.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "requests"), os.NewFile(uintptr(ends[1]), "requests")
	defer ours.Close()
	process.ExtraFiles = []*os.File{theirs}
	if err := errors.Join(process.Start(), theirs.Close()); err != nil {
		return err
	}
	// The process's own limit comes first, and prints where it was stuck.
	if err := ours.SetDeadline(time.Now().Add(caseLimit + 10*time.Second)); err == nil {
		serveRequests(ours)
	}
	_ = unix.Kill(-process.Process.Pid, unix.SIGKILL)
	detachAllBelow(folder)
	if err := process.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// isolate gives this thread a mount namespace in which any user may open
// /dev/fuse, as on a desktop, and in which uid's account has its home in folder.
func isolate(folder string, uid int) error {
	var fuse unix.Stat_t
	if err := unix.Stat("/dev/fuse", &fuse); err != nil {
		return fmt.Errorf("/dev/fuse: %w", err)
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	unix.Umask(0o022)
	accounts, err := accountsWith(uid, folder+"/home")
	if err != nil {
		return err
	}
	return errors.Join(
		os.Chmod(folder, 0o755),
		os.Chown(folder, uid, uid),
		os.WriteFile(folder+"/passwd", accounts, 0o644),
		os.Chown(folder+"/passwd", uid, uid),
		unix.Mount(folder+"/passwd", "/etc/passwd", "", unix.MS_BIND, ""),
		os.Mkdir(folder+"/dev", 0o755),
		unix.Mount("tmpfs", folder+"/dev", "tmpfs", 0, ""),
		unix.Mknod(folder+"/dev/fuse", unix.S_IFCHR, int(fuse.Rdev)),
		os.Chmod(folder+"/dev/fuse", 0o666),
		unix.Mount(folder+"/dev/fuse", "/dev/fuse", "", unix.MS_BIND, ""),
	)
}

// accountsWith returns /etc/passwd with a first line that gives uid that home.
func accountsWith(uid int, home string) ([]byte, error) {
	accounts, err := os.ReadFile("/etc/passwd")
	name := "root"
	if uid != 0 {
		name = "ordinary"
	}
	lines := slices.DeleteFunc(strings.SplitAfter(string(accounts), "\n"), func(line string) bool {
		return strings.Contains(line, fmt.Sprintf(":x:%d:", uid))
	})
	return fmt.Appendf(nil, "%s:x:%d:%d::%s:/bin/sh\n%s", name, uid, uid, home, strings.Join(lines, "")), err
}

// serveRequests runs the commands that a case asks for, until its process ends.
// The answer to each is why it failed, or "".
func serveRequests(conn *os.File) {
	requests, answers := json.NewDecoder(conn), json.NewEncoder(conn)
	for {
		var argv []string
		if requests.Decode(&argv) != nil {
			return
		}
		failure := ""
		if output, err := exec.Command("timeout", append([]string{"30"}, argv...)...).CombinedOutput(); err != nil {
			failure = fmt.Sprintf("%v: %s", err, output)
		}
		if answers.Encode(failure) != nil {
			return
		}
	}
}

// detachAllBelow removes the mounts in folder, which also ends their daemons.
func detachAllBelow(folder string) {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(folder))
	for _, mount := range slices.Backward(mounts) {
		if unix.Unmount(mount.Mountpoint, unix.MNT_FORCE|unix.MNT_DETACH) != nil {
			_ = exec.Command("fusermount3", "-uz", mount.Mountpoint).Run()
		}
	}
}
