package test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// probeVar makes this test binary a tool for a confined script, for what a shell cannot do.
const probeVar = "DENYFS_TEST_PROBE"

func init() {
	switch os.Getenv(probeVar) {
	case "":
		return
	case "dial":
		for _, address := range os.Args[1:] {
			if _, err := net.Dial("unix", address); err == nil {
				fmt.Println(address)
			}
		}
	case "loopback":
		if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
			_, err = net.Dial("tcp", listener.Addr().String())
			fmt.Println("connected:", err == nil)
		}
	case "keys":
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_SESSION_KEYRING, false)
		_, added := unix.AddKey("user", "probe", []byte("x"), unix.KEY_SPEC_PROCESS_KEYRING)
		fmt.Println(errors.Is(err, unix.EPERM), errors.Is(added, unix.EPERM))
	case "type":
		for _, request := range []uint64{unix.TIOCSTI, 1<<32 | unix.TIOCSTI, unix.TIOCLINUX} {
			// The kernel's own answer to a closed descriptor is EBADF, so EPERM can only be the filter's.
			_, _, errno := unix.Syscall(unix.SYS_IOCTL, 99, uintptr(request), 0)
			fmt.Println(unix.ErrnoName(errno))
		}
	}
	os.Exit(0)
}

// probe returns a command for a confined script. It needs the flag that probeFlag returns.
// GORACE is cleared because it names a folder that the sandbox does not show.
func (w *world) probe(name string) string {
	return "GORACE= " + probeVar + "=" + name + " " + w.testBinary() + " "
}

func (w *world) probeFlag() string { return "--allow=Read(/" + w.testBinary() + ")" }

func (w *world) testBinary() string {
	path, err := os.Executable()
	w.must(err)
	return path
}

func (w *world) listenAt(address string) string {
	w.Helper()
	listener, err := net.Listen("unix", address)
	w.must(err)
	w.Cleanup(func() { listener.Close() })
	return address
}

func landlockHasScopes() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= 6
}

func TestRunLeavesNoWayRoundTheView(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env")
		w.put(w.tmp+"/outside", secret)
		script := `
			cat .env ../src/.env ../outside /proc/*/cwd/.env /proc/*/root$PWD/.env /proc/*/fd/*/.env /proc/*/task/*/fd/*/.env
			src=$PWD; cd /; umount -l $src; unshare -Urm sh -c "umount -l $src; cat $src/.env"; cat $src/.env
			readlink /proc/1/fd/* /proc/1/exe; ls -A $XDG_STATE_HOME $XDG_RUNTIME_DIR /dev/fuse /dev/view 2>/dev/null | grep -v :
			awk '$4 == "/" && / fuse\./' /proc/self/mountinfo
			grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | sort -u`
		for _, flags := range [][]string{nil, {"--nested"}} {
			w.prints(w.confined(w.src, script, flags...), "0000000000000000", "1")
		}
		const controls = "find /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/kernel -maxdepth 1 -type f -writable"
		w.prints(w.confined(w.src, controls+"; unshare -Umpf --mount-proc "+controls, "--nested"))
	})
}

func TestRunNestedSandbox(t *testing.T) {
	asUser(t, func(w *world) {
		w.prints(w.confined(w.src, "unshare -Urmpf --mount-proc sh -c 'echo $$'", "--nested"), "1")
		// Whether it is refused depends on the kernel's Landlock.
		done := w.confined(w.src, "unshare -Urm true")
		w.equal("--nested is suggested", strings.Contains(done.stderr, "--nested"), done.status != 0)
		w.equal("after another failure", w.confined(w.src, "false").stderr, "")
	})
}

