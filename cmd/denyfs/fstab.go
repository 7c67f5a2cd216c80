package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/denyfs/denyfs/internal/console"
)

// helperName is the link to denyfs that mount(8) runs for the type fuse.denyfs.
const helperName = "mount.fuse.denyfs"

// foreignOptions are mount(8)'s own, and those that mount.fuse adds. None of them
// changes the mount, which is always nosuid,nodev and keeps no access times of its own.
var foreignOptions = strings.Fields(`
	defaults auto noauto user nouser users owner group nofail _netdev comment silent loud
	dev nodev suid nosuid async mand nomand iversion noiversion
	atime noatime diratime nodiratime relatime norelatime strictatime nostrictatime lazytime nolazytime
	default_permissions nonempty`)

// unappliedOptions are mount(8)'s too, but promise something, so leaving them out takes a warning.
var unappliedOptions = strings.Fields(`nosymfollow sync dirsync context fscontext defcontext rootcontext`)

// isFstabCall reports whether argv is mount(8)'s way to start a filesystem: SRC MNT -o OPTS.
func isFstabCall(root *cobra.Command, argv []string) bool {
	if filepath.Base(argv[0]) == helperName {
		return true
	}
	root.InitDefaultHelpCmd()
	_, _, notACommand := root.Find(argv[1:])
	return notACommand != nil && slices.ContainsFunc(argv[1:], func(arg string) bool { return strings.HasPrefix(arg, "-o") })
}

func newFstabCommand() *cobra.Command {
	var options []string
	var fake bool
	cmd := &cobra.Command{
		Use:                   "denyfs SRC MNT -o OPTIONS",
		Short:                 "Mount in the background, with the flags of denyfs mount as options",
		Args:                  operands("SRC", "MNT"),
		DisableFlagsInUseLine: true,
		SilenceErrors:         true,
		SilenceUsage:          true,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags, unapplied, err := fstabFlags(splitOptions(strings.Join(options, ",")), newMountCommand().Flags())
			if err != nil || fake {
				return err
			}
			for _, option := range unapplied {
				console.Warn(cmd.ErrOrStderr(), "the option "+option+" has no effect on this mount")
			}
			return startDaemon(cmd.Context(), slices.Concat([]string{"mount"}, flags, []string{"--"}, args), cmd.ErrOrStderr())
		},
	}
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.SetFlagErrorFunc(usageError)
	flags := cmd.Flags()
	flags.StringArrayVarP(&options, "options", "o", nil, "comma-separated `OPTIONS`, such as allow_other,rules=FILE")
	flags.BoolVarP(&fake, "fake", "f", false, "check the options and mount nothing")
	const ignored = "ignored; mount(8) passes it on"
	flags.BoolP("sloppy", "s", false, ignored)
	flags.BoolP("no-mtab", "n", false, ignored)
	flags.BoolP("verbose", "v", false, ignored)
	flags.StringP("types", "t", "", ignored)
	return cmd
}

// fstabFlags turns options into flags of denyfs mount. An unknown one is an
// error even under mount -s, since a mistyped deny would guard nothing.
func fstabFlags(options []string, known *pflag.FlagSet) (flags, unapplied []string, err error) {
	readOnly := false
	for _, option := range options {
		name, value, hasValue := strings.Cut(option, "=")
		flag := known.Lookup(strings.ReplaceAll(name, "_", "-"))
		switch {
		case option == "ro" || option == "rw":
			readOnly = option == "ro"
		case option == "exec":
			flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "--noexec" })
		case slices.Contains(foreignOptions, name) || strings.HasPrefix(strings.ToLower(name), "x-"):
		case slices.Contains(unappliedOptions, name):
			unapplied = append(unapplied, name)
		case flag == nil:
			return nil, nil, fmt.Errorf("unknown option %q: the options are the flags in denyfs mount --help, as in allow_other,rules=FILE", name)
		case hasValue:
			flags = append(flags, "--"+flag.Name+"="+value)
		case flag.NoOptDefVal == "":
			return nil, nil, fmt.Errorf("the option %s needs a value: %s=VALUE", name, name)
		default:
			flags = append(flags, "--"+flag.Name)
		}
	}
	if readOnly {
		flags = append(flags, "--read-only")
	}
	return flags, unapplied, nil
}

// optionPattern matches one option. As in libmount and libfuse, a comma in
// double quotes or after a backslash is part of the value.
var optionPattern = regexp.MustCompile(`(?s)(?:"[^"]*"|\\,|[^,])+`)

func splitOptions(list string) []string {
	options := optionPattern.FindAllString(list, -1)
	unquote := strings.NewReplacer(`"`, "", `\,`, ",")
	for i := range options {
		options[i] = unquote.Replace(options[i])
	}
	return options
}
