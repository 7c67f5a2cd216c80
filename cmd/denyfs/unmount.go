package main

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/fs/mounting"
	"github.com/denyfs/denyfs/internal/views"
)

func newUnmountCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "unmount MNT",
		Aliases:           []string{"umount"},
		Short:             "Unmount a view, live or dead, busy or not",
		Args:              operands("MNT"),
		ValidArgsFunction: completeMountpoints,
		RunE:              func(_ *cobra.Command, args []string) error { return unmount(args[0]) },
	}
}

func unmount(mnt string) error {
	at, err := views.Locate(mnt)
	if err != nil {
		return err
	}
	if at.View != nil && !at.IsMountpoint() {
		return fmt.Errorf("%s is not a mount point: it lies in the mount on %s", mnt, at.View.Mountpoint)
	}
	// A daemon that unmounts for itself also ends, though programs still have files open in the view.
	if at.View != nil {
		mounts, _ := views.Daemons(os.Environ())
		if daemon, err := views.DaemonOf(at.View, mounts); err == nil && daemon.Mountpoint == at.Path {
			daemon.Stop()
			if left, err := views.Locate(at.Path); err != nil || left.View == nil {
				return err
			}
		}
	}
	return mounting.Unmount(at.Path)
}

func completeMountpoints(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	mounted, _ := views.Mounted()
	return slices.Collect(maps.Keys(mounted)), cobra.ShellCompDirectiveNoFileComp
}
