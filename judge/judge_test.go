package judge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

func TestFaces(t *testing.T) {
	r := newRig(t)
	r.sh("put a key.pem secrets/k lock/f")
	r.start("Read(*.pem)", "Read(secrets/)", "Edit(/lock)")
	r.expect("allowed", "lookup a", "update a", "lookup absent", "list .", "read lock/f", "list lock", "getxattr lock/f", "create secrets2")
	r.expect("hidden", "lookup key.pem", "lookup absent.pem", "read key.pem", "getxattr key.pem", "lookup secrets", "list secrets", "read secrets/k")
	for _, name := range []string{"key.pem", "lock/f"} {
		for _, verb := range []string{"append", "update", "empty", "truncate", "setattr", "setxattr", "unlink", "an-unknown-op"} {
			r.expect("refused", verb+" "+name)
		}
		r.expect("refused", "rename a "+name, "rename "+name+" b", "exchange a "+name, "link "+name+" b")
	}
	r.expect("refused", "create new.pem", "mkdir new.pem", "mknod lock/p", "symlink lock/l a", "link a lock/l", "rmdir lock")
}

func TestRefusalDoesNotTellWhetherANameExists(t *testing.T) {
	r := newRig(t)
	r.sh("put there/key.pem there/.env there/secrets/k absent/other")
	r.start("Read(*.pem)", "Read(secrets/)")
	for _, name := range []string{"key.pem", ".env", "secrets"} {
		there, told := r.outcome(r.op("lookup there/" + name))
		absent, toldToo := r.outcome(r.op("lookup absent/" + name))
		if told.Absent || !toldToo.Absent {
			t.Errorf("%s: the person's records say absent %v and %v", name, told.Absent, toldToo.Absent)
		}
		told.Absent = true
		if there != absent || strings.ReplaceAll(fmt.Sprint(told), "/there/", "/absent/") != fmt.Sprint(toldToo) {
			t.Errorf("%s: %s with %v, but %s with %v", name, there, told, absent, toldToo)
		}
	}
}

func TestListingLeavesOutWhatIsDeniedAndReportsNothing(t *testing.T) {
	r := newRig(t)
	r.sh("put a key.pem; commit; put .env")
	entry := r.start("Read(*.pem)").rule(r.op("list .")).Entry
	for name, want := range map[string][2]bool{"a": {true, false}, "key.pem": {false, false}, ".env": {false, true}} {
		s := r.subject(name)
		if got := entry(&s); [2]bool{got.Allowed, got.Fleeting} != want || got.Substitute != nil {
			t.Errorf("%s: %+v, want allowed and fleeting %v", name, got, want)
		}
	}
	if records := r.taken(); len(records) > 0 {
		t.Errorf("reported %v", records)
	}
}

func TestEnvGroup(t *testing.T) {
	r := newRig(t)
	r.sh("put kept/.env edited/.env gone/.env mine/.env; commit; put new/.env a; echo x >> edited/.env; rm gone/.env")
	r.start("Read(/mine/.env)", "Edit(/locked)")
	r.expect("allowed", "lookup kept/.env", "read kept/.env", "unlink kept/.env", "rename kept/.env b", "create .env", "mkdir .env",
		"symlink new/.env.local ../.env")
	r.expect("refused", "append kept/.env", "rename a kept/.env", "exchange kept/.env a", "link kept/.env b", "symlink .env a",
		"symlink new/.envrc ../.env.example", "symlink new/.envrc ../.env.test", "symlink .env node_modules/.env", "symlink new/.env ../.env",
		"unlink edited/.env", "read mine/.env", "create locked/.env", "empty new/.env", "setattr new/.env")
	r.expect("stand-in", "lookup edited/.env", "read edited/.env", "lookup mine/.env")
	r.expect("hidden", "lookup gone/.env", "lookup new/.env", "read new/.env")

	readable := r.op("create .env")
	readable.Flags = unix.O_RDWR
	if !r.rule(readable).Screen {
		t.Error("a handle could read what the host fills in")
	}
	for words, want := range map[string]bool{"lookup new/.env": true, "setattr new/.env": true, "read new/.env": false} {
		op := r.op(words)
		op.Created = true
		if got := r.rule(op); got.Allowed != want || !got.Fleeting {
			t.Errorf("%s while it is being created: %+v", words, got)
		}
	}
	if !r.rule(r.op("create .env")).Fleeting {
		t.Error("a new env file's name may be cached")
	}
}

