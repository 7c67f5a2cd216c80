package judge

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/asks"
	"github.com/denyfs/denyfs/rulesrc"
)

func (r *rig) parked() []asks.Parked {
	r.Helper()
	parked, problems := asks.NewPark(r.options.StateDir).List()
	r.must(errors.Join(problems...))
	return parked
}

func (r *rig) answerAll(answer asks.Answer) {
	r.Helper()
	for _, parked := range r.parked() {
		_, err := asks.NewPark(r.options.StateDir).Answer(parked.ID, answer)
		r.must(err)
	}
}

// expectEach is expect with nothing parked, so that no ask is a mandate.
func (r *rig) expectEach(want string, ops ...string) {
	r.Helper()
	for _, words := range ops {
		r.expect(want, words)
		r.answerAll(asks.No)
	}
}

func TestClassesRunFromWeakestToStrongest(t *testing.T) {
	order := []askClass{classSandboxLocal, classExternalAuthority, classHook, classMandate, 0}
	var names []string
	for i, class := range order {
		names = append(names, class.String())
		for _, weaker := range order[:i] {
			if class >= weaker {
				t.Errorf("%v does not beat %v", class, weaker)
			}
		}
	}
	if got := strings.Join(names, " "); got != "sandbox_local external_authority hook mandate unknown" {
		t.Error(got)
	}
}

func TestAskIsParkedThenApproved(t *testing.T) {
	r := newRig(t)
	r.sh("put go.mod go.sum notes both")
	r.start("ask Edit(go.*)", "ask Read(notes)", "ask Read(both)", "ask Edit(both)", "Edit(go.sum)")
	r.expect("allowed", "read go.mod", "lookup notes", "append notes")
	r.expect("refused", "append go.sum")
	r.expect("ask unknown", "append go.mod", "unlink go.mod", "read notes", "update notes")
	parked := r.parked()
	if len(parked) != 2 {
		t.Fatalf("parked %v", parked)
	}
	r.sentence("append go.mod", "`denyfs approve "+parked[0].ID+"`", "Edit(go.*)", "rules.json:7")
	r.answerAll(asks.ForSession)
	r.expect("allowed", "append go.mod", "append go.mod", "read notes")

	if got := r.sentence("update both"); strings.Count(got, "denyfs approve") != 2 {
		t.Errorf("%q does not name both asks", got)
	}
	r.answerAll(asks.Once)
	r.expect("allowed", "update both")
	r.expect("ask unknown", "update both")
}

func TestOnlyAnOpenWaitsForAPerson(t *testing.T) {
	r := newRig(t)
	r.sh("put f")
	r.start("ask Edit(*)")
	awaits := func(words string, flags uint32) bool {
		op := r.op(words)
		op.Flags |= flags
		return r.judge.Judge(t.Context(), op).Await != nil
	}
	if awaits("append f", 0) {
		t.Error("an open waits for nobody")
	}
	person, err := asks.NewPark(r.options.StateDir).Attend()
	r.must(err)
	defer person.Close()
	if awaits("create g", 0) || awaits("unlink f", 0) || awaits("rename f g", 0) || awaits("append f", unix.O_CREAT) {
		t.Error("an operation waits with its folder locked")
	}
	for answer, want := range map[asks.Answer]bool{asks.No: false, asks.Once: true} {
		waiting := r.judge.Judge(t.Context(), r.op("append f"))
		r.answerAll(answer)
		if got := waiting.Await(t.Context()) && r.judge.Judge(t.Context(), r.op("append f")).Allowed; got != want {
			t.Errorf("answer %v let the open through: %v", answer, got)
		}
		if r.judge.Judge(t.Context(), r.op("append f")).Allowed {
			t.Errorf("answer %v let a second open through", answer)
		}
	}
}

func TestDataGroup(t *testing.T) {
	r := newRig(t)
	r.sh("put kept.db edited.db; commit; echo x >> edited.db; put dev.db other test.db node_modules/x.db")
	r.start()
	time.Sleep(40 * time.Millisecond)
	r.rule(r.op("create new.db"))
	r.sh("put new.db")
	r.expect("allowed", "update dev.db", "setattr dev.db", "unlink new.db", "unlink kept.db", "unlink test.db",
		"unlink node_modules/x.db", "rename other next.db")
	r.expectEach("ask sandbox_local", "unlink dev.db", "rename dev.db x", "rename other dev.db", "exchange other dev.db",
		"empty dev.db", "truncate dev.db", "link dev.db x", "unlink edited.db")
	for name, want := range map[string]bool{"new.db": true, "dev.db": false} {
		for _, born := range []time.Time{{}, r.judge.started.Add(-time.Millisecond)} {
			op := r.op("unlink " + name)
			op.Stat.Born = born
			if got := r.rule(op).Allowed; got != want {
				t.Errorf("%s, born %v: allowed %v", name, born, got)
			}
		}
	}
}

