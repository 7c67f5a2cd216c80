package test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// race calls each contender over and over, all at once, until every one has had its rounds. It stops at the first failure.
func (w *world) race(contenders ...func(round int)) {
	rounds := setting("ROUNDS", 2000)
	var unfinished atomic.Int32
	unfinished.Store(int32(len(contenders)))
	var running sync.WaitGroup
	for _, contend := range contenders {
		running.Go(func() {
			for round := 1; unfinished.Load() > 0 && !w.Failed(); round++ {
				if contend(round); round == rounds {
					unfinished.Add(-1)
				}
				if round > rounds {
					time.Sleep(50 * time.Microsecond) // leaves the processors to those that are behind
				}
			}
		})
	}
	running.Wait()
}

// noError is must for a goroutine other than the test's.
func (w *world) noError(err error) {
	w.Helper()
	if err != nil {
		w.Error(err)
	}
}

func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// bySide runs body with the changes made on the host, and with them made through the mount.
func bySide(t *testing.T, body func(w *world, side string)) {
	t.Run("host", func(t *testing.T) { t.Parallel(); each(t, func(w *world) { body(w, w.src) }) })
	t.Run("mount", func(t *testing.T) { t.Parallel(); each(t, func(w *world) { body(w, w.mnt) }) })
}

// A folder, and a file, keep changing places with links to denied ones, while every kind of operation is tried on them.
func TestRaceSwapsForLinks(t *testing.T) {
	bySide(t, func(w *world, side string) {
		w.files("denied/hidden/file", "denied/hidden/only-here")
		w.put(w.src+"/denied/frozen/file", "frozen")
		w.put(w.src+"/folder/file", "public")
		w.put(w.src+"/file", "public")
		w.sh(w.src, "ln -s denied/hidden to-hidden; ln -s denied/frozen to-frozen; ln -s denied/hidden/file to-file")
		before := survey(w.src+"/denied", nil)
		w.mount("--deny", "/denied/hidden", "--deny", "Edit(/denied)")

		swaps := [][2]string{{"folder", "to-hidden"}, {"folder", "to-frozen"}, {"file", "to-file"}}
		swap := func(round int) {
			pair := swaps[round%len(swaps)]
			for range 2 {
				w.noError(exchange(side+"/"+pair[0], side+"/"+pair[1]))
				time.Sleep(20 * time.Microsecond)
			}
		}
		var read, changed atomic.Int32
		targets := []string{w.mnt + "/folder/file", w.mnt + "/file"}
		reader := func(round int) {
			content, err := readAll(targets[round%2])
			if err == nil {
				read.Add(1)
			}
			_, err = os.Lstat(w.mnt + "/folder/only-here")
			if names := listing(w.mnt + "/folder"); strings.Contains(content, secret) || err == nil || strings.Contains(fmt.Sprint(names), "only-here") {
				w.Errorf("the hidden folder shows: read %q, listed %q, stat gave %v", content, names, err)
			}
		}
		writer := func(round int) {
			if raceChanges[round/2%len(raceChanges)](targets[round%2], w.mnt+"/folder/new") == nil {
				changed.Add(1)
			}
		}
		w.race(swap, reader, writer)
		w.equal("the change to the denied folders", survey(w.src+"/denied", nil).difference(before), "")
		if read.Load() == 0 || changed.Load() == 0 {
			w.Errorf("only %d reads and %d changes succeeded", read.Load(), changed.Load())
		}
	})
}

// raceChanges change a file, or make and remove a name beside it.
var raceChanges = []func(file, fresh string) error{
	func(file, _ string) error { return os.WriteFile(file, []byte("public"), 0o644) },
	func(file, _ string) error { return os.Truncate(file, 3) },
	func(file, _ string) error { return os.Chmod(file, 0o600) },
	func(file, _ string) error { return os.Chtimes(file, time.Time{}, time.Unix(1, 0)) },
	func(file, _ string) error { return unix.Setxattr(file, modelXattr, []byte("x"), 0) },
	func(file, fresh string) error { return errors.Join(os.Link(file, fresh), os.Remove(fresh)) },
	func(_, fresh string) error { return errors.Join(os.Mkdir(fresh, 0o755), os.Remove(fresh)) },
	func(_, fresh string) error { return errors.Join(os.WriteFile(fresh, nil, 0o644), os.Remove(fresh)) },
	func(_, fresh string) error { return os.Remove(strings.TrimSuffix(fresh, "new") + "only-here") },
}

