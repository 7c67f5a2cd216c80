package test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
)

func TestReadDeniedNamesAreAbsent(t *testing.T) {
	each(t, func(w *world) {
		denied := []string{".env", "web/.env.local", "tls/Server.PEM", "vault/db/password", "notes.txt"}
		allowed := []string{".env.example", "tls/README", "vaulted", "web/notes.txt"}
		w.files(denied...)
		w.files(allowed...)
		w.mount("--deny", "*.pem", "--deny", "Read(vault/**)", "--deny", "Read(/notes.txt)")
		w.hidden(denied...)
		w.shown(allowed...)

		w.files("new/later.pem", "new/later.txt")
		w.eventually("the host's new folder appears", func() bool { return w.listed("new/later.txt") })
		w.hidden("new/later.pem")
		w.equal("files that grep finds", w.sh(w.mnt, "grep -rl "+secret+" . | wc -l"), "5\n")
	})
}

func TestRefusalsDoNotShowWhetherANameExists(t *testing.T) {
	each(t, func(w *world) {
		w.files("AAA.key")
		w.mount("--deny", "*.key")
		try := func(name string) string {
			said := w.exec(w.mnt, "sh", "-c", `stat $0; cat $0; echo >$0; mkdir $0; ln -s x $0; rm $0; grep $0 .denyfs-refusals`, name+".key")
			w.contains(said.stdout, "*.key")
			return strings.ReplaceAll(said.stdout+said.stderr, name, "")
		}
		w.equal("answers for a name that exists", try("AAA"), try("BBB"))
		w.equal("the source", w.list(w.src), []string{"AAA.key"})
	})
}

func TestFolderThatOnlyLooksEmptyIsExplained(t *testing.T) {
	each(t, func(w *world) {
		w.files("removed/private", "replaced/private", "plain/private", "plain/file")
		w.mount("--deny", "private")
		w.must(os.Mkdir(w.mnt+"/new", 0o755))
		w.fails("rmdir of a folder that shows a file", syscall.Rmdir(w.mnt+"/plain"), syscall.ENOTEMPTY)
		w.fails("rmdir", syscall.Rmdir(w.mnt+"/removed"), syscall.ENOTEMPTY)
		w.fails("rename", syscall.Rename(w.mnt+"/new", w.mnt+"/replaced"), syscall.ENOTEMPTY)
		told := w.read(w.mnt + "/.denyfs-refusals")
		w.contains(told, "/removed`: the folder looks empty", "/replaced`: the folder looks empty")
		w.equal("it tells of the plain folder, or of the name", strings.Contains(told, "plain") || strings.Contains(told, "private"), false)
		w.equal("the rule", w.audited(func(r audit.Record) bool { return r.Op == "rmdir" }).Rule, "private")
	})
}

func TestRefusalIsToldInThreePlaces(t *testing.T) {
	each(t, func(w *world) {
		w.files("a.key")
		rules := w.put(w.tmp+"/rules.json", "// Keys.\n{\"permissions\": {\"deny\": [\"Read(*.key)\"]}}")
		w.mount("--rules", rules)
		w.hidden("a.key")
		got := w.audited(func(r audit.Record) bool { return r.Path == w.src+"/a.key" })
		w.equal("the record", got, audit.Record{
			Verdict: audit.Deny, Cause: audit.CauseRule, Face: "read", Op: "lookup", Path: w.src + "/a.key", Rule: "Read(*.key)", Source: rules + ":2",
			Time: got.Time, PID: got.PID, Sentence: got.Sentence,
			Program: got.Program, Project: w.src, Session: w.statusOf(w.mnt).Session,
		})
		w.equal("the record has a time and a process", !got.Time.IsZero() && got.PID != 0, true)
		w.contains(got.Sentence, "a.key", "Read(*.key)", rules+":2")
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), got.Sentence)
		w.equal("the view", w.list(w.mnt), []string(nil))
		w.refused("writing the refusals", os.WriteFile(w.mnt+"/.denyfs-refusals", nil, 0))
		w.unmount()
		w.contains(w.read(w.logFile), got.Sentence)
	})
}

