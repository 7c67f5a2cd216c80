package main

import (
	"slices"
	"strings"
	"testing"
)

var fstabCases = []struct{ options, flags, unapplied, problem string }{
	{options: "rw,defaults,nofail,x-systemd.automount,X-mount.mkdir=0755,user=me,dev,suid"},
	{options: "allow_other,rules=/a=b,no-builtin=env,,", flags: "--allow-other --rules=/a=b --no-builtin=env"},
	{options: `deny="*.{a,b}",deny=c\,d,deny=e\f`, flags: `--deny=*.{a,b} --deny=c,d --deny=e\f`},
	{options: "rw,ro", flags: "--read-only"},
	{options: "ro,rw"},
	{options: "read_only,rw", flags: "--read-only"},
	{options: `noexec,sync,context="a,b"`, flags: "--noexec", unapplied: "sync context"},
	{options: "noexec,exec"},
	{options: "dney=a", problem: `unknown option "dney"`},
	{options: "deny=*.{a,b}", problem: `unknown option "b}"`},
	{options: "rules,ro", problem: "rules needs a value"},
}

func TestFstabOptionsBecomeFlags(t *testing.T) {
	for _, c := range fstabCases {
		flags, unapplied, err := fstabFlags(splitOptions(c.options), newMountCommand().Flags())
		if (err != nil) != (c.problem != "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: error %v, want %q", c.options, err, c.problem)
		}
		if !slices.Equal(flags, strings.Fields(c.flags)) || !slices.Equal(unapplied, strings.Fields(c.unapplied)) {
			t.Errorf("%s: flags %q, unapplied %q", c.options, flags, unapplied)
		}
	}
}

func TestFstabCallIsToldFromACommand(t *testing.T) {
	for line, want := range map[string]bool{
		"denyfs /src /mnt -o rw":              true,
		"denyfs -o rw /src /mnt":              true,
		"/sbin/mount.fuse.denyfs status /mnt": true,
		"denyfs run -- cc -o out":             false,
		"denyfs help -o":                      false,
		"denyfs mnout /src /mnt":              false,
		"denyfs":                              false,
	} {
		if got := isFstabCall(newRootCommand(), strings.Fields(line)); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

func FuzzOptionsNeverBecomeOperands(f *testing.F) {
	for _, c := range fstabCases {
		f.Add(c.options)
	}
	f.Fuzz(func(t *testing.T, options string) {
		known := newMountCommand().Flags()
		flags, _, err := fstabFlags(splitOptions(options), known)
		if err == nil && known.Parse(append(flags, "src", "mnt")) == nil && known.NArg() != 2 {
			t.Errorf("%q left the operands %q", options, known.Args())
		}
	})
}