// While a file is saved by rename, no open fails, and each reads a whole version that is no older than the last finished save.
func TestRaceRenamesAgainstOpens(t *testing.T) {
	bySide(t, func(w *world, side string) {
		version := func(n int) string { return strings.Repeat(strconv.Itoa(n)+"\n", 1+n*37%1500) }
		w.put(w.src+"/file", version(0))
		w.mount()
		var saved atomic.Int64
		save := func(round int) {
			w.noError(errors.Join(os.WriteFile(side+"/next", []byte(version(round)), 0o644), unix.Rename(side+"/next", side+"/file")))
			saved.Store(int64(round))
		}
		open := func(int) {
			oldest := int(saved.Load())
			content, err := readAll(w.mnt + "/file")
			first, _, _ := strings.Cut(content, "\n")
			if n, _ := strconv.Atoi(first); err != nil || n < oldest || content != version(n) {
				w.Errorf("after save %d: read %s (%v), and that version has %d bytes", oldest, abridged(content), err, len(version(n)))
			}
		}
		w.race(save, open, open)
	})
}

// A folder may move to where a name in it is denied only while it lacks that name, and may not gain it there.
func TestRaceRenamesAgainstCreates(t *testing.T) {
	each(t, func(w *world) {
		w.must(os.Mkdir(w.src+"/free", 0o755))
		w.mount("--deny", "Edit(/guarded/hook)", "--deny", "/guarded/link/key")
		folder, err := unix.Open(w.mnt+"/free", unix.O_PATH|unix.O_CLOEXEC, 0)
		w.must(err)
		var moved, made atomic.Int32
		move := func(int) {
			if unix.Rename(w.mnt+"/free", w.mnt+"/guarded") != nil {
				return
			}
			moved.Add(1)
			if names := listing(w.src + "/guarded"); len(names) > 0 {
				w.Errorf("the guarded folder holds %q", names)
			}
			w.noError(unix.Rename(w.mnt+"/guarded", w.mnt+"/free"))
		}
		plant := func(name string, create func(name string) error) func(int) {
			return func(int) {
				if create(name) == nil {
					made.Add(1)
					w.noError(unix.Unlinkat(folder, name, 0))
				}
				time.Sleep(50 * time.Microsecond)
			}
		}
		w.race(move,
			plant("link", func(name string) error { return unix.Symlinkat("..", folder, name) }),
			plant("hook", func(name string) error {
				file, err := unix.Openat(folder, name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o755)
				unix.Close(file)
				return err
			}))
		if moved.Load() == 0 || made.Load() == 0 {
			w.Errorf("only %d moves and %d creates succeeded", moved.Load(), made.Load())
		}
	})
}

// Every version of the rule file denies the same two files, by different rows, and allows a third. No moment between versions may differ.
func TestRaceRuleChanges(t *testing.T) {
	each(t, func(w *world) {
		w.files("keys/hidden")
		w.put(w.src+"/frozen", "frozen")
		w.put(w.src+"/public", "public")
		version := func(n int) []byte {
			hide := []string{"hidden", "/keys", "keys/*", "**/keys/h*"}[n%4]
			return fmt.Appendf(nil, `{"permissions": {"deny": ["Read(%s)", "Edit(%s)", "Read(round-%d)"]}}`, hide, []string{"frozen", "/fro*"}[n%2], n)
		}
		rules := w.put(w.tmp+"/rules/rules.json", string(version(0)))
		w.mount("--rules", rules)
		last := 0
		change := func(round int) {
			last = round
			next := w.tmp + "/rules/next"
			switch kept := w.tmp + "/rules/kept" + strconv.Itoa(round%2); round % 3 {
			case 0:
				w.noError(os.WriteFile(rules, version(round), 0o644))
			case 1:
				w.noError(errors.Join(os.WriteFile(next, version(round), 0o644), os.Rename(next, rules)))
			default:
				w.noError(errors.Join(os.WriteFile(kept, version(round), 0o644), os.Symlink(kept, next), os.Rename(next, rules)))
			}
			time.Sleep(time.Millisecond)
		}
		denied := func(int) {
			_, err := readAll(w.mnt + "/keys/hidden")
			w.fails("read of the hidden file", err, unix.ENOENT)
			w.refused("write to the frozen file", os.WriteFile(w.mnt+"/frozen", nil, 0o644))
			w.refused("rename of the frozen file", unix.Rename(w.mnt+"/frozen", w.mnt+"/thawed"))
		}
		allowed := func(int) {
			w.noError(errors.Join(os.WriteFile(w.mnt+"/next", []byte("public"), 0o644), unix.Rename(w.mnt+"/next", w.mnt+"/public")))
		}
		w.race(change, denied, allowed)
		newest := "round-" + strconv.Itoa(last)
		w.files(newest, "round-0")
		w.eventually("the last version alone is in force", func() bool { return !w.readable(newest) && w.readable("round-0") })
	})
}