func TestCommittedFileThatAnEnvLinkLeadsToOutlivesItsIndex(t *testing.T) {
	r := newRig(t)
	r.sh("put vars/dev; ln -s vars/dev .env; commit")
	r.start().expect("refused", "append vars/dev")
	r.expect("allowed", "unlink .git/index")
	r.sh("rm .git/index")
	r.expect("allowed", "unlink vars/dev")
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	r := newRig(t)
	r.sh("put a")
	r.start()
	op := r.op("rename a b")
	op.To.Unread = r.src
	want := fmt.Sprintf("Refused to write `%s/b`: the identity of `%[1]s` could not be read, "+
		"so the write deny rules anchored at a home could not be checked.", r.src)
	if got, record := r.outcome(op); got != "unread" || record.Sentence != want {
		t.Errorf("%s: %s", got, record.Sentence)
	}
	r.snapshot.Store(nil)
	r.expect("not_ready", "lookup a", "list .", "create b")
}

func TestNewRulesApplyAtOnce(t *testing.T) {
	r := newRig(t)
	r.sh("put d/a")
	r.start().expect("allowed", "read d/a")
	r.setRules("Read(/d)")
	r.expect("hidden", "read d/a")
}

func TestSentences(t *testing.T) {
	r := newRig(t)
	r.sh("put 'a[1]/.env'")
	r.start("Read(*.pem)")
	r.sentence("lookup k.pem", "read `"+r.src+"/k.pem`", "`Read(*.pem)`", "rules.json:7", "change that rule")
	if got := r.sentence("lookup \x1b[2J\n.pem", `\x1b[2J\n.pem`); strings.ContainsAny(got, "\x1b\n") {
		t.Errorf("%q is not plain text", got)
	}
	_, flag, _ := strings.Cut(r.sentence("read a[1]/.env", "built-in env"), "--allow '")
	r.setRules("allow " + strings.TrimSuffix(flag, "'`."))
	r.expect("allowed", "update a[1]/.env")
	r.expect("hidden", "lookup a1/.env")
}

func TestScope(t *testing.T) {
	r := newRig(t)
	r.sh("put api/.env ../home/notes ../home/.profile ../home/.aws/k ../home/.cache/x/ca.pem; ln api/.env ../home/.cache/twin")
	r.options.Source, r.options.Project = "/", r.src
	r.options.Scope = func(path string) tables.Scope {
		switch cache := r.home + "/.cache"; {
		case host.Holds(r.src, path):
			return tables.Scope{Shown: true, Writable: true}
		case host.Holds(cache, path):
			return tables.Scope{Shown: true, Writable: true, AnchoredOnly: true, Pinned: path == cache}
		}
		return tables.Scope{Shown: path == r.home+"/.inputrc", AnchoredOnly: true, Passage: host.Holds(path, r.home)}
	}
	r.start("Read(*.pem)", "Read(home)")
	r.expect("allowed", "list ../home", "lookup ../home/.inputrc", "update ../home/.cache/x/ca.pem", "mkdir ../home/.cache")
	r.expect("hidden", "lookup ../home/notes", "lookup ../home/absent", "read ../home/.cache/twin")
	r.expect("refused", "create ../home/new", "symlink ../home/.cache notes", "rename api ../home/.cache", "rename ../home/.cache old",
		"rename api ../home/.cache/api", "rename ../home/.cache/x x")
	r.setRules()
	r.sentence("lookup ../home/notes", "--allow 'Read(~/notes/**)'")
	r.sentence("append ../home/.inputrc", "--allow 'Edit(~/.inputrc/**)'")
	r.sentence("lookup ../home/.aws", "Read(~/.aws)")
}

