package test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// requestsOf returns what a mount with --debug logs while a script runs in it.
func (w *world) requestsOf(script string) string {
	w.Helper()
	before := len(w.read(w.logFile))
	w.sh(w.mnt, script)
	return w.read(w.logFile)[before:]
}

// gitChain has 40 versions of an allowed file in one chain of deltas, at whose start is a secret.
const gitChain = gitKey + `git init -q -b main
	put() { printf 'commit refs/heads/main\ncommitter a <a@example.com> 1 +0000\ndata 0\nM 644 inline %s\ndata <<END\n%s\nEND\n' "$1" "$2"; }
	{ put secrets/db "$(key a)"; for i in $(seq 40); do put docs/db "$(seq 1000 1300; echo version $i)"; done; } | git fast-import --quiet
	git reset -q --hard; echo '{}' > .denyfs.json
	`

func TestHistoryOpensNoFileForEachAllowedDelta(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitChain+"git init -q --bare ../copy.git")
		check := w.unharmed()
		w.mount(append(denySecrets, "--debug")...)
		const log = "git log -p -- docs"
		w.equal("the log", w.sh(w.mnt, log), w.sh(w.src, log))
		if opens := strings.Count(w.requestsOf(log), ": OPEN "); opens > 30 {
			w.Errorf("%d opens for the log of 40 versions", opens)
		}
		w.nothingComesOutOf(".git")
		w.equal("the noise of a push", w.sh(w.mnt, "git push -q "+w.src+"/../copy.git $(git rev-parse HEAD:docs/db):refs/tags/db 2>&1"), "")
		w.equal("the pushed blob", w.sh(w.src+"/../copy.git", "git fsck 2> /dev/null; git show db"), w.read(w.src+"/docs/db"))
		w.sh(w.mnt, "git show HEAD~5:docs/db > docs/db; git commit -qam back")
		w.needsTheHost(`echo x > x; mv x $(ls .git/objects/pack/pack-00000000*.pack)`)
		check()
	})
}

// One git goes on reading while the pack that was made up for it is replaced, and then while the host repacks.
func TestHistoryReplacesItsMadeUpPack(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitChain+"git show HEAD~20:docs/db > old; git add old; git commit -qm old; rm old")
		w.mount(denySecrets...)
		made := strings.TrimSpace(w.sh(w.mnt, "ls .git/objects/pack/pack-00000000*.pack"))
		w.contains(w.read(w.mnt+"/"+made), "version 20\n")
		reader := w.startShell(w.mnt, "bash")
		defer reader.finish()
		reader.do(`coproc git cat-file --batch='%(objectsize)' 2>&1
			show() { echo $1 >&${COPROC[1]}; read -u ${COPROC[0]} size; head -c $((size + 1)) <&${COPROC[0]}; }`)
		stillReads := func(name string) {
			w.Helper()
			text, _ := reader.do("show " + name)
			w.equal(name, strings.TrimSpace(text), strings.TrimSpace(w.sh(w.src, "git show "+name)))
		}
		stillReads("HEAD^{tree}:docs/db")

		w.put(w.src+"/.denyfs.json", `{"permissions": {"deny": ["Read(/old)"]}}`)
		w.eventually("the rule holds", func() bool { return strings.Contains(w.sh(w.mnt, "git show HEAD:old"), "withheld by denyfs") })
		w.equal("the earlier pack can be opened", w.readable(made), false)
		w.equal("files with the version that is now denied", w.sh(w.mnt, "grep -rl 'version 20$' .git || true"), "")
		stillReads("HEAD~3:docs/db")
		w.sh(w.src, "git repack -adfq")
		stillReads("HEAD~30:docs/db")
	})
}

func TestHistoryFollowsAPackThroughItsOtherName(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitChain+"ln .git/objects/pack/*.pack ../linked")
		pack := strings.TrimSpace(w.sh(w.src, "ls .git/objects/pack/*.pack"))
		w.mount(denySecrets...)
		w.withheld(".", "HEAD:secrets/db")
		w.warm()
		w.sh(w.mnt, "stat "+pack)
		w.sh(w.tmp, "chmod 400 linked")
		w.eventually("the new mode shows", func() bool { return w.sh(w.mnt, "stat -c %a "+pack) == "400\n" })
	})
}

