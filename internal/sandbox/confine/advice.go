package confine

import (
	"fmt"
	"os"
	"strings"

	"github.com/denyfs/denyfs/internal/escape"
)

const (
	fuseAdvice = "run needs /dev/fuse with mode 0666: install fuse3 and run `sudo modprobe fuse`, or give a container `--device /dev/fuse`"
	procAdvice = "the kernel refuses while parts of /proc are covered, as in a container: give Docker `--security-opt systempaths=unconfined`, or use `denyfs mount` outside it"
	// otherAdvice is for a refusal that no setting explains.
	otherAdvice = "run needs user namespaces. A container's seccomp or AppArmor profile, a chroot or an outer sandbox may forbid them: allow them there, or use `denyfs mount`"
)

// advise adds what to enable, if err is the kernel's refusal to confine. read gives a setting of the kernel's.
func advise(err error, read func(setting string) string) error {
	if !failure(err).Denied {
		return err
	}
	for _, r := range []struct{ setting, value, advice string }{
		{"user.max_user_namespaces", "0", sysctlAdvice("user.max_user_namespaces=15000")},
		{"kernel.unprivileged_userns_clone", "0", sysctlAdvice("kernel.unprivileged_userns_clone=1")},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", appArmorAdvice()},
	} {
		if read(r.setting) == r.value {
			return fmt.Errorf("%w\n%s is %s. %s", err, r.setting, r.value, r.advice)
		}
	}
	return fmt.Errorf("%w\n%s", err, otherAdvice)
}

func readSetting(setting string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting, ".", "/")) // One that is absent restricts nothing.
	return strings.TrimSpace(string(value))
}

func sysctlAdvice(assignment string) string {
	return "To allow user namespaces:\n" +
		"  echo " + assignment + " | sudo tee /etc/sysctl.d/60-denyfs.conf && sudo sysctl --system"
}

// appArmorAdvice gives the profile in packaging/apparmor, for wherever this program is installed.
func appArmorAdvice() string {
	program, err := os.Executable()
	if err != nil {
		program = "/usr/bin/denyfs"
	}
	profile := fmt.Sprintf("abi <abi/4.0>, profile denyfs %q flags=(unconfined) { userns, }", program)
	return "To let denyfs, and no other program, make user namespaces:\n" +
		"  echo " + escape.Shell(profile) + " | sudo tee /etc/apparmor.d/denyfs\n" +
		"  sudo apparmor_parser --replace /etc/apparmor.d/denyfs"
}
