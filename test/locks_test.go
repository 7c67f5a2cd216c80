package test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// lockKinds takes a lock on all of a file without waiting, in each of the kernel's three ways.
var lockKinds = map[string]func(file *os.File, exclusive bool) error{
	"flock": func(file *os.File, exclusive bool) error {
		return unix.Flock(int(file.Fd()), map[bool]int{false: unix.LOCK_SH, true: unix.LOCK_EX}[exclusive]|unix.LOCK_NB)
	},
	"record":    func(file *os.File, exclusive bool) error { return lockBytes(file, unix.F_SETLK, exclusive, 0, 0) },
	"open file": func(file *os.File, exclusive bool) error { return lockBytes(file, unix.F_OFD_SETLK, exclusive, 0, 0) },
}

func lockBytes(file *os.File, command int, exclusive bool, start, length int64) error {
	kind := map[bool]int16{false: unix.F_RDLCK, true: unix.F_WRLCK}[exclusive]
	return unix.FcntlFlock(file.Fd(), command, &unix.Flock_t{Type: kind, Start: start, Len: length})
}

func (w *world) openToLock(path string, flags int) *os.File {
	w.Helper()
	file, err := os.OpenFile(path, flags, 0o644)
	w.must(err)
	w.Cleanup(func() { file.Close() }) // Or the garbage collector could close it first.
	return file
}

func TestLocksHoldBetweenTheMountAndTheHost(t *testing.T) {
	each(t, func(w *world) {
		w.files("f")
		w.mount()
		for kind, lock := range lockKinds {
			rival := lock
			if kind == "record" {
				rival = lockKinds["open file"] // a process's record locks never conflict with its own
			}
			for _, sides := range [][2]string{{w.src, w.mnt}, {w.mnt, w.src}, {w.mnt, w.mnt}} {
				holder, other := w.openToLock(sides[0]+"/f", os.O_RDWR), w.openToLock(sides[1]+"/f", os.O_RDWR)
				w.eventually("the last round's locks are gone", func() bool { return lock(holder, true) == nil })
				w.fails(kind+" lock against an exclusive one", rival(other, false), syscall.EAGAIN)
				w.must(errors.Join(lock(holder, false), rival(other, false), holder.Close()))
				w.eventually("a closed file's lock is gone", func() bool { return rival(other, true) == nil })
				w.must(other.Close())
			}
		}
	})
}

func TestRecordLocksKeepTheirRanges(t *testing.T) {
	each(t, func(w *world) {
		w.files("f")
		w.mount()
		host, inside := w.openToLock(w.src+"/f", os.O_RDWR), w.openToLock(w.mnt+"/f", os.O_RDWR)
		w.must(errors.Join(lockBytes(host, unix.F_OFD_SETLK, true, 10, 5), lockBytes(inside, unix.F_SETLK, true, 15, 5)))
		found := unix.Flock_t{Type: unix.F_RDLCK}
		w.must(unix.FcntlFlock(inside.Fd(), unix.F_GETLK, &found))
		w.equal("the lock in the way", [3]int64{int64(found.Type), found.Start, found.Len}, [3]int64{unix.F_WRLCK, 10, 5})
		w.fails("a lock on the mount's range", lockBytes(host, unix.F_OFD_SETLK, false, 19, 1), syscall.EAGAIN)
	})
}

func TestCloseEndsRecordLocksThoughTheFileStaysOpenElsewhere(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		for name, flags := range map[string]int{"new": os.O_WRONLY | os.O_CREATE | os.O_EXCL, "both": os.O_RDWR | os.O_CREATE, "read": os.O_RDONLY | os.O_CREATE} {
			file := w.openToLock(w.mnt+"/"+name, flags)
			w.must(lockKinds["record"](file, name != "read"))
			child := exec.Command("sleep", "600")
			child.ExtraFiles = []*os.File{file}
			w.start(child)
			w.must(file.Close())
			w.equal("the host's lock on "+name, lockKinds["open file"](w.openToLock(w.src+"/"+name, os.O_RDWR), true), nil)
		}
	})
}

func TestWaitForALockEndsWithItsReleaseOrASignal(t *testing.T) {
	each(t, func(w *world) {
		w.files("f", "other")
		w.mount()
		host := w.openToLock(w.src+"/f", os.O_RDWR)
		w.must(lockKinds["flock"](host, true))
		patient := w.start(exec.Command("flock", w.mnt+"/f", "true"))
		w.equal("status of a waiter that was signalled", w.exec(w.mnt, "timeout", "0.3", "flock", "f", "true").status, 124)
		w.shown("other")
		w.equal("the other waiter has the lock", exited(patient), false)
		w.must(errors.Join(host.Close(), patient.Wait()))
	})
}

func TestCrowdThatWaitsForALockTakesNoThreads(t *testing.T) {
	each(t, func(w *world) {
		const crowd = 200
		w.files("f", "other")
		w.mount()
		holder := w.openToLock(w.src+"/f", os.O_RDWR)
		w.must(lockKinds["flock"](holder, true))
		var waiters sync.WaitGroup
		for range crowd {
			file := w.openToLock(w.mnt+"/f", os.O_RDWR)
			waiters.Go(func() {
				err := error(unix.EINTR)
				for errors.Is(err, unix.EINTR) {
					err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
				}
				w.noError(errors.Join(err, file.Close()))
			})
		}
		w.eventually("all are waiting", func() bool {
			calls, _ := filepath.Glob("/proc/self/task/*/syscall")
			return len(slices.DeleteFunc(calls, func(call string) bool {
				text, _ := os.ReadFile(call)
				return !strings.HasPrefix(string(text), strconv.Itoa(unix.SYS_FLOCK)+" ")
			})) == crowd
		})
		w.shown("other")
		if threads := len(w.list(fmt.Sprintf("/proc/%d/task", w.daemon.Process.Pid))); threads > crowd/2 {
			w.Errorf("the daemon has %d threads", threads)
		}
		w.must(holder.Close())
		w.promptly("each has had the lock", waiters.Wait)
	})
}

