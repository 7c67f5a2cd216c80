package test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// saveByRename replaces a file as an editor does.
func saveByRename(path, text string) error {
	return errors.Join(os.WriteFile(path+".new", []byte(text), 0o644), os.Rename(path+".new", path))
}

// agrees waits until the view of a tree, down to modes, sizes, link counts and link texts, is the disk's.
func (w *world) agrees() {
	w.Helper()
	const describe = `find . -printf '%p %M %n %s %T@ %l\n' 2>&1 | sort`
	w.eventually("the view agrees with the disk", func() bool {
		return w.exec(w.mnt, "sh", "-c", describe).stdout == w.sh(w.src, describe)
	})
}

// warm has the kernel cache a tree for long: a folder's own attributes last only from the second look.
func (w *world) warm() {
	w.Helper()
	w.sh(w.mnt, "ls -lR >/dev/null; sleep 0.6; ls -lR >/dev/null")
}

func TestOpenSeesTheHostsLatestWrite(t *testing.T) {
	each(t, func(w *world) {
		path, epoch := w.put(w.src+"/f", "first"), time.Unix(1000, 0)
		w.mount()
		for round := range 300 {
			text := strings.Repeat(fmt.Sprint(round%10), 1+round*613%7000)
			switch round % 3 {
			case 0:
				w.must(saveByRename(path, text))
			case 1:
				w.put(path, text)
			case 2: // with the size and the time of the version before
				before, err := os.Stat(path)
				w.must(errors.Join(err, os.Chtimes(path, epoch, epoch)))
				w.read(w.mnt + "/f")
				text = strings.Repeat("x", int(before.Size()))
				w.must(os.Chtimes(w.put(path, text), epoch, epoch))
			}
			if w.read(w.mnt+"/f") != text {
				w.Fatalf("round %d read an older or a partial file", round)
			}
		}
	})
}

// sendfile goes by the size that the kernel has cached, with no stat to refresh it.
func TestSendfileGetsAllOfAFileThatTheHostExtended(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/f", "x")
		w.mount()
		for size := 1; size < 200_000; size += 9973 {
			w.put(w.src+"/f", strings.Repeat("x", size))
			from, err := unix.Open(w.mnt+"/f", unix.O_RDONLY, 0)
			w.must(err)
			to, err := unix.MemfdCreate("copy", 0)
			w.must(err)
			sent, err := unix.Sendfile(to, from, nil, 1<<20)
			w.must(errors.Join(err, unix.Close(from), unix.Close(to)))
			w.equal("bytes sent", sent, size)
		}
	})
}

func TestOpensSucceedWhileTheHostKeepsSaving(t *testing.T) {
	each(t, func(w *world) {
		version := func(n int) string { return strings.Repeat(string(rune('a'+n)), 500+700*n) }
		w.put(w.src+"/f", version(0))
		w.mount()
		held, err := os.Open(w.mnt + "/f")
		w.must(err)
		stop, failures := make(chan struct{}), make(chan error)
		go func() {
			for n := 1; ; n++ {
				select {
				case <-stop:
					failures <- nil
					return
				default:
					_ = saveByRename(w.src+"/f", version(n%9))
				}
			}
		}()
		for range 3 {
			go func() {
				for range 700 {
					text, err := os.ReadFile(w.mnt + "/f")
					if err != nil || len(text) == 0 || string(text) != version(int(text[0]-'a')) {
						failures <- errors.Join(err, fmt.Errorf("read %d bytes of %.1q, which is no whole version", len(text), text))
						return
					}
				}
				failures <- nil
			}()
		}
		err = errors.Join(<-failures, <-failures, <-failures)
		close(stop)
		w.must(errors.Join(err, <-failures))
		text, err := io.ReadAll(held)
		w.must(err)
		w.equal("the file that was open all along", string(text), version(0))
	})
}

const hostChanges = `
	echo more >> d/grows; chmod 700 d/mode; rm d/goes; echo > d/comes; ln -sfn two link
	rm -r tree; mkdir -p tree/a; echo > tree/a/other; mv moves moved; ln d/linked d/twin; echo more >> d/twin`

func (w *world) treeForHostChanges() {
	w.files("d/grows", "d/mode", "d/goes", "d/linked", "tree/a/f", "moves/deep/f")
	w.must(os.Symlink("one", w.src+"/link"))
}

