package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs/fs/mounting"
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
	at, err := locateInViews(mnt)
	if err != nil {
		return err
	}
	if at.view != nil && !at.isMountpoint() {
		return fmt.Errorf("%s is not a mount point: it lies in the mount on %s", mnt, at.view.Mountpoint)
	}
	// A daemon that unmounts for itself also ends, though programs still have files open in the view.
	if at.view != nil {
		mounts, _ := liveMounts()
		if daemon, err := daemonOf(at.view, mounts); err == nil && daemon.Mountpoint == at.path {
			daemon.Stop()
			if left, err := locateInViews(at.path); err != nil || left.view == nil {
				return err
			}
		}
	}
	return mounting.Unmount(at.path)
}

func completeMountpoints(*cobra.Command, []string, string) (points []string, _ cobra.ShellCompDirective) {
	views, _ := mountedViews()
	for point := range views {
		points = append(points, point)
	}
	return points, cobra.ShellCompDirectiveNoFileComp
}
