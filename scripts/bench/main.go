// Command bench times everyday work on the bare disk, on denyfs and on its peers, and prints the ratios.
//
//	go run ./scripts/bench [-rounds 5] [-only grep,walk]
//
// Run it in the checkout. Started by root, it measures as root and then as an ordinary user.
// It needs git, ripgrep, fuse3, bindfs, mergerfs, bubblewrap, npm and python3, and 3 GiB under /var/tmp.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

var (
	rounds  = flag.Int("rounds", 5, "timed rounds of each workload; the median is shown")
	pause   = flag.Duration("pause", 1500*time.Millisecond, "idle time before each round")
	only    = flag.String("only", "", "the workloads to run, with commas between them; links, jobs, history and start are the other reports")
	commits = flag.Int("commits", 200_000, "the size of the history, from 20,001 on")
	against = flag.String("against", "", "the absolute path of a denyfs to compare history with, in place of --no-builtin history")
	prepped = flag.String("in", "", "measure in this prepared folder (used by bench itself)")
)

const ordinaryUser = "4242"

func main() {
	flag.Parse()
	if *prepped != "" {
		report(*prepped)
	} else {
		prepareAndReport()
	}
}

// check ends the program at a failure. It panics, so that deferred calls still unmount and clear up.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func prepareAndReport() {
	folder := must(os.MkdirTemp("/var/tmp", "denyfs-bench-"))
	defer func() { check(os.RemoveAll(folder)) }()
	shell(".", prepare, "BENCH="+folder, "SELF="+must(os.Executable()))
	again := append([]string{filepath.Join(folder, "bench"), "-in", folder}, os.Args[1:]...)
	if os.Geteuid() != 0 {
		attached(exec.Command(again[0], again[1:]...))
		return
	}
	for _, user := range []string{"0", ordinaryUser} {
		measure := exec.Command("bash", append([]string{"-euc", asUser, "bash", folder, user}, again...)...)
		measure.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		attached(measure)
	}
}

// asUser runs a command as the owner of the whole folder, in a private mount namespace
// where any user may open /dev/fuse, as on a desktop, and where mergerfs uses fuse3's helper.
const asUser = `
folder=$1 user=$2; shift 2
mount -t tmpfs -o dev tmpfs "$folder/dev"
mknod -m 666 "$folder/dev/fuse" c 10 229
mount --bind "$folder/dev/fuse" /dev/fuse
{ cat /etc/passwd; echo "bench:x:$user:$user::$folder/home:/bin/sh"; } > "$folder/passwd"
mount --bind "$folder/passwd" /etc/passwd
mount --bind /usr/bin/fusermount3 /usr/bin/mergerfs-fusermount
chown -R "$user:$user" "$folder"
exec setpriv --reuid "$user" --regid "$user" --clear-groups "$@"`

func attached(command *exec.Cmd) {
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	check(command.Run())
}

// shell runs a script in dir, and shows its output only if it fails.
func shell(dir, script string, env ...string) {
	command := exec.Command("bash", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	if output, err := command.CombinedOutput(); err != nil {
		panic(fmt.Errorf("%w in %s: %s\n%s", err, dir, script, output))
	}
}
