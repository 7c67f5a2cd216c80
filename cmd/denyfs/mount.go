package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/internal/control"
	"github.com/denyfs/denyfs/judge"
)

type mountFlags struct {
	serveFlags
	allowOther, noExec, background bool
}

func newMountCommand() *cobra.Command {
	var flags mountFlags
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
			if flags.background && !isDaemon {
				return startDaemon(cmd.Context(), os.Args[1:], cmd.ErrOrStderr())
			}
			err := flags.mount(cmd.Context(), args[0], args[1], cmd.ErrOrStderr(), isDaemon)
			if errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.allowOther, "allow-other", false, "serve other users too, each with their own rights")
	cmd.Flags().BoolVar(&flags.noExec, "noexec", false, "let no program be run from the mount")
	cmd.Flags().BoolVar(&flags.background, "background", false, "return once mounted, and log to denyfs.log in the state folder")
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

// mount serves src at mnt until it is signalled or unmounted.
func (f *mountFlags) mount(ctx context.Context, src, mnt string, terminal io.Writer, isDaemon bool) error {
	if isDaemon && isOwnOutput(f.audit) {
		return errors.New("--audit: with --background there is no standard output or error to write to; name a file, or stay in the foreground")
	}
	at, err := findPlaces(src, mnt)
	if err != nil {
		return err
	}
	// Until here there is nothing to undo, and a signal must be able to end a look at a hung folder.
	ctx, unmount := untilSignalled(ctx)
	defer unmount()
	s, err := f.open(ctx, at, terminal)
	if err != nil {
		return err
	}
	defer s.close()
	options, err := s.fsOptions(judge.Options{Source: at.source, Mountpoint: at.mountpoint, SoleUser: !f.allowOther})
	if err != nil {
		return err
	}
	options.AllowOther, options.NoExec = f.allowOther, f.noExec
	goOnAlone := func() error { return nil }
	if isDaemon {
		if goOnAlone, err = s.prepareToLeave(); err != nil {
			return err
		}
	}
	server, err := at.mount(options)
	if err != nil {
		return err
	}

	s.serve(server, control.Status{Source: at.source, Mountpoint: at.mountpoint, Device: server.Device()}, unmount)
	if err := goOnAlone(); err != nil {
		defer at.removeMountpoint()
		return errors.Join(err, server.Close())
	}
	announce(s, at)
	select {
	case <-ctx.Done():
	case <-server.Done():
	}
	if err := server.Close(); err != nil {
		s.logger.Error(err)
		return exitError{code: exitFailed}
	}
	s.logger.Infof("Unmounted %s.", at.mountpoint)
	return nil
}

// open reads the rules, and sees that nothing which the daemon needs lies under the mount.
func (f *mountFlags) open(ctx context.Context, at places, terminal io.Writer) (*serving, error) {
	config, err := f.config(at.given)
	if err != nil {
		return nil, err
	}
	if err := at.keepOutside(config.StateDir, config.RuntimeDir, f.audit, f.hook); err != nil {
		return nil, err
	}
	config.Mountpoint = at.mountpoint
	s, err := openServing(ctx, &f.serveFlags, config, terminal)
	if err != nil {
		return nil, err
	}
	var sources []string
	for _, source := range s.rules.Health() {
		sources = append(sources, source.Name)
	}
	// A working directory under the mount would lead into it, and any other would keep its disk busy.
	if err := errors.Join(at.keepOutside(sources...), os.Chdir("/")); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// announce tells the log and systemd that the mount is there.
func announce(s *serving, at places) {
	s.logger.Infof("Showing %s at %s. Refusals also go to %s.", at.source, at.mountpoint, s.auditPath)
	if _, err := systemd.SdNotify(true, systemd.SdNotifyReady); err != nil {
		s.logger.Warnf("systemd was not told that the mount is ready: %v.", err)
	}
}