// gitLargeIndex has a pack whose index is large enough to be copied, with a secret and the allowed file old.
const gitLargeIndex = gitKey + `git init -q -b main
	commit() { printf 'commit refs/heads/main\ncommitter a <a@example.com> 1 +0000\ndata 0\n'; }
	{ commit; printf 'M 644 inline secrets/db\ndata <<END\n%s\nEND\nM 644 inline old\ndata 5\nfirst\n' "$(key a)"
		commit; echo D old; for i in $(seq 40000); do commit; done; } | git fast-import --quiet
	git reset -q --hard; echo '{}' > .denyfs.json
	`

func TestHistoryShowsOneIndexWithOrWithoutItsCopy(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitLargeIndex)
		index := strings.TrimSpace(w.sh(w.src, "ls .git/objects/pack/*.idx"))
		hasID := func(name string) bool {
			id, err := hex.DecodeString(strings.TrimSpace(w.sh(w.src, "git rev-parse "+name)))
			w.must(err)
			return strings.Contains(w.read(w.mnt+"/"+index), string(id))
		}
		copies := func() []string {
			found, _ := filepath.Glob(w.tmp + "/state/denyfs/history/*/*.plain1-*")
			return found
		}
		w.mount(denySecrets...)
		w.withheld(".", "HEAD:secrets/db")
		w.equal("the index names the secret, and the allowed file", []bool{hasID("HEAD:secrets/db"), hasID("HEAD~40001:old")}, []bool{false, true})

		held, err := os.Open(w.mnt + "/" + index)
		w.must(err)
		defer held.Close()
		w.put(w.src+"/.denyfs.json", `{"permissions": {"deny": ["Read(/old)"]}}`)
		w.eventually("the new rule reaches the index", func() bool { return !hasID("HEAD~40001:old") })
		w.withheld(".", "HEAD~40001:old")
		if os.Geteuid() != 0 {
			w.equal("an ordinary user's copies", copies(), []string(nil))
			return
		}
		shown, kept := w.read(w.mnt+"/"+index), copies()
		if len(kept) != 1 {
			w.Fatalf("the copies are %q", kept)
		}
		w.equal("the copy is what is shown", w.read(kept[0]) == shown, true)
		w.must(os.Remove(kept[0]))
		w.equal("the same is shown without it", w.read(w.mnt+"/"+index) == shown, true)
		w.withheld(".", "HEAD:secrets/db")

		w.sh(w.src, "git repack -adq")
		w.withheld(".", "HEAD:secrets/db")
		w.equal("copies after a repack", len(copies()), 1)
	})
}

// heldVersions has three branches, which differ in each file of locked. main is checked out.
const heldVersions = `git init -q -b main; mkdir locked
	version() { for name in changed same "$@"; do echo "$name of $(git branch --show-current)" > locked/$name; done; git add -A; git commit -qm v; }
	version removed; git switch -qc team; git rm -q locked/removed; version added
	git switch -qc third main; version removed; git switch -q main
	`

// keptByKernel runs a script until that takes no request about locked or a file in it.
func (w *world) keptByKernel(script string) {
	w.Helper()
	w.eventually("the kernel has kept the held names", func() bool {
		requests := w.requestsOf(script)
		return !strings.Contains(requests, "READDIRPLUS") && !regexp.MustCompile(`LOOKUP .*"(changed|same|added)"`).MatchString(requests)
	})
}

func TestHeldNamesAreKeptUntilTheyChange(t *testing.T) {
	const look, gitsLook = "ls -l locked", "git status --porcelain; stat -c '%n %s' locked/*"
	for name, c := range map[string]struct {
		change func(*world)
		want   string
	}{
		"another view switches": {
			func(w *world) {
				w.denyfs(slices.Concat([]string{"run"}, heldRules, []string{"--", "git", "switch", "-q", "third"})...)
			},
			"locked/changed 17\nlocked/removed 17\nlocked/same 14\n",
		},
		"the host takes them": {(*world).takeHeld, "locked/added 14\nlocked/changed 16\nlocked/same 13\n"},
		"the host's git drops the addition": {
			func(w *world) { w.sh(w.src, "git rm -q --cached locked/added; git commit -qm drop") },
			"locked/changed 16\nlocked/same 13\n",
		},
		"the host edits one": {
			func(w *world) { w.put(w.src+"/locked/changed", "edit") },
			" M locked/changed\nlocked/added 14\nlocked/changed 4\nlocked/same 13\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.sh(w.src, heldVersions)
				w.mount(append(heldRules, "--debug")...)
				w.sh(w.mnt, "git switch -q team")
				w.keptByKernel(look)
				w.keptByKernel("git status")
				c.change(w)
				w.equal("what git finds at once", w.sh(w.mnt, gitsLook), c.want)
			})
		})
	}
}

