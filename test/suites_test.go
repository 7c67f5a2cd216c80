package test

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
)

// posixFailures are the tests of go-fuse's suite that do not pass on the mount, and why.
var posixFailures = map[string]string{
	"FcntlFlockLocksFile": "it expects a process's record lock to conflict with that process's own",
	"Tmpfile":             "O_TMPFILE is not supported, and programs then use a named file",
}

// posixVar names one test of the suite and the folder to run it in.
const posixVar = "DENYFS_POSIXTEST"

// TestSuitePosix runs each test in a process of its own, so that one which is known to fail can be seen to.
func TestSuitePosix(t *testing.T) {
	if name, folder, isChild := strings.Cut(os.Getenv(posixVar), ":"); isChild {
		posixtest.All[name](t, folder)
		return
	}
	each(t, func(w *world) {
		w.mount()
		result := func(name, folder string) (verdict, output string) {
			w.must(os.Mkdir(folder, 0o755))
			child := exec.Command("/proc/self/exe", "-test.v", "-test.run=^TestSuitePosix$")
			child.Env = append(os.Environ(), posixVar+"="+name+":"+folder)
			text, _ := child.CombinedOutput()
			return string(regexp.MustCompile(`(?m)^--- [A-Z]+`).Find(text)), quoted(string(text))
		}
		passed, passedOnDisk := 0, 0
		for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
			if name == "OpenSymlinkRace" { // It points at a system file. TestRaceSwapsForLinks takes its place.
				continue
			}
			verdict, output := result(name, w.mnt+"/"+name)
			onDisk, _ := result(name, w.tmp+"/"+name)
			if onDisk == "--- PASS" {
				passedOnDisk++
			}
			reason, known := posixFailures[name]
			switch passes := verdict == "--- PASS"; {
			case verdict == "--- SKIP" && onDisk == verdict:
				w.Logf("%s: the disk lacks the feature\n%s", name, output)
			case passes == known:
				w.Errorf("%s: %s on the mount and %s on the disk, against the list of failures\n%s", name, verdict, onDisk, output)
			case passes:
				passed++
			default:
				w.Logf("%s: %s on the mount and %s on the disk: %s", name, verdict[4:], onDisk[4:], reason)
			}
		}
		w.Logf("%d of %d pass, and %d on the disk", passed, len(posixtest.All)-1, passedOnDisk)
		w.unmount()
	})
}

// stressors are stress-ng's for filesystems that work only in their own folder, each with the options that keep it small.
var stressors = []string{
	"access", "chdir --chdir-dirs 64", "chmod", "chown", "copy-file --copy-file-bytes 128M", "dentry --dentries 256",
	"dir --dir-dirs 256", "dirdeep --dirdeep-inodes 500", "dirmany", "fallocate --fallocate-bytes 4M", "fcntl", "filename", "flock",
	"fpunch", "fsize", "hdd --hdd-bytes 4M", "lease", "link", "locka", "lockf", "lockofd", "rename", "symlink",
	"sync-file --sync-file-bytes 4M", "touch", "utime", "xattr",
}

func TestSuiteStressNG(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		for _, stressor := range stressors {
			run := func(folder string) outcome {
				name := strings.Fields(stressor)
				return w.exec(folder, slices.Concat([]string{
					"stress-ng", "--verify", "--temp-path", folder, "--timeout", strconv.Itoa(setting("STRESS_SECONDS", 1)),
					"--" + name[0], "1", "--" + name[0] + "-ops", strconv.Itoa(setting("STRESS_OPS", 1)),
				}, name[1:])...)
			}
			if done := run(w.mnt); done.status != 0 || strings.Contains(done.stdout+done.stderr, "skipp") {
				w.Errorf("%s: status %d on the mount, and %d on the disk\n%s%s", stressor, done.status, run(w.home).status, done.stdout, done.stderr)
			}
		}
		w.equal("what is left in the source", w.list(w.src), []string(nil))
		w.unmount()
	})
}

// fioJobs cover each way by which data reaches the source.
var fioJobs = []string{
	"--ioengine=psync --rw=write --bs=1M --fsync=4",
	"--ioengine=psync --rw=randwrite --bsrange=512-128k --bs_unaligned",
	"--ioengine=psync --rw=randrw --bs=4k",
	"--ioengine=mmap --rw=randwrite --bs=4k",
	"--ioengine=libaio --rw=randwrite --bs=16k --iodepth=16 --direct=1",
}

// fio checks each block through the mount, and for the jobs that only write, again in the source.
func TestSuiteFio(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		for _, job := range fioJobs {
			fio := "fio --name=job --thread --numjobs=2 --verify=crc32c --verify_fatal=1 --verify_state_save=0 --size=" + strconv.Itoa(setting("FIO_MIB", 4)) + "M " + job
			w.sh(w.mnt, fio)
			if !strings.Contains(job, "randrw") {
				w.sh(w.src, fio+" --verify_only")
			}
			w.sh(w.mnt, "rm job.*")
		}
		w.unmount()
	})
}
