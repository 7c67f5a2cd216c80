package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/denyfs/denyfs"
	"github.com/denyfs/denyfs/fs"
)

func (l *listener) hearsEachKindOfChange() {
	l.Helper()
	l.hears("echo x >> a", "MODIFY a", "CLOSE_WRITE a")
	l.hears("chmod 755 a", "ATTRIB a")
	l.hears("echo x >> a", "MODIFY a", "CLOSE_WRITE a")
	l.hears("echo x > ../saved; mv ../saved d/saved", "MOVED_TO d/saved")
	l.hears("echo x > new; ln -s new link", "CREATE new", "CLOSE_WRITE new", "CREATE link")
	l.hears("mv new d/moved", "MOVED_FROM new", "MOVED_TO d/moved")
	l.hears("mv d/moved ..; rm link", "MOVED_FROM d/moved", "DELETE link")
	l.hears("mkdir e", "CREATE,ISDIR e")
	l.hears("mv d pkg", "MOVED_FROM,ISDIR d", "MOVED_TO,ISDIR pkg")
	l.hears("echo x >> pkg/saved", "MODIFY pkg/saved")
	l.hears("rm -r pkg", "DELETE pkg/in/f", "DELETE_SELF pkg/in/", "DELETE,ISDIR pkg")
}

func TestWatchersHearTheHost(t *testing.T) {
	ways := map[string]func(w *world) *listener{
		"mount": func(w *world) *listener {
			w.mount()
			return w.listen(w.mnt, "-r", ".")
		},
		"run": func(w *world) *listener {
			return w.followCommand(w.src, slices.Concat([]string{"denyfs", "run", "--"}, inotifywait, []string{"-r", "."})...).ready()
		},
		"read-only-run": func(w *world) *listener {
			return w.followCommand(w.src, slices.Concat([]string{"denyfs", "run", "--read-only", "--"}, inotifywait, []string{"-r", "."})...).ready()
		},
		"Mount": func(w *world) *listener {
			view, err := denyfs.Mount(w.Context(), denyfs.Config{Project: w.src, Mountpoint: w.mnt})
			w.must(err)
			w.Cleanup(func() { w.must(view.Close()) })
			return w.listen(w.mnt, "-r", ".")
		},
		"Run": func(w *world) *listener {
			output, input, err := os.Pipe()
			w.must(err)
			ended := make(chan error)
			go func() {
				_, err := denyfs.Run(w.Context(), denyfs.Config{Dir: w.src}, denyfs.Command{Args: slices.Concat(inotifywait, []string{"-r", "."}), Stdout: input})
				ended <- err
			}()
			w.Cleanup(func() { w.equal("the run's end", <-ended, context.Canceled) })
			return w.follow(output).ready()
		},
	}
	for name, listen := range ways {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.files("a", "d/saved", "d/in/f")
				listen(w).hearsEachKindOfChange()
			})
		})
	}
}

func TestWatchersHearTheHostInRootsReadOnlyMount(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("a", "d/saved", "d/in/f")
		w.mount("--read-only")
		w.listen(w.mnt, "-r", ".").hearsEachKindOfChange()
		w.fails("a write", os.WriteFile(w.mnt+"/a", nil, 0o644), syscall.EROFS)
		w.contains(w.sh(w.tmp, "findmnt -no VFS-OPTIONS mnt"), "ro,")
	})
}

func TestWatchersOfOneFileHearTheHost(t *testing.T) {
	each(t, func(w *world) {
		w.files("d/edited", "d/saved", "d/moved", "d/removed")
		w.mount()
		l := w.listen(w.mnt, ".", "d/edited", "d/saved", "d/moved", "d/removed")
		l.hears("echo x >> d/edited", "MODIFY d/edited")
		l.hears("echo x > d/tmp; mv d/tmp d/saved", "DELETE_SELF d/saved")
		l.hears("mv d/moved d/there", "MOVE_SELF d/moved")
		l.hears("echo x >> d/there", "MODIFY d/moved")
		l.hears("rm d/removed", "DELETE_SELF d/removed")
	})
}

func TestWatchersHearNothingOfHiddenNames(t *testing.T) {
	for name, args := range map[string][]string{"listed": {"-r", "."}, "unlisted": {".", "d"}} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.files("d/notes", "d/old", "d/.env", "d/kept.pem", "d/secrets/k")
				w.sh(w.src, "ln d/kept.pem d/twin")
				w.mount("--deny", "secrets/", "--deny", "*.pem")
				l := w.listen(w.mnt, args...)
				// Until its folder has been surveyed, nothing is told of the removal of a name that no program has seen.
				w.eventually("the folder is surveyed", func() bool {
					w.sh(w.src, "touch d/probe; sleep 0.05; rm d/probe")
					return slices.Contains(l.settle(), "DELETE d/probe")
				})
				w.sh(w.src+"/d", `echo x | tee -a .env twin secrets/k new.pem; mv new.pem old.pem; chmod 700 secrets
					ln kept.pem second; sleep 0.05; mv second third; rm -r old.pem .env twin third secrets
					ln kept.pem brief; rm brief
					mv notes notes.pem; rm old; echo x > in.pem; mv in.pem in`)
				heard := l.settle()
				slices.Sort(heard)
				w.equal("what was heard", strings.Join(heard, "; "), "DELETE d/old; MOVED_FROM d/notes; MOVED_TO d/in")
			})
		})
	}
}

