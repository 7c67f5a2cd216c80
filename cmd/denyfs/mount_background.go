package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// daemonVar marks the process that --background started. Until it has mounted, its
// standard error is copied to the terminal. It then writes one byte to standard output.
const daemonVar = "_DENYFS_DAEMON"

// takeDaemonRole reports whether this is that process, and keeps its children from thinking so.
func takeDaemonRole() bool {
	defer os.Unsetenv(daemonVar)
	return os.Getenv(daemonVar) != ""
}

// startDaemon runs denyfs with args, and returns once that has mounted or failed.
func startDaemon(ctx context.Context, args []string, stderr io.Writer) error {
	// Descriptors of the caller's, such as a lock or a pipe, must not stay open for the life of the mount.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited descriptors: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled(ctx)
	defer stop()
	daemon := exec.Command(self, args...)
	daemon.Env = append(os.Environ(), daemonVar+"=1")
	ready, readyErr := daemon.StdoutPipe()
	messages, messagesErr := daemon.StderrPipe()
	if err := errors.Join(readyErr, messagesErr, daemon.Start()); err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	stopForwarding := context.AfterFunc(ctx, func() { _ = daemon.Process.Signal(syscall.SIGTERM) })
	defer stopForwarding()
	_, _ = io.Copy(stderr, messages)
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return nil
	}
	err = daemon.Wait()
	if daemon.ProcessState.ExitCode() == exitFailed {
		return exitError{code: exitFailed} // It has said why.
	}
	return errors.Join(errors.New("the daemon ended before it had mounted"), err)
}

// isOwnOutput reports whether a path, such as /dev/stderr, leads to one of the pipes that startDaemon waits on.
func isOwnOutput(path string) bool {
	named, err := os.Stat(path)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(output *os.File) bool {
		own, err := output.Stat()
		return err == nil && os.SameFile(named, own)
	})
}

// leaveTerminal is the daemon's side of startDaemon. A crash will be told of in the log.
func leaveTerminal(logFile string) error {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// Not before the mount: an automount that is under way blocks all but its own process group.
	if _, err := unix.Setsid(); err != nil {
		return fmt.Errorf("leaving the terminal: %w", err)
	}
	if _, err := os.Stdout.Write([]byte{'\n'}); err != nil {
		return err
	}
	return errors.Join(unix.Dup3(int(log.Fd()), unix.Stdout, 0), unix.Dup3(int(log.Fd()), unix.Stderr, 0))
}
