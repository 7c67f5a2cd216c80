package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
)

func newRunCommand() *cobra.Command {
	var (
		config denyfs.Config
		dryRun bool
	)
	command := denyfs.Command{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, JobControl: true}
	cmd := &cobra.Command{
		Use:   "run [flags] -- CMD [ARG...]",
		Short: "Run a command that can reach only the filtered view",
		Long: `Run CMD in this project, at the same path and as the same user, with no way to what
the rules deny. Besides the project it sees the system folders, and the toolchains,
caches and settings in your home; --dry-run lists them. It needs no root.
A "run" object in your own rule file saves flags: {"run": {"signing": true}}.

The exit status is CMD's own, 125 if denyfs fails, 126 if CMD cannot be run,
and 127 if it is not found.`,
		Example: `  denyfs run -- claude
  denyfs run --no-network --deny 'Read(dumps/**)' -- npm test
  denyfs run --socket "$SSH_AUTH_SOCK" --keep-env GH_TOKEN -- gh pr create`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			config.Messages, command.Args = cmd.ErrOrStderr(), args
			cmd.Flags().Visit(func(flag *pflag.Flag) { config.Unsaved = append(config.Unsaved, savedKey(flag.Name)) })
			status := 0
			switch {
			case dryRun:
				if err = denyfs.DryRun(cmd.Context(), config, command, cmd.OutOrStdout()); err != nil {
					status = confine.StatusFailed
				}
			case len(args) == 0:
				status, err = confine.StatusFailed, usageError(cmd, errors.New("CMD is missing"))
			default:
				status, err = denyfs.Run(cmd.Context(), config, command)
			}
			return exitError{status, err}
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitError{confine.StatusFailed, usageError(cmd, err)}
	})
	addServeFlags(cmd, &config)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&config.Project, "workspace", "", "take `DIR` as the project root (default: the git work tree, or the working directory)")
	flags.StringVar(&command.Agent, "agent", "", "treat CMD as the agent `NAME`, such as claude, where it is a shell or a wrapper")
	flags.StringArrayVar(&command.Sockets, "socket", nil, "let CMD reach the Unix socket at `PATH`, such as ssh-agent's")
	flags.StringArrayVar(&command.UnsetEnv, "unset-env", nil, "keep from CMD the variables whose names match `GLOB`")
	flags.StringArrayVar(&command.KeepEnv, "keep-env", nil, "give CMD the variables whose names match `GLOB`, though they look secret")
	flags.StringArrayVar(&command.Devices, "device", nil, "let CMD open the device at `PATH`, or those in that folder of /dev")
	flags.BoolVar(&command.GPU, "gpu", false, "let CMD open the usual graphics devices")
	flags.BoolVar(&command.Signing, "signing", false, "let git sign through your gpg-agent or ssh-agent, with no private key in the view")
	flags.BoolVar(&command.NoNetwork, "no-network", false, "give CMD a loopback interface of its own, and no other")
	flags.BoolVar(&command.Nested, "nested", false, "let CMD mount in a sandbox of its own, as bubblewrap does")
	flags.BoolVar(&dryRun, "dry-run", false, "print what CMD would see, and run nothing")
	return cmd
}

// savedKey spells a flag's name as a "run" object does.
func savedKey(flag string) string {
	words := strings.Split(flag, "-")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}
