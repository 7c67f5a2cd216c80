package test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The binary is given 256 MiB of memory and 5 s of processor time, which a loaded machine does not use up.
func TestScaleLimitsUnderACap(t *testing.T) {
	asUser(t, func(w *world) {
		deny := func(rows string) string { return `{"permissions": {"deny": [` + rows + `"Read(x)"]}}` }
		huge := w.put(w.tmp+"/huge.json", "")
		w.must(os.Truncate(huge, 64<<30))
		for limit, file := range map[string]string{
			"4 MiB":       huge,
			"100 levels":  w.put(w.tmp+"/deep.json", strings.Repeat("[", 4<<20)),
			"20,000 rows": w.put(w.tmp+"/rows.json", deny(strings.Repeat(`"Read(a/*/b)",`, 150_000))),
			"4,096 bytes": w.put(w.tmp+"/long.json", deny(`"Read(`+strings.Repeat("*a", 2_000_000)+`)",`)),
			"1,024 brace": w.put(w.tmp+"/brace.json", deny(`"Read(`+strings.Repeat("{a,b}", 800)+`)",`)),
		} {
			done := w.exec(w.tmp, "prlimit", "--data="+strconv.Itoa(256<<20), "--cpu=5", "denyfs", "mount", "--rules", file, w.src, w.mnt)
			w.equal("the status past "+limit, done.status, 2)
			w.contains(done.stderr, limit, file)
		}
	})
}

// plant makes count empty files in the source, perFolder to a folder. One in a hundred ends in .key.
func (w *world) plant(top string, count, perFolder int) {
	for i := range count {
		folder := fmt.Sprintf("%s/%s/%d/%d", w.src, top, i/perFolder/100, i/perFolder%100)
		if i%perFolder == 0 {
			w.must(os.MkdirAll(folder, 0o755))
		}
		suffix := ".go"
		if i%100 == 0 {
			suffix = ".key"
		}
		w.must(unix.Mknod(folder+"/file-"+strconv.Itoa(i)+suffix, unix.S_IFREG|0o644, 0))
	}
}

// walk stats every file below folder, and counts them.
func (w *world) walk(folder string) (files int) {
	w.noError(filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
			_, err = entry.Info()
		}
		return err
	}))
	return files
}

// measure runs work on a new mount, which it leaves in place.
func (w *world) measure(what string, work func()) footprint {
	w.Helper()
	w.mount("--deny", "*.key")
	idle, start := w.footprint(), time.Now()
	work()
	took, after := time.Since(start), w.footprint()
	w.Logf("%s: %v, of which the daemon ran %v; %v", what, took.Round(time.Millisecond), after.cpu-idle.cpu, after)
	w.eventually("the daemon holds no descriptor for a file that is not open", func() bool { return w.footprint().descriptors <= idle.descriptors+2 })
	return after
}

func TestScaleWalk(t *testing.T) {
	for name, shape := range map[string]struct{ files, perFolder int }{
		"folder": {setting("FOLDER", 1000), 1 << 30},
		"tree":   {setting("TREE", 4000), 50},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				var usual footprint
				for _, files := range []int{shape.files, 10 * shape.files} {
					top := strconv.Itoa(files)
					w.plant(top, files, shape.perFolder)
					held := w.measure("a walk of "+top+" files", func() { w.equal("files shown", w.walk(w.mnt+"/"+top), files-files/100) })
					if files <= 100_000 && held.mib > 100 {
						w.Error("the daemon holds over 100 MiB")
					}
					if files == shape.files {
						usual = held
					} else {
						w.forgets(top, held, usual)
					}
					w.unmount()
				}
			})
		})
	}
}

// forgets checks memory at ten times the usual size, and that it is given back when the files go.
func (w *world) forgets(top string, held, usual footprint) {
	w.Helper()
	if held.mib > 10*usual.mib {
		w.Error("memory grew faster than the tree")
	}
	w.must(os.RemoveAll(w.src + "/" + top))
	// Below this, what the files take is lost among the garbage.
	const measurableMiB = 10
	if grown := held.mib - usual.mib; grown > measurableMiB {
		w.awaitRest() // The nodes of removed files are kept until watchers have been told of each.
		w.eventually("a third of the growth is given back", func() bool { return w.footprint().mib < held.mib-grown/3 })
		time.Sleep(time.Second)
		w.Logf("with the files removed: %v", w.footprint())
	}
}

// awaitRest returns after a second in which the daemon has hardly run.
func (w *world) awaitRest() {
	for {
		before := w.footprint().cpu
		time.Sleep(time.Second)
		if w.footprint().cpu-before < 50*time.Millisecond {
			return
		}
	}
}

// chore is a round of everyday work in a folder of its own, which it leaves as it found it.
func (w *world) chore(folder string, round int) {
	at, text := fmt.Sprintf("%s/%d", folder, round), strings.Repeat(folder, 1+round%200)
	err := errors.Join(os.MkdirAll(at, 0o755), os.WriteFile(at+"/new", []byte(text), 0o644), os.Rename(at+"/new", at+"/file"))
	content, readErr := readAll(at + "/file")
	w.refused("a write to a denied name", os.WriteFile(at+"/new.key", nil, 0o644))
	if w.noError(errors.Join(err, readErr, os.RemoveAll(at))); content != text {
		w.Errorf("%s reads as %s", at, abridged(content))
	}
}

func TestScaleClients(t *testing.T) {
	each(t, func(w *world) {
		// The same rounds in all, since ext4 takes longer to make a file the more it has just removed.
		rounds := 192 * setting("CHORES", 3)
		for _, clients := range []int{6, 64} {
			w.measure(fmt.Sprint(rounds, " rounds by ", clients, " clients"), func() {
				var running sync.WaitGroup
				for client := range clients {
					running.Go(func() {
						for round := range rounds / clients {
							w.chore(w.mnt+"/"+strconv.Itoa(client), round)
						}
					})
				}
				running.Wait()
			})
			w.unmount()
		}
	})
}

func TestScaleIdleMountUsesNoProcessor(t *testing.T) {
	each(t, func(w *world) {
		w.plant("tree", 2000, 50)
		w.mount("--deny", "*.key")
		w.walk(w.mnt)
		time.Sleep(time.Second)
		idle, before := time.Duration(setting("IDLE_SECONDS", 2))*time.Second, w.footprint()
		time.Sleep(idle)
		used := w.footprint().cpu - before.cpu
		w.Logf("the daemon ran %v in %v", used, idle)
		if used > idle/100+20*time.Millisecond {
			w.Error("that is over a hundredth of the time")
		}
	})
}