// sqlite runs statements one by one, and returns how many of them were not refused as busy.
func sqlite(database string, statements int) (committed int, err error) {
	const insert = "insert into t values (1) returning 'tried';\n"
	for range statements / 20 {
		session := exec.Command("sqlite3", "-cmd", ".timeout 300", database)
		session.Stdin = strings.NewReader(strings.Repeat(insert, 20))
		var complaints strings.Builder
		session.Stderr = &complaints
		_ = session.Run() // its complaints say what went wrong
		busy := strings.Count(complaints.String(), "database is locked")
		if busy != strings.Count(complaints.String(), "\n") {
			return 0, errors.New(complaints.String())
		}
		committed += 20 - busy
	}
	return committed, nil
}

func TestSQLiteSharedWithTheHostLosesNoCommit(t *testing.T) {
	for _, mode := range []string{"wal", "delete"} {
		t.Run(mode, func(t *testing.T) {
			each(t, func(w *world) {
				w.sh(w.src, "sqlite3 app.db 'pragma journal_mode="+mode+"; create table t (n)'")
				w.mount()
				counts, failures := make(chan int, 3), make(chan error, 3)
				for _, root := range []string{w.src, w.mnt, w.mnt} {
					go func() {
						n, err := sqlite(root+"/app.db", 100)
						counts <- n
						failures <- err
					}()
				}
				total := <-counts + <-counts + <-counts
				alone, err := sqlite(w.mnt+"/app.db", 20)
				w.must(errors.Join(err, <-failures, <-failures, <-failures))
				w.equal("commits from the mount once it is alone", alone, 20)
				w.equal("the database", w.sh(w.src, "sqlite3 app.db 'pragma integrity_check; select count(*) from t'"),
					"ok\n"+strconv.Itoa(total+alone)+"\n")
			})
		})
	}
}

func TestSQLiteHeldOpenByOneSideWorksOrIsBusyOnTheOther(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "sqlite3 app.db 'pragma journal_mode=wal; create table t (n)'")
		w.mount()
		want := 0
		for _, sides := range [][2]string{{w.src, w.mnt}, {w.mnt, w.src}} {
			holder := exec.Command("sqlite3", "-bail", sides[0]+"/app.db")
			input, errIn := holder.StdinPipe()
			output, errOut := holder.StdoutPipe()
			w.must(errors.Join(errIn, errOut))
			w.start(holder)
			_, errIn = fmt.Fprintln(input, "insert into t values (1); select 'open';")
			_, errOut = bufio.NewReader(output).ReadString('\n')
			w.must(errors.Join(errIn, errOut))
			if other := w.exec(sides[1], "sqlite3", "app.db", "insert into t values (2)"); other.status == 0 {
				want++
			} else {
				w.contains(other.stderr, "database is locked")
			}
			_, errIn = fmt.Fprintln(input, "insert into t values (3);")
			w.must(errors.Join(errIn, input.Close(), holder.Wait()))
			want += 2
		}
		w.equal("rows", w.sh(w.src, "sqlite3 app.db 'select count(*) from t'"), strconv.Itoa(want)+"\n")
	})
}

func TestReadUnderALockSeesWhatTheLastHolderAppended(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/f", "x")
		time.Sleep(1100 * time.Millisecond) // an older file is read through the kernel's cache
		w.mount()
		host, inside := w.openToLock(w.src+"/f", os.O_WRONLY|os.O_APPEND), w.openToLock(w.mnt+"/f", os.O_RDONLY)
		for size := int64(2); size < 3000; size++ {
			_, err := host.WriteString("x")
			w.must(errors.Join(err, lockKinds["flock"](inside, false)))
			_, err = inside.ReadAt(make([]byte, 1), size-1)
			w.must(errors.Join(err, unix.Flock(int(inside.Fd()), unix.LOCK_UN)))
		}
	})
}

func TestReadLocksOutlastALaterWriteLockAndNameTheirHolder(t *testing.T) {
	each(t, func(w *world) {
		w.files("f")
		w.mount()
		reader, writer := w.openToLock(w.mnt+"/f", os.O_RDONLY), w.openToLock(w.mnt+"/f", os.O_RDWR)
		w.must(errors.Join(lockBytes(reader, unix.F_SETLK, false, 0, 1), lockBytes(writer, unix.F_SETLK, true, 5, 1)))
		host := w.openToLock(w.src+"/f", os.O_RDWR)
		w.fails("a write lock on the read lock's byte", lockBytes(host, unix.F_OFD_SETLK, true, 0, 1), syscall.EAGAIN)
		const ask = `import fcntl, struct
print(struct.unpack("hhqqi", fcntl.fcntl(open("f"), fcntl.F_GETLK, struct.pack("hhqqi", fcntl.F_RDLCK, 0, 0, 0, 0)))[4])`
		w.equal("the holder", w.exec(w.mnt, "python3", "-c", ask).stdout, fmt.Sprintln(os.Getpid()))
		w.must(errors.Join(reader.Close(), writer.Close()))
	})
}
