//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

func init() { releaseCommands = append(releaseCommands, newManpagesCommand()) }

func newManpagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manpages FOLDER",
		Short:  "Write a man page for each command",
		Hidden: true,
		Args:   operands("FOLDER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "denyfs " + root.Version, Manual: "denyfs manual"}, args[0])
		},
	}
}