func TestNothingChangesAWriteDeniedFolder(t *testing.T) {
	each(t, func(w *world) {
		w.files("fixed/file", "loose")
		w.sh(w.src, "mkdir fixed/folder; setfattr -n user.kept -v 1 fixed/file")
		const fingerprint = `find . -printf '%p %m %n %s %C@\n' | sort`
		before := w.sh(w.src, fingerprint)
		w.mount("--deny", "Edit(/fixed)")

		file, fresh, loose := w.mnt+"/fixed/file", w.mnt+"/fixed/fresh", w.mnt+"/loose"
		open := func(path string, flags int) error { _, err := unix.Open(path, flags, 0o644); return err }
		reader, err := os.Open(file)
		w.must(err)
		for what, err := range map[string]error{
			"open to write":    open(file, unix.O_WRONLY),
			"open to empty":    open(file, unix.O_RDONLY|unix.O_TRUNC),
			"create":           open(fresh, unix.O_CREAT),
			"truncate":         os.Truncate(file, 1),
			"chmod":            os.Chmod(file, 0o600),
			"chmod by handle":  reader.Chmod(0o600),
			"chown":            os.Chown(file, os.Getuid(), os.Getgid()),
			"utimes":           os.Chtimes(file, time.Unix(9, 0), time.Unix(9, 0)),
			"setxattr":         unix.Setxattr(file, "user.new", nil, 0),
			"removexattr":      unix.Removexattr(file, "user.kept"),
			"mkdir":            os.Mkdir(fresh, 0o755),
			"mknod":            unix.Mkfifo(fresh, 0o644),
			"symlink":          os.Symlink("file", fresh),
			"link in":          os.Link(loose, fresh),
			"link out":         os.Link(file, w.mnt+"/twin"),
			"unlink":           unix.Unlink(file),
			"rmdir":            unix.Rmdir(w.mnt + "/fixed/folder"),
			"rename onto":      os.Rename(loose, file),
			"rename away":      os.Rename(file, w.mnt+"/away"),
			"rename the whole": os.Rename(w.mnt+"/fixed", w.mnt+"/away"),
			"exchange":         unix.Renameat2(unix.AT_FDCWD, loose, unix.AT_FDCWD, file, unix.RENAME_EXCHANGE),
		} {
			w.refused(what, err)
		}
		w.shown("fixed/file")
		w.equal("the source", w.sh(w.src, fingerprint), before)
	})
}

func TestFolderMovesOnlyIfItsVerdictsStay(t *testing.T) {
	each(t, func(w *world) {
		w.files("ops/prod/token", "draft/release.yml", "app/.env", "app/code")
		w.mount("--deny", "Read(/ops/prod/token)", "--deny", "Edit(/ci/release.yml)")
		w.refused("moving a denied file out", os.Rename(w.mnt+"/ops", w.mnt+"/other"))
		w.refused("moving a file into a denied place", os.Rename(w.mnt+"/draft", w.mnt+"/ci"))
		w.refused("linking a denied place elsewhere", os.Symlink("draft", w.mnt+"/ci"))
		w.must(os.Rename(w.mnt+"/app", w.mnt+"/service"))
		w.hidden("service/.env")
		w.shown("service/code")

		w.equal("rm -r fails", w.exec(w.mnt, "rm", "-rf", "service").status, 1)
		w.equal("what rm -r left", w.list(w.src+"/service"), []string{".env"})
	})
}

func TestReadOnlyMount(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		w.mount("--read-only")
		w.shown("file")
		w.fails("write", os.WriteFile(w.mnt+"/file", nil, 0), syscall.EROFS)
		w.fails("mkdir", os.Mkdir(w.mnt+"/folder", 0o755), syscall.EROFS)
		w.equal("check --write", w.denyfs("check", "--write", w.mnt+"/file").status, 1)
	})
}

func TestEverydayWorkEndsAsOnTheDisk(t *testing.T) {
	const work = `
		umask 027; mkdir -p a/b; printf 1 > a/one; printf 2 >> a/one; ln a/one a/twin; printf 3 >> a/twin
		ln -s ../one a/b/link; cat a/b/link; mkfifo pipe; printf x > $'odd\377\n'
		chmod g+s a/b; mkdir a/b/inherits; mv a/b moved; truncate -s 64M holes; touch -d @86400 holes
		cp /bin/echo program; ./program ran; setfattr -n user.note -v kept holes; getfattr -d holes
		stat -c '%Y %b' holes; stat -f -c '%b %S' .; rmdir moved 2>&1 || true; mkdir "$(printf %0300d 0)" 2>&1 || true
		exec 3<> gone; rm gone; printf abc >&3; stat -L -c '%s %h' /dev/fd/3`
	const survey = `find . ! -type d -printf '%p %y %m %n %s %u %l\n' -o -printf '%p %m %u\n' | sort`
	each(t, func(w *world) {
		disk := w.tmp + "/disk"
		w.must(os.Mkdir(disk, 0o755))
		w.mount()
		w.equal("what the work printed", w.sh(w.mnt, work), w.sh(disk, work))
		w.equal("the view", w.sh(w.mnt, survey), w.sh(disk, survey))
		w.equal("the source", w.sh(w.src, survey), w.sh(disk, survey))
		w.equal("inode numbers", w.sh(w.mnt, "ls -iR"), w.sh(w.src, "ls -iR"))
	})
}
