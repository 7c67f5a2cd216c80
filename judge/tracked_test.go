package judge

import (
	"testing"
	"time"
)

func TestStandInComesFromTheIndexAlone(t *testing.T) {
	r := newRig(t)
	r.sh("put key.pem gone.pem secrets/db/k; chmod +x key.pem; ln -s key.pem link.pem; commit")
	committed := r.subject("key.pem").Stat
	r.sh("echo more >> key.pem; rm gone.pem; put new.pem secrets/db/new secrets/other/k")
	r.start("Read(*.pem)", "Read(secrets/**)")
	got, notice := r.told(r.op("lookup key.pem"))
	if st := got.Substitute.Stat; st.Size != committed.Size || !st.Ctime.Equal(committed.Ctime) || st.Mode&0o100 == 0 || notice.Notice != "" {
		t.Errorf("stand-in %+v for %+v, with %+v", st, committed, notice)
	}
	if got, again := r.told(r.op("lookup link.pem")); !got.Substitute.Stat.IsSymlink() || again.Notice != "" {
		t.Errorf("stand-in %+v for a link, with %+v", got.Substitute.Stat, again)
	}
	r.expect("stand-in", "lookup gone.pem", "lookup secrets", "lookup secrets/db", "list secrets/db", "lookup secrets/db/k")
	r.expect("hidden", "lookup new.pem", "lookup secrets/db/new", "lookup secrets/other")
	r.expect("refused", "read key.pem", "read gone.pem", "readlink link.pem", "unlink key.pem")

	r.sh("git rm -q --cached gone.pem; git update-index --skip-worktree link.pem; git add -N new.pem")
	r.expect("hidden", "lookup gone.pem", "lookup link.pem")
	r.expect("stand-in", "lookup new.pem")
}

func TestStandInsInEveryKindOfRepository(t *testing.T) {
	const origin = "mkdir ../origin; (cd ../origin; put k.pem; commit); "
	const submodule = "git -c protocol.file.allow=always submodule -q add "
	for name, script := range map[string]string{
		"nested":                "put a; commit; put d/k.pem; cd d; commit",
		"tracked from outside":  "put d/k.pem; commit; git init -q d",
		"source in a subfolder": "put d/k.pem; cd ..; git init -q; git add src",
		"worktree":              origin + "git -C ../origin worktree add -q ../src/d",
		"submodule":             origin + "git init -q; " + submodule + "\"$PWD/../origin\" d",
		"split index":           "put d/k.pem; commit; git update-index --split-index --index-version 4",
		"sha256":                "put d/k.pem; git init -q --object-format=sha256; git add d",
		"linked git folder":     "put d/k.pem; commit; mv .git real; ln -s real .git",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).start("Read(*.pem)")
			r.expect("hidden", "lookup d/k.pem")
			r.sh(script)
			r.expect("stand-in", "lookup d/k.pem")
			r.expect("hidden", "lookup d/other.pem")
		})
	}
}

func TestUnreadableIndexRefusesDeniedNames(t *testing.T) {
	for name, damage := range map[string]string{
		"corrupt": "head -c 70 old > .git/index",
		"huge":    "truncate -s 1T .git/index",
		"FIFO":    "mkfifo .git/index",
		"symlink": "ln -s ../old .git/index",
		"folder":  "mkdir .git/index",
		"foreign": "mv old .git/index; mkdir ../other; mv .git ../other; sleep 0.05; echo 'gitdir: ../other/.git' > .git",
		"no file": "rm -r .git; mkfifo .git",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh("put a k.pem .env d/k.pem; commit; mv .git/index old")
			r.start("Read(*.pem)").sh(damage)
			r.expect("refused", "lookup k.pem", "lookup absent.pem", "read .env")
			r.expect("hidden", "lookup .env.absent")
			r.expect("not_ready", "rename d e")
			r.expect("allowed", "rename a b")
			r.expect("allowed", "read a", "read .git/index")
		})
	}
}

func TestHiddenRepositorySpeaksForNothing(t *testing.T) {
	r := newRig(t)
	r.sh("put secrets/k d/k.pem; (cd secrets; commit; echo junk > .git/index); (cd d; commit)")
	r.start("Read(secrets)", "Read(*.pem)", "Read(/d/.git)")
	r.expect("hidden", "lookup secrets", "lookup secrets/k", "lookup d/k.pem")
}

func TestTimesShiftOnlyWhereGitWouldOpenADeniedFile(t *testing.T) {
	r := newRig(t)
	// The edit has to fall in the second of the file's entry.
	for sameSecond := false; !sameSecond; {
		r.sh("rm -rf .git; put k.pem edited untouched; commit; touch -r k.pem .git/index")
		before := r.subject("edited").Stat.Ctime
		r.sh("sleep 0.02; echo EDITED > edited")
		sameSecond = r.subject("edited").Stat.Ctime.Unix() == before.Unix()
	}
	shown := func(name string) (mtime, ctime time.Duration, fleeting bool) {
		op := r.op("lookup " + name)
		got := r.rule(op)
		if got.Stat == nil {
			return 0, 0, got.Fleeting
		}
		return got.Stat.Mtime.Sub(op.Stat.Mtime), got.Stat.Ctime.Sub(op.Stat.Ctime), got.Fleeting
	}
	expect := func(name string, mtime, ctime time.Duration, fleeting bool) {
		t.Helper()
		if m, c, f := shown(name); m != mtime || c != ctime || f != fleeting {
			t.Errorf("%s: mtime +%v, ctime +%v, fleeting %v; want +%v, +%v, %v", name, m, c, f, mtime, ctime, fleeting)
		}
	}
	dropped := 0
	r.start().judge.OnChange(func() { dropped++ })
	r.expect("allowed", "read .git/index")
	expect(".git/index", 0, 0, false)
	expect("edited", 0, 0, false)

	r.setRules("Read(*.pem)")
	r.expect("allowed", "read .git/index", "read .git/index")
	r.sh("touch -r k.pem .git/index.lock")
	expect(".git/index", time.Second, 0, true)
	expect(".git/index.lock", time.Second, 0, true)
	r.pass(2 * time.Second)
	expect("edited", 0, time.Second, true)
	expect("untouched", 0, 0, false)
	if dropped != 1 {
		t.Errorf("the caches were dropped %d times, want once", dropped)
	}
}

func TestCommittedEnvFileOutlivesADeletedIndex(t *testing.T) {
	r := newRig(t)
	r.sh("put a/.env a/edited/.env b/.env; (cd a; commit; git worktree add -q ../side); (cd b; commit)")
	r.start().expect("allowed", "unlink a/.git/index", "unlink side/.git")
	r.sh("rm -r a/.git side/.git b/.git; echo x >> a/edited/.env")
	r.expect("allowed", "lookup a/.env", "unlink a/.env", "unlink side/edited/.env")
	r.expect("refused", "unlink a/edited/.env", "unlink b/.env")
}