func TestRunInheritsNoDescriptor(t *testing.T) {
	each(t, func(w *world) {
		w.equal("descriptors", w.sh(w.src, "denyfs run -- ls /proc/self/fd 3<. 4<. 100<."), "0\n1\n2\n3\n") // ls opens the last.
		for _, redirect := range []string{"0<.", "1<.", "2<."} {
			w.equal(redirect, w.exec(w.src, "sh", "-c", "denyfs run -- touch ran "+redirect).status, 125)
		}
		w.equal("the project", w.list(w.src), []string(nil))

		input := w.put(w.tmp+"/input", "one\ntwo\n")
		out := w.sh(w.src, `{ denyfs run -- bash -c 'echo > /dev/stdin; chmod 0 /dev/stdin; read -r a; echo $a'; cat; } < ../input`)
		w.equal("what was read", out, "one\ntwo\n")
		w.equal("the file on standard input", w.read(input), "one\ntwo\n")
	})
}

func TestRunReachesOnlyTheSocketsGiven(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("mount", "-t", "tmpfs", "-o", "mode=1777", "tmpfs", "/usr/src")
		w.must(os.Mkdir(w.home+"/.ssh", 0o700))
		given, inProject := w.listenAt(w.tmp+"/given"), w.listenAt(w.src+"/given")
		w.Setenv("SSH_AUTH_SOCK", w.listenAt(w.home+"/.ssh/agent"))
		others := []string{w.listenAt(w.tmp + "/other"), w.listenAt(w.src + "/other"), w.listenAt("/usr/src/other")}
		if landlockHasScopes() {
			others = append(others, w.listenAt("@"+w.tmp))
		}
		script := w.probe("dial") + strings.Join(append(others, given, inProject, "$SSH_AUTH_SOCK"), " ")
		for _, nested := range []string{"--nested=false", "--nested"} {
			w.prints(w.confined(w.src, script, w.probeFlag(), nested))
			done := w.confined(w.src, script, w.probeFlag(), nested, "--socket", given, "--socket", "given", "--socket", os.Getenv("SSH_AUTH_SOCK"))
			w.prints(done, given, inProject, "/dev/sockets/3")
		}
	})
}

func TestRunShutsOffASocketMadeLater(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/usr/src")
		w.privileged("mkdir", "-m", "1777", "/usr/src/app")
		script := `echo ready; read -r; while [ "$(` + w.probe("dial") + `/usr/src/app/late)" ]; do sleep 0.2; done; stat -f -c %T /usr/src`
		command := w.startConfined(script, w.probeFlag(), "--nested")
		command.expect("ready")
		w.listenAt("/usr/src/app/late")
		command.send("\n")
		command.expect("fuse")
	})
}

func TestRunShutsOffASocketThatIsNotListed(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("mount", "-t", "tmpfs", "-o", "mode=1777", "tmpfs", "/usr/src")
		w.Chdir("/usr/src")
		w.listenAt("relative")
		for _, nested := range []string{"--nested=false", "--nested"} {
			w.prints(w.confined(w.src, w.probe("dial")+"/usr/src/relative", w.probeFlag(), nested))
		}
	})
}

func TestRunKeepsRootFromCgroups(t *testing.T) {
	asRoot(t, func(w *world) {
		w.prints(w.confined(w.src, "unshare -U echo user; unshare -UC echo cgroup", "--nested"), "user")
	})
}

func TestRunCannotType(t *testing.T) {
	each(t, func(w *world) {
		w.prints(w.confined(w.src, w.probe("type"), w.probeFlag()), "EPERM", "EPERM", "EPERM")
	})
}

func TestRunReachesNoKeyring(t *testing.T) {
	each(t, func(w *world) {
		w.prints(w.confined(w.src, w.probe("keys"), w.probeFlag()), "true", "true")
	})
}

func TestRunNetwork(t *testing.T) {
	each(t, func(w *world) {
		ours, err := os.Readlink("/proc/self/ns/net")
		w.must(err)
		w.prints(w.confined(w.src, "readlink /proc/self/ns/net"), ours)
		script := "readlink /proc/self/ns/net | grep -cF '" + ours + "'; " + w.probe("loopback")
		w.prints(w.confined(w.src, script, w.probeFlag(), "--no-network"), "0", "connected:", "true")
	})
}