func TestWatchersHearTheViewsOwnChangesOnce(t *testing.T) {
	each(t, func(w *world) {
		const work = `echo x > a; echo y >> a; chmod 600 a; touch -d @1 a; ln a twin; rm twin; mv a b; truncate -s 1 b; ln -s b link
			mkdir d; chmod 700 d; ! mkdir d 2> /dev/null; exec 3>> b; echo z >> b; echo z >&3; exec 3>&-; rm b link; rmdir d`
		w.mount()
		w.must(os.Mkdir(w.tmp+"/disk", 0o755))
		view, disk := w.listen(w.mnt, "."), w.followCommand(w.tmp+"/disk", slices.Concat(inotifywait, []string{"."})...)
		disk.await("Watches established.")
		paced := strings.ReplaceAll(work, ";", "; sleep 0.03;")
		w.sh(w.tmp+"/disk", paced)
		disk.await("DELETE,ISDIR d")
		w.sh(w.mnt, paced)
		// inotify merges equal events that have not been read yet, so the disk may have fewer than there were.
		want := slices.Compact(slices.DeleteFunc(disk.heard(), func(line string) bool { return strings.Contains(line, "atches") }))
		w.equal("what was heard", strings.Join(slices.Compact(view.settle()), "; "), strings.Join(want, "; "))

		w.sh(w.mnt, "for n in $(seq 300); do echo x > t$n; mv t$n f$n; done")
		counts := map[string]int{}
		for _, line := range view.settle() {
			counts[strings.TrimRight(line, "0123456789")]++
		}
		w.equal("what was heard of a burst", fmt.Sprint(counts), "map[CLOSE_WRITE t:300 CREATE t:300 MODIFY t:300 MOVED_FROM t:300 MOVED_TO f:300]")
	})
}

func TestWatchersHearOfAFileThatTheViewIsWriting(t *testing.T) {
	each(t, func(w *world) {
		w.files("log")
		w.mount()
		l := w.listen(w.mnt, ".")
		log, err := os.OpenFile(w.mnt+"/log", os.O_WRONLY|os.O_APPEND, 0)
		w.must(err)
		defer log.Close()
		l.hears("echo host >> log", "MODIFY log")
		_, err = log.WriteString("view\n")
		w.must(err)
		w.equal("what was heard of the view's write", l.settle(), []string{"MODIFY log"})
		w.equal("the file", w.read(w.src+"/log"), secret+"host\nview\n")
	})
}

func TestWatchersHearOfWhatIsInANewFolder(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		l := w.listen(w.mnt, ".")
		// As @parcel/watcher does, this sets a watch on a new folder and does not list it.
		hearsOf := func(folder, name string) bool {
			fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
			w.must(err)
			watches, event := os.NewFile(uintptr(fd), "inotify"), make([]byte, 4096)
			defer watches.Close()
			_, err = syscall.InotifyAddWatch(fd, w.mnt+"/"+folder, syscall.IN_CREATE)
			w.must(errors.Join(err, watches.SetDeadline(time.Now().Add(time.Second))))
			_, err = watches.Read(event)
			return err == nil && strings.HasPrefix(string(event[syscall.SizeofInotifyEvent:]), name+"\x00")
		}
		w.eventually("a watcher that is quick enough hears", func() bool {
			folder := fmt.Sprint("new", time.Now().UnixNano())
			w.files(folder + "/in/f")
			l.await("CREATE,ISDIR " + folder)
			return hearsOf(folder, "in") && hearsOf(folder+"/in", "f")
		})
	})
}

func TestWatchersHearOfAFileThatIsFoundBeforeItsFolderIsWatched(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		w.listen(w.mnt, ".").hears("mkdir new", "CREATE,ISDIR new")
		fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
		w.must(err)
		defer syscall.Close(fd)
		_, err = syscall.InotifyAddWatch(fd, w.mnt+"/new", syscall.IN_CREATE|syscall.IN_MODIFY)
		w.must(err)
		time.Sleep(10 * time.Millisecond) // for a coarse clock
		w.files("new/f")
		w.list(w.mnt + "/new")
		w.eventually("the watcher hears", func() bool {
			size, _ := syscall.Read(fd, make([]byte, 4096))
			return size > 0
		})
	})
}

