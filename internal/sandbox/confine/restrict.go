package confine

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confineThread takes from the calling thread, and from all that it starts,
// every power that the command must not have.
func confineThread(what setup) error {
	steps := []struct {
		name string
		do   func() error
	}{
		{"forbid new privileges", func() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }},
		{"drop capabilities", dropCapabilities},
		{"leave the caller's keyring", leaveKeyring},
		{"apply Landlock", func() error { return restrictSockets(what) }},
		{"guard the terminal and the keyrings with seccomp", forbidCalls},
	}
	for _, step := range steps {
		if err := step.do(); err != nil {
			return fmt.Errorf("cannot %s: %w", step.name, err)
		}
	}
	return nil
}

// dropCapabilities empties the bounding set too, or uid 0 would get them all back at exec.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // That was the kernel's last.
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// leaveKeyring gives up the session keyring, whose keys the kernel would use on the command's behalf.
func leaveKeyring() error {
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return nil // The call is absent or filtered, for the command too.
	}
	return err
}

// The versions of Landlock that brought what the sandbox uses.
const (
	landlockScopes      = 6 // Linux 6.12
	landlockPathSockets = 9
)

// CanScope reports whether the kernel can keep a command from the host's abstract sockets and from signalling its processes.
func CanScope() bool { return landlockVersion() >= landlockScopes }

// CanGuardSockets reports whether the kernel can keep a command from the host's pathname sockets.
func CanGuardSockets() bool { return landlockVersion() >= landlockPathSockets }

// landlockVersion is 0 where the kernel has no Landlock, or has it switched off.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// restrictSockets shuts off the host's sockets, and signals to the host's part
// of the process group, as far as the kernel's Landlock can. It makes the system
// calls itself, since they must bind this one thread and not all of init's.
func restrictSockets(what setup) error {
	if !CanScope() {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL}
	allowed := map[string]uint64{}
	if what.GuardSockets {
		// A ruleset that handles any right to files also forbids moves between folders, unless it allows them.
		attr.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
		allowed["/"] = unix.LANDLOCK_ACCESS_FS_REFER
		for _, m := range what.Mounts {
			if m.Kind == MountSocket {
				allowed[m.Path] = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
			}
		}
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	for path, access := range allowed {
		if err := allowBeneath(ruleset, path, access); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allowBeneath(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
