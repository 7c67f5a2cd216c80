package test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// killedWriter is a script that commits a row to dev.db, and dies in the middle of a larger transaction.
func killedWriter(mode string) string {
	return `sqlite3 dev.db 'pragma journal_mode=` + mode + `; create table if not exists t (n); insert into t values (1); pragma cache_size=1;
		begin; insert into t select zeroblob(4000) from generate_series(1, 50)' '.system kill -9 $PPID' >/dev/null 2>&1 || true; sleep 0.05`
}

func TestSidecarsAreGuardedWithTheirDatabase(t *testing.T) {
	for name, flags := range map[string][]string{
		"built-in": nil, "deny": {"--no-builtin", "data", "--deny", "Edit(dev.db)"}, "ask": {"--no-builtin", "data", "--ask", "Edit(dev.db)"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.sh(w.src, killedWriter("wal")+"; touch other")
				w.mount(flags...)
				w.put(w.src+"/dev.db-journal", "\x00made since the mount")
				for _, file := range []string{"dev.db", "dev.db-wal", "dev.db-shm", "dev.db-journal"} {
					for _, script := range []string{"rm -f F", "mv F away", "mv -f other F", "true > F", "truncate -s 0 F"} {
						if script = strings.ReplaceAll(script, "F", file); w.exec(w.mnt, "sh", "-c", script).status == 0 {
							w.Fatalf("allowed: %s", script)
						}
					}
					w.refused("truncating "+file, os.Truncate(w.mnt+"/"+file, 0))
				}
				w.equal("rows", w.sh(w.src, "sqlite3 dev.db 'select count(*) from t'"), "1\n")
			})
		})
	}
}

func TestSQLiteRecoversAndTidiesWithNoAsk(t *testing.T) {
	for _, mode := range []string{"delete", "truncate", "persist", "wal"} {
		t.Run(mode, func(t *testing.T) {
			each(t, func(w *world) {
				w.sh(w.src, killedWriter(mode))
				work := "sqlite3 -bail dev.db 'pragma journal_mode=" + mode + `; pragma journal_size_limit=0; insert into t values (2);
					pragma wal_checkpoint(truncate); vacuum; pragma journal_mode=delete' >/dev/null && ls`
				w.prints(w.confined(w.src, work), "dev.db")
				w.mount()
				w.sh(w.mnt, killedWriter(mode))
				w.equal("what is left", w.sh(w.mnt, work), "dev.db\n")
				w.sh(w.mnt, "sqlite3 'file:dev.db?nolock=1' 'insert into t values (3)'")
				w.expectAsks()
				w.equal("rows", w.sh(w.src, "sqlite3 dev.db 'select count(*) from t'"), "5\n")
			})
		})
	}
}

func TestOnlyTheProgramThatHasADatabaseOpenDropsItsSidecars(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, killedWriter("wal"))
		w.mount()
		w.sh(w.mnt, "sqlite3 dev.db 'select * from t' '.system rm -f dev.db-wal; true'")
		w.expectAsks("dev.db-wal")
		w.put(w.src+"/dev.db-journal", "x")
		held := w.openToLock(w.mnt+"/dev.db", os.O_RDWR)
		w.must(unix.FcntlFlock(held.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Len: 1}))
		w.must(os.Remove(w.mnt + "/dev.db-journal"))
	})
}

func TestReadOnlyMountReadsAWALAndOpensNothingForWriting(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, killedWriter("wal"))
		w.mount("--read-only")
		watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		w.must(err)
		defer unix.Close(watch)
		_, err = unix.InotifyAddWatch(watch, w.src, unix.IN_CLOSE_WRITE)
		w.must(err)
		const count = "sqlite3 dev.db 'select count(*) from t'"
		w.equal("rows", w.sh(w.mnt, count), "1\n")
		w.unmount()
		_, err = unix.Read(watch, make([]byte, 4096))
		w.fails("finding a file that was open for writing", err, unix.EAGAIN)

		w.mount("--read-only")
		w.put(w.tmp+"/count", "cd "+w.mnt+"; "+count+" 2>&1; true")
		got := w.sh(w.src, "sqlite3 dev.db 'insert into t values (2)' '.system sh ../count'")
		if got != "2\n" {
			w.contains(got, "database is locked")
		}
	})
}

func TestADeniedDatabaseCannotBeReadOrChangedThroughItsWAL(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, killedWriter("wal")+"; echo text | tee work work-journal")
		w.mount("--deny", "Read(dev.db)", "--deny", "Read(work)")
		_, err := os.ReadFile(w.mnt + "/dev.db-wal")
		w.refused("reading", err)
		w.equal("a file that is no sidecar", w.read(w.mnt+"/work-journal"), "text\n")
		w.unmount()
		w.mount("--deny", "Edit(dev.db)")
		w.refused("appending", w.tryAppend("dev.db-wal"))
		const count = "sqlite3 dev.db 'select count(*) from t'"
		w.equal("rows", w.sh(w.mnt, count), "1\n")
		w.sh(w.src, count)
		w.equal("rows once the host has tidied up", w.sh(w.mnt, count+"; "+count), "1\n1\n")
	})
}