// The change is held already, so no record comes or goes.
func TestKeptHeldNameFollowsAnotherView(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, heldVersions)
		w.mount(append(heldRules, "--debug")...)
		w.sh(w.mnt, "git switch -q team")
		for i, look := range []string{"git rev-parse; ", "sleep 1; "} {
			w.keptByKernel("ls -l locked")
			branch := []string{"third", "team"}[i]
			w.denyfs(slices.Concat([]string{"run"}, heldRules, []string{"--", "git", "restore", "-s", branch, "locked/changed"})...)
			w.equal("the size", w.sh(w.mnt, look+"stat -c %s locked/changed"), fmt.Sprintln(len("changed of \n"+branch)))
		}
	})
}

// A listing is an access to the folder itself.
func TestHistoryListsOnlyTheFoldersThatHaveChanged(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+"git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a; sleep 0.1")
		show := func() string {
			return w.denyfs(slices.Concat([]string{"run"}, denySecrets, []string{"--", "git", "cat-file", "blob", "HEAD:secrets/db"})...).stdout
		}
		show()
		show()
		events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		w.must(err)
		defer unix.Close(events)
		_, err = unix.InotifyAddWatch(events, w.src+"/.git/objects/"+w.sh(w.src, "git rev-parse HEAD")[:2], unix.IN_ACCESS)
		w.must(err)
		w.contains(show(), "withheld by denyfs")
		queued := make([]byte, 4096)
		n, _ := unix.Read(events, queued)
		for queued = queued[:max(n, 0)]; len(queued) > 0; queued = queued[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(queued[12:]):] {
			w.equal("a listing of a folder that has not changed", binary.NativeEndian.Uint32(queued[4:])&unix.IN_ISDIR != 0, false)
		}
		w.sh(w.src, gitKey+"key b > secrets/db; git commit -qam b; sleep 0.1")
		w.contains(show(), "withheld by denyfs")
	})
}

func loosePath(id string) string { return "/.git/objects/" + id[:2] + "/" + strings.TrimSpace(id[2:]) }

// The mount reads the other view's facts when it saves its own, and has then given them no verdict.
func TestHistoryJudgesWhatAnotherViewHasScanned(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, gitKey+"git init -q -b main; mkdir secrets; key a > secrets/db; git add -A; git commit -qm a")
		w.mount(denySecrets...)
		w.withheld(".", "HEAD:secrets/db")
		mine := loosePath(w.sh(w.tmp, "git init -q .; echo mine | git hash-object -w --stdin"))
		id := w.sh(w.src, gitKey+"key b > secrets/db; git commit -qam b; git rev-parse HEAD:secrets/db")
		w.denyfs("run", "--", "git", "log")
		// Any thread but the one that stored an object would have the mount scan first.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		w.put(w.mnt+"/.git/objects/tmp_obj_1", w.read(w.tmp+mine))
		w.must(os.Rename(w.mnt+"/.git/objects/tmp_obj_1", w.mnt+mine))
		if holdsSecret([]byte(w.read(w.mnt + loosePath(id)))) {
			w.Error("the new version can be read")
		}
	})
}

// A held file that the host lacks goes with its work tree's .git file, which git worktree remove may take first.
func TestKeptHeldNameCanBeRemovedOnceItHasEnded(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, heldVersions)
		w.mount("--deny", "Edit(changed)", "--deny", "Edit(same)", "--debug")
		w.sh(w.mnt, "git worktree add -q new team")
		w.keptByKernel("ls -l new/locked")
		w.sh(w.mnt, "rm -f new/.git new/locked/changed new/locked/same; rm -rf new")
	})
}
