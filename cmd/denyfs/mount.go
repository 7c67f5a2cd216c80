package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/console"
)

func newMountCommand() *cobra.Command {
	var config denyfs.Config
	var background bool
	cmd := &cobra.Command{
		Use:   "mount [flags] SRC MNT",
		Short: "Show the folder SRC at MNT, minus what the rules deny",
		Long: `Show the folder SRC at MNT, minus what the rules deny, and log each refusal.
SIGINT, SIGTERM or SIGHUP unmounts. MNT is created if it is missing.

A mount is a filter: a program that can reach SRC can go round it. To confine
a program, use denyfs run, or give a container only MNT.`,
		Example: `  denyfs mount ~/shop ~/view --deny 'Read(secrets/**)' --deny 'Edit(migrations/**)'`,
		Args:    operands("SRC", "MNT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			isDaemon := takeDaemonRole()
			if background && !isDaemon {
				return startDaemon(cmd.Context(), os.Args[1:], cmd.ErrOrStderr())
			}
			config.Project, config.Mountpoint = args[0], args[1]
			return mount(cmd.Context(), config, cmd.ErrOrStderr(), isDaemon)
		},
	}
	addServeFlags(cmd, &config)
	cmd.Flags().BoolVar(&config.AllowOther, "allow-other", false, "serve other users too, each with their own rights")
	cmd.Flags().BoolVar(&config.NoExec, "noexec", false, "let no program be run from the mount")
	cmd.Flags().BoolVar(&background, "background", false, "return once mounted, and log to denyfs.log in the state folder")
	return cmd
}

// untilSignalled returns a context that ends when the process is asked to.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	// Otherwise a log that nobody reads any more would kill the process, and leave a dead mount.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

// mount serves a view until it is signalled or unmounted.
func mount(ctx context.Context, config denyfs.Config, stderr io.Writer, isDaemon bool) error {
	switch {
	case !isDaemon:
		config.Log = stderr
	case isOwnOutput(config.Audit):
		return errors.New("--audit: with --background there is no standard output or error to write to; name a file, or stay in the foreground")
	default:
		config.Messages = stderr
	}
	// A working directory would keep its disk busy. One that is gone stays, for relative paths to fail by.
	if dir, err := os.Getwd(); err == nil {
		config.Dir = dir
		if err := os.Chdir("/"); err != nil {
			return err
		}
	}
	// The hook must not be able to speak for the service.
	config.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "NOTIFY_SOCKET=") })
	ctx, stop := untilSignalled(ctx)
	defer stop()
	view, err := denyfs.Mount(ctx, config)
	if err != nil {
		if errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)) {
			return nil
		}
		return err
	}
	if isDaemon {
		if err := leaveTerminal(view.LogFile); err != nil {
			return errors.Join(err, view.Close())
		}
	}
	if _, err := systemd.SdNotify(true, systemd.SdNotifyReady); err != nil {
		console.Warn(stderr, "systemd was not told that the mount is ready: "+err.Error())
	}
	if err := view.Wait(); err != nil {
		return exitError{code: exitFailed} // The log has said why.
	}
	return nil
}
