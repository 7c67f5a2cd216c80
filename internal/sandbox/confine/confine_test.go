package confine

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAdviceNamesTheSetting(t *testing.T) {
	denied := &Error{Message: "refused", Denied: true}
	for settings, want := range map[string]string{
		"user.max_user_namespaces=0":                     "user.max_user_namespaces=15000",
		"kernel.unprivileged_userns_clone=0":             "kernel.unprivileged_userns_clone=1",
		"kernel.apparmor_restrict_unprivileged_userns=1": "apparmor_parser --replace /etc/apparmor.d/denyfs",
		"kernel.apparmor_restrict_unprivileged_userns=0": "container",
	} {
		read := func(setting string) string { return strings.TrimPrefix(settings, setting+"=") }
		if got := advise(denied, read); !strings.Contains(got.Error(), want) || !errors.Is(got, denied) {
			t.Errorf("with %s: %v", settings, got)
		}
		if got := advise(unix.ENOMEM, read); got.Error() != unix.ENOMEM.Error() {
			t.Errorf("advice for an unrelated failure: %v", got)
		}
	}
}

// runFilter interprets the instructions that callFilter uses.
func runFilter(filter []unix.SockFilter, data map[uint32]uint32) uint32 {
	var accumulator uint32
	for i := 0; ; i++ {
		switch step := filter[i]; {
		case step.Code == load(0).Code:
			accumulator = data[step.K]
		case step.Code == answer(0).Code:
			return step.K
		case accumulator == step.K, accumulator > step.K && step.Code == skipIf(unix.BPF_JGE, 0, 0, 0).Code:
			i += int(step.Jt)
		default:
			i += int(step.Jf)
		}
	}
}

func TestCallFilterCoversEveryABI(t *testing.T) {
	const refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	for machine, abis := range machineABIs {
		filter := callFilter(abis)
		for _, a := range abis {
			for _, c := range []struct{ arch, number, request, want uint32 }{
				{a.arch, a.ioctl, unix.TIOCSTI, refuse},
				{a.arch, a.ioctl, unix.TIOCLINUX, refuse},
				{a.arch, a.ioctl, unix.TIOCGWINSZ, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.ioctl + 1, unix.TIOCSTI, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.addKey - 1, 0, unix.SECCOMP_RET_ALLOW},
				{a.arch, a.addKey, 0, refuse},
				{a.arch, a.addKey + 2, 0, refuse},
				{a.arch, a.addKey + 3, 0, unix.SECCOMP_RET_ALLOW},
				{unix.AUDIT_ARCH_SPARC, a.ioctl, unix.TIOCSTI, unix.SECCOMP_RET_KILL_PROCESS},
			} {
				data := map[uint32]uint32{offsetArch: c.arch, offsetNumber: c.number, offsetRequestLow: c.request}
				if got := runFilter(filter, data); got != c.want {
					t.Errorf("%s: %#x gives %#x", machine, c, got)
				}
			}
		}
	}
}