func (w *world) followsHostChanges() {
	w.warm()
	w.sh(w.mnt, "test ! -e d/comes; test ! -e moved")
	w.sh(w.src, hostChanges)
	w.eventually("names that were missing appear", func() bool { return w.readable("d/comes") && w.readable("moved/deep/f") })
	w.agrees()
}

func TestViewFollowsTheHost(t *testing.T) {
	each(t, func(w *world) {
		w.treeForHostChanges()
		w.mount()
		w.followsHostChanges()
	})
}

// Changes under bindfs raise no inotify event on it, as on a network filesystem.
func TestViewFollowsASourceThatGivesNoEvents(t *testing.T) {
	each(t, func(w *world) {
		w.treeForHostChanges()
		disk, remote := w.src, w.tmp+"/remote"
		w.sh(w.tmp, "mkdir remote; bindfs --no-allow-other -o attr_timeout=0,entry_timeout=0,negative_timeout=0 src remote")
		w.src = remote
		w.mount()
		w.src = disk
		w.followsHostChanges()
	})
}

func TestViewFollowsTheHostThroughAQueueOverflow(t *testing.T) {
	each(t, func(w *world) {
		w.treeForHostChanges()
		w.files("noise/a", "noise/b")
		w.mount()
		w.warm()
		w.must(w.daemon.Process.Signal(syscall.SIGSTOP))
		var queue int
		_, err := fmt.Sscan(w.read("/proc/sys/fs/inotify/max_queued_events"), &queue)
		w.must(err)
		for n := range queue + 1 { // by turns, since inotify folds repeats
			w.must(os.Chmod(w.src+"/noise/"+string(rune('a'+n%2)), 0o644))
		}
		w.sh(w.src, hostChanges)
		w.must(w.daemon.Process.Signal(syscall.SIGCONT))
		w.agrees()
	})
}

func TestViewFollowsMountsAndLinksFromOutside(t *testing.T) {
	each(t, func(w *world) {
		w.files("point/under")
		w.put(w.tmp+"/other/over", "text")
		w.must(os.Link(w.put(w.tmp+"/store", "one"), w.src+"/linked"))
		w.mount()
		w.warm()
		w.put(w.tmp+"/store", "longer")
		w.agrees()
		w.bind(w.tmp+"/other", w.src+"/point")
		w.agrees()
		w.privileged("umount", "--lazy", w.src+"/point")
		w.agrees()
	})
}

func TestViewFollowsAPackageStore(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "mkdir -p store/{1..20}; touch store/{1..20}/{1..100}; cp -al store src/packages")
		w.mount()
		w.sh(w.mnt, "ls -lR >/dev/null")
		w.sh(w.tmp, `for file in store/*/*; do echo patched >> "$file"; done`)
		w.agrees()
	})
}

func TestHardLinksAgreeAtOnceInsideTheMount(t *testing.T) {
	each(t, func(w *world) {
		w.files("a")
		w.mount()
		w.warm()
		w.equal("what stat says of the first name", w.sh(w.mnt, `
			ln a b; stat -c %h a; printf 12 > b; stat -c %s a; chmod 600 b; stat -c %a a; rm b; stat -c %h a`), "2\n2\n600\n1\n")
	})
}

func TestOpenFileSeesTheHostsAppend(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/log", "one\n")
		w.mount()
		follower, err := os.Open(w.mnt + "/log")
		w.must(err)
		w.sh(w.src, "echo two >> log")
		var seen []byte
		w.eventually("the new line is read", func() bool {
			more, _ := io.ReadAll(follower)
			seen = append(seen, more...)
			return string(seen) == "one\ntwo\n"
		})
	})
}

func TestAppendsFromBothSidesStayWhole(t *testing.T) {
	each(t, func(w *world) {
		const lines = 2000
		w.put(w.src+"/log", "")
		w.mount()
		writers := map[string]struct {
			root string
			mode int
		}{"h": {w.src, os.O_WRONLY}, "w": {w.mnt, os.O_WRONLY}, "r": {w.mnt, os.O_RDWR}}
		failures := make(chan error)
		for letter, writer := range writers {
			go func() {
				file, err := os.OpenFile(writer.root+"/log", writer.mode|os.O_APPEND, 0)
				for n := 0; n < lines && err == nil; n++ {
					_, err = file.WriteString(strings.Repeat(letter, 1234) + "\n")
				}
				failures <- errors.Join(err, file.Close())
			}()
		}
		w.must(errors.Join(<-failures, <-failures, <-failures))
		kept := w.read(w.src + "/log")
		for letter := range writers {
			w.equal("whole lines of "+letter, strings.Count(kept, strings.Repeat(letter, 1234)+"\n"), lines)
		}
	})
}

