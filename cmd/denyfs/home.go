package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/escape"
)

func newHomeCommand() *cobra.Command {
	var (
		config denyfs.Config
		reset  bool
	)
	cmd := &cobra.Command{
		Use:   "home [flags]",
		Short: "Print the path of this project's private home, or empty it",
		Long: `What a command under denyfs run writes in the home stays in the project's private
home, but for download caches, the agent's login and its sessions.`,
		Example: `  ls -A "$(denyfs home)"
  denyfs home --reset`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if reset {
				return denyfs.ResetHome(config)
			}
			path, err := denyfs.PrivateHome(config)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), escape.Text(path))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&config.Project, "workspace", "", "take `DIR` as the project root (default: the git work tree, or the working directory)")
	cmd.Flags().BoolVar(&reset, "reset", false, "remove all that it holds, unless a run is using it")
	return cmd
}