func TestCheck(t *testing.T) {
	r := newRig(t)
	r.sh("put a key.pem go.mod; ln -s key.pem link; ln -s a fine.pem; ln -s loop loop; ln key.pem twin; put ~/.aws/config")
	r.start("Read(*.pem)", "ask Edit(go.mod)", "allow Read(config)")
	for _, c := range []struct {
		path string
		face tables.Face
		want audit.Verdict
	}{
		{"src/a", tables.Write, audit.Allow}, {"src/new/deep", tables.Write, audit.Allow}, {"src", tables.Read, audit.Allow},
		{"src/link", tables.Read, audit.Deny}, {"src/fine.pem", tables.Read, audit.Deny}, {"src/twin", tables.Read, audit.Deny},
		{"mnt/key.pem", tables.Write, audit.Deny}, {"home/.ssh/id", tables.Read, audit.Deny}, {"home/.aws/config", tables.Read, audit.Deny},
		{"src/go.mod", tables.Read, audit.Allow}, {"src/go.mod", tables.Write, audit.Ask}, {"src/loop", tables.Read, audit.Unread},
	} {
		if got := r.judge.Check(t.Context(), r.tmp+"/"+c.path, c.face); got.Verdict != c.want || got.Face != c.face.String() {
			t.Errorf("%v %s: %+v, want %s", c.face, c.path, got, c.want)
		}
	}
	if parked, told := r.parked(), r.taken(); len(parked)+len(told) > 0 {
		t.Errorf("checks parked %v and reported %v", parked, told)
	}
}

func TestNewNeedsRulesAndPathsThatFit(t *testing.T) {
	r := newRig(t)
	for _, o := range []Options{{Source: "/"}, {Rules: r}, {Rules: r, Source: r.src, Project: r.home},
		{Rules: r, Source: r.src + "/", Scope: func(string) tables.Scope { return tables.Scope{Shown: true, Writable: true} }}} {
		if _, err := New(o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	const file = "services/api/internal/handlers/user.go"
	for _, rows := range []int{10, 10_000} {
		r := newRig(b)
		r.sh("put " + file + " linked; ln linked twin")
		var rules []string
		for i := range rows {
			rules = append(rules, fmt.Sprintf([]string{"Read(*.x%d)", "Edit(/gen%d/**)", "Read(secret%d)"}[i%3], i))
		}
		r.start(rules...).pass(20 * time.Millisecond)
		for name, words := range map[string]string{"lookup": "lookup " + file, "open": "update " + file, "hard link": "lookup twin"} {
			b.Run(fmt.Sprintf("%s/%d rows", name, rows), func(b *testing.B) {
				op := r.op(words)
				b.ReportAllocs()
				for b.Loop() {
					if !r.rule(op).Allowed {
						b.Fatal("refused")
					}
				}
			})
		}
	}
}

func TestRulingsAreCachedWhileTheHomeIsAbsent(t *testing.T) {
	r := newRig(t)
	r.home = r.tmp + "/later"
	r.sh("put a sub/.netrc")
	r.start()
	file := r.subject("a")
	listing := r.rule(r.op("list ."))
	for _, ruling := range []tables.Ruling{r.rule(r.op("lookup a")), listing, listing.Entry(&file)} {
		if !ruling.Allowed || ruling.Fleeting {
			t.Errorf("cannot be cached: %+v", ruling)
		}
	}
	r.expect("hidden", "lookup sub/.netrc")
	r.sh("mkdir ../later")
	r.expect("allowed", "lookup sub/.netrc")
}
