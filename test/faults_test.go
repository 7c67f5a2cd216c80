package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// Writers of each kind run until the daemon is killed. Each must then get an error, and have all that it was told was written.
func TestFaultKillDuringWrites(t *testing.T) {
	each(t, func(w *world) {
		w.files("hidden")
		for kill := range setting("KILLS", 3) {
			w.mount("--deny", "hidden")
			w.hidden("hidden")
			var running sync.WaitGroup
			writers := []*faultWriter{{flags: os.O_WRONLY}, {flags: os.O_RDWR}, {flags: os.O_WRONLY | os.O_APPEND}, {flags: os.O_RDWR, reopens: true}}
			for i, writer := range writers {
				writer.name = fmt.Sprintf("/%d-%d", kill, i)
				running.Go(func() { writer.run(w.mnt) })
			}
			for _, writer := range writers {
				w.eventually("each has written", func() bool { return writer.records.Load() > 100 })
			}
			w.must(w.daemon.Process.Kill())
			w.eventually("the daemon is gone", func() bool { return exited(w.daemon) })
			running.Wait()
			for _, writer := range writers {
				writer.check(w, unix.ENOTCONN, unix.ECONNABORTED)
			}
			if content, err := readAll(w.mnt + "/hidden"); err == nil {
				w.Errorf("the dead mount gave %q", content)
			}
		}
	})
}

// faultWriter writes numbered records until it gets an error.
type faultWriter struct {
	name    string
	flags   int
	reopens bool // for each record
	records atomic.Int64
	err     error
}

func faultRecord(n int64) []byte { return fmt.Appendf(nil, "%099d\n", n) }

func (f *faultWriter) run(folder string) {
	// Writes that are passed through outlive the daemon, and the error comes at the next open or close.
	perOpen := 1000
	if f.reopens {
		perOpen = 1
	}
	for f.err == nil {
		var file *os.File
		if file, f.err = os.OpenFile(folder+f.name, f.flags|os.O_CREATE, 0o644); f.err != nil {
			return
		}
		_, f.err = file.Seek(f.records.Load()*int64(len(faultRecord(0))), 0)
		for i := 0; i < perOpen && f.err == nil; i++ {
			if _, f.err = file.Write(faultRecord(f.records.Load())); f.err == nil {
				f.records.Add(1)
			}
		}
		f.err = errors.Join(f.err, file.Close())
	}
}

// check wants the writer to have ended with one of causes, and the source to have its records.
func (f *faultWriter) check(w *world, causes ...error) {
	w.Helper()
	if !slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(f.err, cause) }) {
		w.Errorf("%s ended with %v", f.name, f.err)
	}
	var want []byte
	for n := range f.records.Load() {
		want = append(want, faultRecord(n)...)
	}
	if got := w.read(w.src + f.name); !strings.HasPrefix(got, string(want)) {
		w.Errorf("%s was told that %d bytes were written, and the source's %d are not those", f.name, len(want), len(got))
	}
}

func TestFaultFullDiskUnderTheSource(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("mount", "-t", "tmpfs", "-o", "size=512k,nr_inodes=32", "tmpfs", w.src)
		w.files("hidden", "kept")
		w.mount("--deny", "hidden")
		for _, flags := range []int{os.O_WRONLY, os.O_RDWR} {
			writer := &faultWriter{name: "/ballast", flags: flags}
			writer.run(w.mnt)
			writer.check(w, unix.ENOSPC)
			w.hidden("hidden")
			w.shown("kept", "ballast")
			w.must(os.Remove(w.mnt + "/ballast"))
			w.eventually("the space is free again", func() bool { return os.WriteFile(w.mnt+"/new", make([]byte, 400<<10), 0o644) == nil })
			w.must(os.Truncate(w.mnt+"/new", 0))
		}
		var err error
		for i := 0; err == nil; i++ {
			err = os.Mkdir(w.mnt+"/"+strconv.Itoa(i), 0o755)
		}
		w.fails("mkdir with no inode left", err, unix.ENOSPC)
		w.hidden("hidden")
		w.unmount()
	})
}

func TestRemovalFreesAFilesSpace(t *testing.T) {
	each(t, func(w *world) {
		// The small disk has no room for a removed file to linger.
		for folder, size := range map[string]string{"/small": "512k", "/large": "1g"} {
			w.must(os.Mkdir(w.src+folder, 0o755))
			w.privileged("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", w.src+folder)
		}
		w.mount()
		isEmpty := func(folder string) bool {
			var disk unix.Statfs_t
			w.must(unix.Statfs(w.src+folder, &disk))
			return disk.Bfree == disk.Blocks
		}
		remove := func(name string) {
			w.put(w.src+name, strings.Repeat("x", 5000))
			w.must(os.Remove(w.mnt + name))
		}
		for i := range 200 {
			remove("/large/" + strconv.Itoa(i))
			remove("/small/" + strconv.Itoa(i))
			w.equal("the small disk is empty at once", isEmpty("/small"), true)
		}
		w.eventually("the large disk is empty", func() bool { return isEmpty("/large") })
	})
}

// The limits are lowered in a user namespace of the test's own, in which the daemon runs.
func TestFaultInotifyRunsOut(t *testing.T) {
	for _, limit := range []struct{ name, value, advice string }{
		{"max_inotify_watches", "0", "max_user_watches"},
		{"max_inotify_watches", "12", "max_user_watches"},
		{"max_inotify_instances", "0", "max_user_instances"},
	} {
		t.Run(limit.name+"="+limit.value, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, "for i in {1..30}; do mkdir $i; echo old > $i/kept; echo old > $i/gone; echo old > $i/later; done")
				rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(hidden)"]}}`)
				script := `echo "$1" > "/proc/sys/user/$0" && exec denyfs mount --rules "$2" "$3" "$4" 2> "$5"`
				w.daemon = w.start(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, limit.name, limit.value, rules, w.src, w.mnt, w.logFile))
				view := fmt.Sprintf("/proc/%d/root%s", w.daemon.Process.Pid, w.mnt)
				follows := func(what string, hidden ...string) {
					want := survey(w.src, func(name string) bool { return slices.Contains(hidden, path.Base(name)) })
					w.eventually(what, func() bool { return survey(view, nil).difference(want) == "" })
				}
				follows("the mount appears", "hidden")
				w.sh(w.src, "for i in {1..30}; do echo newer > $i/kept; rm $i/gone; mkdir $i/a; echo x > $i/hidden; done")
				follows("the view follows the host", "hidden")
				w.put(rules, `{"permissions": {"deny": ["Read(hidden)", "Read(later)"]}}`)
				follows("the view follows the rules", "hidden", "later")
				w.contains(w.read(w.logFile), limit.advice)
				w.unmount()
			})
		})
	}
}

func TestFaultSourceRemoved(t *testing.T) {
	each(t, func(w *world) {
		w.files("folder/file", "hidden")
		w.mount("--deny", "hidden")
		w.shown("folder/file")
		w.must(os.RemoveAll(w.src))
		w.fails("a write with no source", os.WriteFile(w.mnt+"/new", nil, 0o644), unix.ENOENT)
		w.files("hidden")
		if w.readable("folder/file") || w.readable("hidden") {
			w.Error("a file can be read with the source gone")
		}
		w.eventually("the log names the cause", func() bool { return strings.Contains(w.read(w.logFile), "source folder has been removed") })
		w.unmount()
	})
}