func TestWatchersHearNothingOfWhatANewRowHides(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", "d/f", "other")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": []}}`)
		w.mount("--rules", rules)
		l := w.listen(w.mnt, "-r", ".", "file", "d/f")
		w.must(saveByRename(rules, `{"permissions": {"deny": ["Read(file)", "Read(d/)"]}}`))
		w.eventually("the rows hold", func() bool { return !w.listed("file") && !w.listed("d") })
		w.sh(w.src, "echo x | tee file d/f d/new; sleep 0.05; rm -r file d other")
		w.equal("what was heard", l.settle(), []string{"DELETE other"})
	})
}

func TestWatchersHearTheHostThroughAnOverflow(t *testing.T) {
	each(t, func(w *world) {
		w.files("edited", "removed", "saved", "untouched", "d/gone/f", "noise/a", "noise/b")
		w.mount()
		w.list(w.mnt + "/noise")
		w.followCommand(w.mnt, "sh", "-c", "exec 3< untouched; echo open; exec sleep 600").await("open")
		l := w.listen(w.mnt, "-r", ".", "@./noise")
		room, err := strconv.Atoi(strings.TrimSpace(w.read("/proc/sys/fs/inotify/max_queued_events")))
		w.must(err)
		w.must(w.daemon.Process.Signal(syscall.SIGSTOP))
		for n := range room + 100 {
			w.must(os.Chtimes(w.src+"/noise/"+"ab"[n%2:][:1], time.Now(), time.Now()))
		}
		w.sh(w.src, "echo x >> edited; rm -r removed d/gone; echo x > tmp; mv tmp saved; echo x | tee d/new .env")
		w.must(w.daemon.Process.Signal(syscall.SIGCONT))
		l.await("MODIFY edited", "DELETE removed", "DELETE,ISDIR d/gone", "MOVED_TO saved", "MODIFY d/new")
		heard := strings.Join(l.settle(), "; ")
		w.equal("hidden or unchanged names in "+heard, strings.Contains(heard, ".env") || strings.Contains(heard, "untouched"), false)
	})
}

// A watcher that answers a change of HEAD by running git would never rest.
func TestWatchersHearNothingWhenGitOnlyReads(t *testing.T) {
	each(t, func(w *world) {
		w.files("code")
		w.sh(w.src, "git init -q; git add -A; git commit -qm all")
		// What the kernel is told at a run's start, before the source is watched, is expired by the first git.
		script := `cat code .git/HEAD > /dev/null; exec 3< code; "$@" &
			until [ -e mark ]; do sleep 0.01; done; git rev-parse HEAD > /dev/null; echo read; wait`
		l := w.followCommand(w.src, slices.Concat([]string{"denyfs", "run", "--", "sh", "-c", script, "-"}, inotifywait, []string{".", ".git"})...)
		l.await("Watches established.")
		w.put(w.src+"/mark", "")
		l.await("read")
		heard := strings.Join(l.settle(), "; ")
		w.equal("a change in "+heard, strings.Contains(heard, "MODIFY"), false)
	})
}

func TestWorkingFolderFollowsTheHostsRename(t *testing.T) {
	each(t, func(w *world) {
		w.files("open/f", "open/g")
		w.mount("--deny", "/closed/g")
		l := w.listen(w.mnt, ".")
		w.must(syscall.Mkfifo(w.tmp+"/go-on", 0o600))
		shell := w.followCommand(w.mnt+"/open", "sh", "-c", `cat f g > /dev/null; echo ready; cat "$0"; env pwd -P; ls; cat g; echo done`, w.tmp+"/go-on")
		shell.await("ready")
		l.hears("mv open closed", "MOVED_TO,ISDIR closed")
		w.put(w.tmp+"/go-on", "")
		shell.await("done")
		w.equal("what the shell saw", shell.heard(), []string{"ready", w.mnt + "/closed", "f", "cat: g: No such file or directory", "done"})
	})
}

func TestWatchersHearOfAMaskedFile(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/d/.env", "API_KEY=one\n")
		w.mount("--mask", ".env")
		l := w.listen(w.mnt, ".", "d", "d/.env")
		file := w.followCommand(w.mnt, slices.Concat(inotifywait, []string{"d/.env"})...)
		file.await("Watches established.")
		for _, name := range []string{"SECOND_KEY", "THIRD_KEY"} {
			before := len(file.heard())
			l.hears("echo "+name+"=two >> d/.env", "MODIFY d/.env", "CLOSE_WRITE d/.env")
			w.eventually("the file's own watcher hears", func() bool { return slices.Contains(file.heard()[before:], "MODIFY d/.env") })
			w.contains(w.read(w.mnt+"/d/.env"), name)
		}
		l.hears("echo NEW_KEY=three > ../saved; mv ../saved d/.env", "MOVED_TO d/.env")
		l.hears("rm d/.env", "DELETE d/.env")
		l.hears("echo API_KEY=four > d/.env", "CREATE d/.env")
	})
}

func TestWatchersHearNothingOfWhatASubstituteCovers(t *testing.T) {
	each(t, func(w *world) {
		store := w.tmp + "/store"
		w.files("stored-old", "nothing", "plain")
		w.put(store+"/stored-old", "old")
		server, err := fs.Mount(w.mnt, fs.Options{Source: w.src, Judge: substitutes{w.src, store}})
		w.must(err)
		defer server.Close()
		l := w.listen(w.mnt, "-r", ".")
		w.sh(w.src, "echo x | tee -a stored-old stored-new nothing; sleep 0.05; mv nothing nothing-else; rm stored-* nothing-else plain")
		w.equal("what was heard", l.settle(), []string{"DELETE plain"})
	})
}