func TestSandboxAdmitsOnlyWhatIsAllLocal(t *testing.T) {
	r := newRig(t)
	r.sh("put dev.db both.db")
	r.options.Sandbox = true
	r.start("ask Edit(both.*)")
	r.expect("admit sandbox_local", "unlink dev.db")
	r.expectEach("ask unknown", "unlink both.db", "rename dev.db both.db")
	r.expectEach("ask external_authority", "rename dev.db .mcp.json")

	healthy := r.snapshot.Load()
	r.snapshot.Store(&rulesrc.Snapshot{Placement: healthy.Placement, Failing: true})
	r.expect("ask sandbox_local", "unlink dev.db")
	r.snapshot.Store(healthy)
	r.expect("ask mandate", "unlink dev.db")
}

func TestAskWithNoStateFolderIsRefused(t *testing.T) {
	r := newRig(t)
	r.options.StateDir = ""
	r.start().expect("ask external_authority", "create .mcp.json")
	r.sentence("create .mcp.json", "could not be parked")
}

func TestGitGroupByOperation(t *testing.T) {
	r := newRig(t)
	r.sh("put a .git/{config,hooks/pre-push,modules/m/config}; ln -s a link; mkdir sub; echo 'gitdir: ../.git/modules/m' > sub/.git")
	r.start()
	r.expect("allowed", "create .git/hooks/x.sample", "mkdir new/.git/hooks", "unlink .git/hooks/pre-push", "rmdir .git/hooks",
		"setattr .git/config", "unlink .git/config", "create .git/config.lock", "unlink sub/.git", "truncate sub/.git",
		"symlink .git/tXYZ testing", "symlink .git/modules/m/tXYZ testing", "read .git/config")
	r.expectEach("ask external_authority", "create .git/hooks/pre-commit", "setattr .git/hooks/pre-push", "rename a .git/hooks/post-merge",
		"symlink new/.git/hooks ../x", "create new/.git/hooks", "append .git/config", "truncate .git/config", "create new/.git/config",
		"link a new/.git/config", "rename link .git/config", "append .git/modules/m/config", "create .git/commondir",
		"symlink new/.git ../x", "rename a new/.git", "link sub/.git twin", "symlink .git/modules/n ../../x",
		"symlink .git/modules/m/up ..", "symlink .git/worktrees objects", "rename link .git/modules/n")
}

func TestGitPointersAreJudgedAtEachWrite(t *testing.T) {
	r := newRig(t)
	r.sh("put .git/config mine/HEAD ../other/.git/HEAD; mkdir w; ln -s ../mine w/.git")
	r.start()
	for _, name := range []string{"side/.git", ".git/worktrees/side/commondir"} {
		if got := r.rule(r.op("create " + name)); !got.Allowed || !got.Screen {
			t.Errorf("create %s: %+v", name, got)
		}
	}
	r.expect("allowed", "write side/.git gitdir: "+r.tmp+"/mnt/.git/worktrees/side\n", "write sub/.git gitdir: ../.git/modules/sub",
		"write .git/worktrees/side/commondir ../..\n")
	for _, target := range []string{"../mine", "../.git/objects", "../.git/modules/x/../../../mine", "../w/.git", r.tmp + "/other/.git"} {
		r.expectEach("ask external_authority", "write side/.git gitdir: "+target)
	}
	r.expectEach("ask external_authority", "write .git/worktrees/side/commondir ../../../mine", "write side/.git junk")
}