func TestListingSurvivesChangesPartWayThrough(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "mkdir d; cd d; seq 3000 | xargs touch")
		want := w.list(w.src + "/d")
		w.mount()
		folder, err := os.Open(w.mnt + "/d")
		w.must(err)
		var got []string
		for err == nil {
			var names []string
			names, err = folder.Readdirnames(50)
			for _, name := range names {
				w.must(os.Remove(w.mnt + "/d/" + name))
			}
			got = append(got, names...)
		}
		slices.Sort(got)
		w.equal("names listed once each", got, want)
	})
}

func TestWorkingFolderSurvivesChangesAroundIt(t *testing.T) {
	each(t, func(w *world) {
		w.files("a/b/f", "late")
		rules := w.put(w.tmp+"/rules.json", "")
		w.mount("--rules", rules)
		w.equal("the working folder", w.sh(w.mnt+"/a/b", fmt.Sprintf(`
			echo '{"permissions": {"deny": ["Read(late)"]}}' > %s
			while test -e ../../late; do sleep 0.05; done
			mv ../../a ../../z; sleep 0.6; cat f >/dev/null; env pwd -P`, rules)), w.mnt+"/z/b\n")
	})
}

func TestProgramThatTheHostRebuiltInPlaceRuns(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		for range 20 {
			w.sh(w.src, "cat /bin/true > program; chmod +x program")
			w.sh(w.mnt, "./program")
			w.eventually("the program is free", func() bool { return w.exec(w.src, "sh", "-c", "cat /bin/bash > program").status == 0 })
			w.equal("its output", w.sh(w.mnt, "./program -c 'echo ran'"), "ran\n")
			w.eventually("the program is free", func() bool { return os.Truncate(w.src+"/program", 0) == nil })
		}
	})
}

func TestOpenAfterAFailedOneSeesTheLatestFile(t *testing.T) {
	each(t, func(w *world) {
		runtime.LockOSThread()
		w.mount()
		for round := range 50 {
			w.must(saveByRename(w.src+"/f", "old"))
			w.eventually("the file is there", func() bool { return w.readable("f") })
			held, err := os.Open(w.mnt + "/f")
			w.must(errors.Join(err, os.Remove(w.src+"/f")))
			w.equal("a removed file is readable", w.readable("f"), false)
			w.must(saveByRename(w.src+"/f", "new"))
			if text, _ := os.ReadFile(w.mnt + "/f"); string(text) == "old" {
				w.Fatalf("round %d read the removed file", round)
			}
			w.must(held.Close())
		}
	})
}

func TestWhatWasRemovedCanStillBeUsedByWhoeverHoldsIt(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		w.equal("link count and text", w.sh(w.mnt, `
			echo text > f; exec 3< f; rm f; mkdir d; cd d; rmdir ../d; stat -c %h .; cat /proc/self/fd/3`), "0\ntext\n")
	})
}

func TestMappingSeesTheHostsWrite(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/f", "before")
		w.mount()
		memory, err := unix.Mmap(int(w.openToLock(w.mnt+"/f", os.O_RDWR).Fd()), 0, 6, unix.PROT_READ, unix.MAP_SHARED)
		w.must(err)
		w.equal("the mapping", string(memory), "before")
		w.sh(w.src, "printf after. | dd of=f conv=notrunc status=none")
		w.eventually("the mapping follows", func() bool { return string(memory) == "after." })
	})
}

func TestBusyFolderDelaysNoOther(t *testing.T) {
	each(t, func(w *world) {
		w.files("busy/f", "calm/f")
		w.must(os.Chmod(w.put(w.tmp+"/hook", "#!/bin/sh\ntouch "+w.tmp+"/asked; sleep 4\n"), 0o755))
		w.mount("--hook", w.tmp+"/hook")
		w.sh(w.mnt, "for n in $(seq 100); do test ! -e busy/$n; done; test ! -e calm/new")
		creator := w.start(exec.Command("touch", w.mnt+"/busy/slow"))
		w.eventually("the hook runs", func() bool { return unix.Access(w.tmp+"/asked", unix.F_OK) == nil })
		for n := range 100 {
			w.files(fmt.Sprint("busy/", n+1))
			time.Sleep(5 * time.Millisecond)
		}
		w.files("calm/new")
		w.eventually("the new file appears", func() bool { return w.readable("calm/new") })
		w.equal("it waited for the busy folder", exited(creator), false)
	})
}
