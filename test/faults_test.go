package test

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
				writer.check(w)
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

func (f *faultWriter) check(w *world, causes ...error) {
	w.Helper()
	expected := false
	for _, cause := range append(causes, unix.ENOTCONN, unix.ECONNABORTED) {
		expected = expected || errors.Is(f.err, cause)
	}
	if !expected {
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
			w.fails("the write to a full disk", writer.err, unix.ENOSPC)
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

func TestFaultDescriptorsRunOut(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", ".env", "keys/hidden", "later")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(/keys/hidden)"]}}`)
		w.mount("--rules", rules)
		w.shown("file", "later")
		w.sh(w.tmp, fmt.Sprintf("prlimit --pid %d --nofile=64:64", w.daemon.Process.Pid))
		var held []*os.File
		fill := func() {
			for {
				file, err := os.Open(w.mnt + "/file")
				if err != nil {
					w.fails("the open past the limit", err, unix.EMFILE)
					return
				}
				held = append(held, file)
			}
		}
		// An operation takes several descriptors, and each may be the one that is missing.
		for spare := range 5 {
			fill()
			for range spare {
				w.must(held[0].Close())
				held = held[1:]
			}
			if w.readable(".env") || w.readable("keys/hidden") || os.Rename(w.mnt+"/keys", w.mnt+"/loose") == nil || os.Link(w.mnt+"/.env", w.mnt+"/copy") == nil {
				w.Fatalf("with %d descriptors to spare, a denied file is exposed", spare)
			}
		}
		fill()
		w.put(rules, `{"permissions": {"deny": ["Read(/keys/hidden)", "Read(later)"]}}`)
		content := make([]byte, len(secret))
		_, err := held[0].Read(content)
		w.must(err)
		w.equal("a file that was open already", string(content), secret)
		w.eventually("the log names the cause", func() bool { return strings.Contains(w.read(w.logFile), "run out of file descriptors") })

		for _, file := range held {
			w.must(file.Close())
		}
		w.eventually("the mount recovers, with the new row", func() bool { return w.readable("file") && !w.readable("later") && !w.listed("later") })
		w.hidden(".env", "keys/hidden")
		w.unmount()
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
					want := survey(w.src, func(name string) bool {
						return strings.HasSuffix(name, hidden[0]) || strings.HasSuffix(name, hidden[len(hidden)-1])
					})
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

// The agent can write git's index, so no index may crash the daemon, stall it or uncover a file.
func TestFaultHostileGitIndex(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", "tracked.key", ".env")
		w.sh(w.src, "git init -q && git add file tracked.key")
		good, index := []byte(w.read(w.src+"/.git/index")), w.src+"/.git/index"
		w.mount("--deny", "*.key")
		holds := func(what string) {
			if w.readable("tracked.key") || w.readable(".env") || w.listed("tracked.key") {
				w.Errorf("%s: a denied file shows", what)
			}
			if file, err := os.Open(w.mnt + "/.git/index"); err == nil {
				w.must(file.Close())
			}
			w.shown("file")
		}
		replace := func(content []byte) { w.must(os.Rename(w.put(index+".lock", string(content)), index)) }
		sealed := func(body []byte) []byte { sum := sha1.Sum(body); return append(body, sum[:]...) }
		for at := range len(good) - sha1.Size {
			broken := bytes.Clone(good[:len(good)-sha1.Size])
			broken[at] ^= 0xff
			replace(sealed(broken))
			holds(fmt.Sprint("byte ", at, " flipped"))
			replace(good[:at])
			holds(fmt.Sprint("cut at ", at))
		}
		replace(sealed(swellingIndex()))
		holds("names that swell")
		replace(good)
		for _, size := range []int64{100 << 20, 64 << 30} {
			w.must(os.Truncate(index, size))
			holds(fmt.Sprint(size, " bytes"))
			_, err := os.Lstat(w.mnt + "/tracked.key")
			w.refused("stat of a denied name while the index is unreadable", err)
		}
		w.must(os.Remove(index))
		w.must(unix.Mkfifo(index, 0o644))
		if w.readable("tracked.key") || !w.readable("file") {
			w.Error("a pipe for an index changes a verdict")
		}
		replace(good)
		w.eventually("the mended index is read", func() bool { _, err := os.Lstat(w.mnt + "/tracked.key"); return err == nil })
		peak := w.footprint().peakMiB
		w.Logf("peak memory %.0f MiB", peak)
		if peak > 512 {
			w.Error("the daemon's memory grew with the index")
		}
		w.unmount()
	})
}

// swellingIndex is 13 MB in version 4, where each name adds to the one before. Written out, the names would fill 20 GB.
func swellingIndex() []byte {
	const entries, modeAt, fixedPart = 200_000, 24, 60
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), entries)
	entry := make([]byte, fixedPart)
	binary.BigEndian.PutUint32(entry[modeAt:], 0o100644)
	for n := range entries {
		index = binary.BigEndian.AppendUint16(append(index, entry...), uint16(min(n+1, 0xfff)))
		index = append(index, 0, 'a', 0)
	}
	return index
}
