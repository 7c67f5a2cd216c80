package test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// asOther is the start of a command line that runs as a user who is not root.
var asOther = fmt.Sprintf("setpriv --reuid %[1]d --regid %[1]d --clear-groups", ordinaryUser)

func TestOtherUsersGetTheirOwnRights(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("public", "private", ".env")
		w.sh(w.src, "chmod 600 private; mkdir -m 1777 shared; touch shared/roots")
		try := func(script string) bool { return w.exec(w.tmp, "sh", "-c", asOther+` sh -ec "$0"`, script).status == 0 }
		w.mount()
		w.equal("another user can enter without the flag", try("cat mnt/public"), false)
		w.unmount()

		w.mount("--allow-other")
		for script, want := range map[string]bool{
			"cat mnt/public": true,
			"cd mnt/shared; mkdir folder; touch folder/file; ln -s x link; mkfifo pipe": true,
			"cat mnt/private": false, "cat mnt/.env": false, "touch mnt/new": false,
			"chmod 666 mnt/public": false, "rm -f mnt/shared/roots": false,
		} {
			w.equal(script, try(script), want)
		}
		w.equal("owners", w.sh(w.src+"/shared", "stat -c %u:%g folder folder/file link pipe | uniq"), fmt.Sprintf("%[1]d:%[1]d\n", ordinaryUser))
	})
}

func TestMountFromFstab(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("a.key", "a.p12", "ruled", "file")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(ruled)"]}}`)
		w.put(w.tmp+"/fstab", fmt.Sprintf(`%s %s fuse.denyfs ro,allow_other,rules=%s,deny="Read(*.{key,p12})",nofail,_netdev,x-systemd.requires=a.mount 0 0`+"\n", w.src, w.mnt, rules))
		// mount(8) looks for the helper in /sbin, which this namespace alone sees changed.
		w.sh(w.tmp, `mkdir sbin; ln -s "$(command -v denyfs)" sbin/mount.fuse.denyfs; mount --bind sbin /sbin
			mount --fstab fstab --all; mount --fstab fstab --all`)
		w.hidden("a.key", "a.p12", "ruled")
		w.shown("file")
		listed := w.sh(w.tmp, "findmnt -rno SOURCE,FSTYPE,OPTIONS mnt")
		w.contains(listed, w.src+" fuse.denyfs ro,nosuid,nodev", "allow_other", "default_permissions")
		w.equal("mounts", strings.Count(listed, "\n"), 1)
		w.sh(w.tmp, "umount --lazy mnt")
		w.eventually("the daemon ends", func() bool { return len(w.list(w.tmp+"/runtime/denyfs")) == 0 })
	})
}

func TestFstabFormWithoutTheHelper(t *testing.T) {
	each(t, func(w *world) {
		w.files("a.key")
		mistyped := w.denyfs(w.src, w.mnt, "-o", "rw,dney=*.key")
		w.equal("a mistyped option", []any{mistyped.status, isMounted(w.mnt)}, []any{2, false})
		w.equal("mounting", w.denyfs(w.src, w.mnt, "-o", "rw,deny=*.key,dev,suid,noexec"), outcome{})
		w.hidden("a.key")
		w.contains(w.sh(w.tmp, "findmnt -rno OPTIONS mnt"), "rw,nosuid,nodev,noexec")
	})
}

func TestSystemdIsToldOnceTheMountServes(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		socket, err := net.ListenPacket("unixgram", w.tmp+"/notify")
		w.must(err)
		w.Setenv("NOTIFY_SOCKET", w.tmp+"/notify")
		w.daemon = w.start(exec.Command("denyfs", "mount", w.src, w.mnt))
		w.must(socket.SetDeadline(time.Now().Add(patience)))
		message := make([]byte, 64)
		n, _, err := socket.ReadFrom(message)
		w.must(err)
		w.equal("the message", string(message[:n]), "READY=1")
		w.shown("file")
		w.equal("the daemon", w.statusOf(w.mnt).PID, w.daemon.Process.Pid)
		w.unmount()
	})
}

// startContainer starts a shell with no capabilities that has parent as deploy/ gives it
// to an agent: a read-only slave. It returns a way to run a line there and learn if it succeeded.
func (w *world) startContainer(parent string) func(line string) bool {
	container := exec.Command("unshare", "--mount", "--propagation", "slave", "sh", "-ec",
		`mount --rbind "$0" "$0"; mount -o remount,bind,ro "$0"; exec setpriv --bounding-set -all sh`, parent)
	input, err := container.StdinPipe()
	w.must(err)
	output, err := container.StdoutPipe()
	w.must(err)
	w.start(container)
	statuses := bufio.NewReader(output)
	return func(line string) bool {
		_, err := io.WriteString(input, "("+line+") >/dev/null; echo $?\n")
		w.must(err)
		status, err := statuses.ReadString('\n')
		w.must(err)
		return status == "0\n"
	}
}

func TestRestartReachesAContainer(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files(".env", "file")
		parent := w.tmp + "/view"
		w.bind(parent, parent)
		w.privileged("mount", "--make-shared", parent)
		w.mnt = parent + "/workspace"
		w.mount("--allow-other")
		inside := w.startContainer(parent)
		expect := func(when string, up bool) {
			w.equal("reading "+when, inside("cat "+w.mnt+"/file"), up)
			w.equal("writing "+when, inside("echo >> "+w.mnt+"/tally"), up)
			w.equal("reading .env "+when, inside("cat "+w.mnt+"/.env"), false)
			w.equal("moving the mount point "+when, inside("mv "+w.mnt+" "+parent+"/moved"), false)
		}

		expect("at first", true)
		w.killDaemon()
		expect("after a crash", false)
		w.mount("--allow-other")
		expect("after a restart", true)
		w.unmount()
		expect("while stopped", false)
		w.equal("the bare mount point", w.list(w.mnt), []string(nil))
		w.mount("--allow-other")
		expect("after a second restart", true)
		tally, err := os.ReadFile(w.src + "/tally")
		w.must(err)
		w.equal("writes that reached the source", len(tally), 3)
	})
}

func TestViewInBubblewrap(t *testing.T) {
	each(t, func(w *world) {
		w.files(".env", "file")
		w.mount()
		seen := w.sh(w.tmp, `bwrap --unshare-all --ro-bind / / --tmpfs "$PWD" --bind mnt "$PWD/work" --chdir "$PWD" sh -c 'touch work/new; find . -type f | sort'`)
		w.equal("files in the sandbox", seen, "./work/file\n./work/new\n")
	})
}
