package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// limitDescriptors sets the daemon's soft limit.
func (w *world) limitDescriptors(n int) {
	w.Helper()
	var limit unix.Rlimit
	w.must(unix.Prlimit(w.daemon.Process.Pid, unix.RLIMIT_NOFILE, nil, &limit))
	limit.Cur = uint64(n)
	w.must(unix.Prlimit(w.daemon.Process.Pid, unix.RLIMIT_NOFILE, &limit, nil))
}

// openAll opens a name in the view until it cannot, and keeps the files open until the case ends.
func (w *world) openAll(name string) (held []*os.File) {
	w.Helper()
	for {
		file, err := os.Open(w.mnt + "/" + name)
		if err != nil {
			w.fails("the open past the limit", err, unix.EMFILE)
			return held
		}
		w.Cleanup(func() { file.Close() })
		held = append(held, file)
	}
}

func TestFaultProgramHoldsAllDescriptors(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", "later")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {}}`)
		w.mount("--rules", rules)
		w.limitDescriptors(600)
		w.equal("copies of the refusals at once", len(w.openAll(".denyfs-refusals")), 64)
		w.equal("files open besides", len(w.openAll("file")), 600-256-64)
		w.eventually("the log names the cause", func() bool { return strings.Contains(w.read(w.logFile), "run out of file descriptors") })

		w.fails("an open that empties", os.WriteFile(w.mnt+"/file", nil, 0o644), unix.EMFILE)
		w.fails("an open that creates", os.WriteFile(w.mnt+"/new", nil, 0o644), unix.EMFILE)
		w.equal("the source", w.sh(w.src, "ls; cat file"), "file\nlater\n"+secret)

		w.equal("listed before its row", w.listed("later"), true)
		w.put(rules, `{"permissions": {"deny": ["Read(later)"]}}`)
		w.eventually("the new row is in force", func() bool { return !w.listed("later") && w.listed("file") })
		w.equal("the daemon that status finds", w.statusOf(w.mnt).PID, w.daemon.Process.Pid)
		w.unmount()
	})
}

func TestFaultLocksHoldAllDescriptors(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		w.mount()
		w.limitDescriptors(600)
		held := w.openAll("file")
		lock := func(file *os.File) error {
			return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
		}
		w.fails("a lock past the limit", lock(held[0]), unix.ENOLCK)
		for _, file := range held[len(held)/8:] {
			w.must(file.Close())
		}
		for _, file := range held[:len(held)/8] {
			w.eventually("there is room for a lock", func() bool { return lock(file) == nil })
		}
		for _, file := range held[:len(held)/8] {
			w.must(file.Close())
		}
		w.fails("a refused open", os.WriteFile(w.mnt+"/.denyfs.json", nil, 0o644), unix.EACCES)
		regained := 0
		w.eventually("all the room is back", func() bool {
			regained += len(w.openAll("file"))
			return regained == len(held)
		})
		w.unmount()
	})
}

// An operation takes several descriptors for a moment, and each may be the one that is missing.
func TestFaultNoDescriptorsAtAll(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", ".env", "keys/hidden", "later")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(/keys/hidden)"]}}`)
		w.mount("--rules", rules)
		held, err := os.Open(w.mnt + "/file")
		w.must(err)
		defer held.Close()
		const fewest = 8
		for limit := len(w.list(fmt.Sprintf("/proc/%d/fd", w.daemon.Process.Pid))) + 6; limit >= fewest; limit-- {
			w.limitDescriptors(limit)
			if w.readable(".env") || w.readable("keys/hidden") || os.Rename(w.mnt+"/keys", w.mnt+"/loose") == nil || os.Link(w.mnt+"/.env", w.mnt+"/copy") == nil {
				w.Fatalf("under a limit of %d descriptors, a denied file is exposed", limit)
			}
		}
		w.put(rules, `{"permissions": {"deny": ["Read(/keys/hidden)", "Read(later)"]}}`)
		content := make([]byte, len(secret))
		_, err = held.Read(content)
		w.must(err)
		w.equal("a file that was open already", string(content), secret)
		w.eventually("the log names the cause", func() bool {
			return !w.readable("file") && strings.Contains(w.read(w.logFile), "run out of file descriptors")
		})

		w.limitDescriptors(600)
		w.eventually("the mount recovers, with the new row", func() bool { return w.readable("file") && !w.readable("later") && !w.listed("later") })
		w.hidden(".env", "keys/hidden")
		w.unmount()
	})
}

// The mount table is read again when a mount point is first entered.
func TestFaultNoDescriptorForTheMountTable(t *testing.T) {
	each(t, func(w *world) {
		w.files("config/prod.yml", "config/dev.yml")
		const points = 12
		for i := range points {
			w.bind(w.src+"/config", fmt.Sprint(w.src, "/settings", i))
		}
		w.mount("--deny", "**/config/prod.yml")
		w.list(w.mnt)
		inUse := len(w.list(fmt.Sprintf("/proc/%d/fd", w.daemon.Process.Pid)))
		for i := range points {
			w.limitDescriptors(inUse + points/2 - i)
			if name := fmt.Sprint("settings", i, "/prod.yml"); w.listed(name) || unix.Access(w.mnt+"/"+name, unix.F_OK) == nil {
				w.Errorf("%s is shown", name)
			}
		}
		w.limitDescriptors(600)
		w.eventually("the mount recovers", func() bool { return w.readable("settings0/dev.yml") })
	})
}