func TestGitConfigIsJudgedByContent(t *testing.T) {
	const replace = "rename .git/config.lock .git/config"
	r := newRig(t)
	r.sh("git init -q; git config core.pager less")
	r.start()
	propose := func(setting string) {
		r.sh("cp .git/config .git/config.lock; git config -f .git/config.lock " + setting)
	}
	propose("user.name me")
	r.expect("allowed", replace)

	writing := r.op(replace)
	writing.File = r.judge.source.Subject(writing.Path, writing.Stat).File
	if r.rule(writing).Allowed {
		t.Error("a file that is open for writing became the config")
	}
	r.answerAll(asks.No)
	r.sh("ln .git/config.lock twin")
	r.expectEach("ask external_authority", replace)
	r.sh("rm twin; echo '[' >> .git/config.lock")
	r.expectEach("ask external_authority", replace)

	propose("core.fsmonitor ./x")
	r.sentence(replace, "core.fsmonitor")
	r.answerAll(asks.ForSession)
	r.expect("allowed", replace)
	propose("core.fsmonitor ./y")
	r.expectEach("ask external_authority", replace, "append .git/config")
}

func TestHook(t *testing.T) {
	r := newRig(t)
	r.options.Hook, r.options.Sandbox = r.tmp+"/hook", true
	r.sh(`put a dev.db; cat > ../hook <<-'END'
		#!/bin/sh
		echo >> ../runs
		case $(cat) in
		*/blocked*) echo 'not there' >&2; exit 2 ;;
		*/crashes*) kill -9 $$ ;;
		*/doubted*) echo '{"hookSpecificOutput": {"permissionDecision": "ask", "class": "sandbox_local"}}' ;;
		esac
		END
		chmod +x ../hook`)
	r.start("Edit(ruled)")
	ran := func(want int) {
		t.Helper()
		if runs, _ := os.ReadFile(r.tmp + "/runs"); len(runs) != want {
			t.Errorf("the hook has run %d times, want %d", len(runs), want)
		}
	}
	r.expect("allowed", "read a", "append a", "unlink a")
	r.expect("refused", "create ruled", "create crashes", "create crashes", "rename a blocked")
	r.sentence("create blocked", "not there", "--hook")
	ran(3)
	r.pass(2 * failureLasts)
	r.expect("refused", "create crashes", "create blocked")
	ran(4)
	r.setRules()
	r.expect("allowed", "append a")
	ran(5)
	r.expect("ask hook", "rename dev.db doubted")
}

func TestApprovalOfAWriteInPlaceCoversNoProgram(t *testing.T) {
	const old = "[core]\npager = less\n"
	r := newRig(t)
	r.sh(`put a; mkdir .git; printf '[core]\npager = less\n' > .git/config; ln -s ../a link`)
	r.start()
	r.expect("ask external_authority", "append .git/config")
	r.answerAll(asks.ForSession)
	if got := r.rule(r.op("empty .git/config")); !got.Allowed || !got.Screen {
		t.Fatalf("the approved open: %+v", got)
	}
	r.sh(": > .git/config")
	r.expect("allowed", "write .git/config "+old+"[user]\nname = me\n")
	for _, words := range []string{"write .git/config [", "link .git/config twin", "rename link .git/config"} {
		r.sentence(words, anySetting.Key)
		r.answerAll(asks.No)
	}
	long := r.op("write .git/config")
	long.Size = 1 << 20
	if r.rule(long).Allowed {
		t.Error("a write that could not be judged went through")
	}

	r.sentence("write .git/config "+old+"editor = ./x\n", "core.editor")
	r.answerAll(asks.ForSession)
	r.expect("allowed", "empty .git/config", "write .git/config "+old+"editor = ./x\n")
	r.expect("ask external_authority", "write .git/config "+old+"editor = ./y\n")
}

func TestGitPointersCannotBeDivertedLater(t *testing.T) {
	r := newRig(t)
	r.sh("put .git/config real/.git/config plain/repo/f; ln -s real link; mkdir ready; ln -s ../../out ready/repo")
	r.start()
	mnt := r.tmp + "/mnt"
	for _, target := range []string{"a/.git", "../real/.git", mnt + "/link/.git", mnt + "/a/../.git", "a/../../.git"} {
		r.expectEach("ask external_authority", "write side/.git gitdir: "+target)
	}
	r.expect("allowed", "symlink a ../out", "write side/.git gitdir: "+mnt+"/a/repo/.git/worktrees/side")
	r.expectEach("ask external_authority", "symlink a ../out", "symlink a/repo ../../out", "rename link a", "rename ready a",
		"symlink .git/modules/m/refs/heads/n ../../../../../plain")
	r.expect("allowed", "symlink b ../out", "symlink a/repo/file x", "rename plain a", "rename ready b")
}
