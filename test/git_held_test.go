package test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/audit"
)

// heldRules guard a file in each way. The repository also has a rule file and a file of the agents group.
var heldRules = []string{"--deny", "Edit(/locked/**)", "--deny", "*.pem", "--deny", "secrets/**", "--ask", "Edit(/asked)", "--mask", "Read(app.json)"}

const (
	heldFiles = ".denyfs.json .vscode/settings.json app.json asked key.pem locked/f secrets/db"
	// mainAndTeam leaves main checked out. team has another version of every file.
	mainAndTeam = `git init -q -b main; mkdir .vscode locked secrets
		version() {
			for name in code ` + heldFiles + `; do echo '{"permissions": {"deny": ["Read('$1-$name')"]}}' > $name; done
			git add -A; git commit -qm $1
		}
		version main; git switch -qc team; version teammate; git switch -q main
		`
	// sourceState prints all that there is to know of the guarded files.
	sourceState = `for name in ` + heldFiles + `; do test ! -e $name || { stat -c "%n %i %a %y" $name; cat $name; }; done; find . -path "*locked*" -o -path "*secrets*" | sort`
)

// A view runs a script that must succeed, and returns its output.
type view func(script string) string

// inBothViews runs a case under mount and under run, in the repository that prepare makes.
// Under run, each script has a daemon of its own.
func inBothViews(t *testing.T, prepare string, body func(*world, view)) {
	t.Run("mount", func(t *testing.T) {
		t.Parallel()
		each(t, func(w *world) {
			w.sh(w.src, prepare)
			w.mount(heldRules...)
			body(w, func(script string) string { return w.sh(w.mnt, script) })
		})
	})
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		each(t, func(w *world) {
			w.sh(w.src, prepare)
			body(w, func(script string) string {
				w.Helper()
				done := w.denyfs(append(append([]string{"run"}, heldRules...), "--", "bash", "-euo", "pipefail", "-c", script)...)
				if done.status != 0 {
					w.Fatalf("status %d from: %s\n%s%s", done.status, script, done.stdout, done.stderr)
				}
				return done.stdout
			})
		})
	})
}

var takeCommands = regexp.MustCompile(`(?m)^ +take: +(.*)$`)

// takeHeld runs the commands that status offers, as a person would paste them.
func (w *world) takeHeld() {
	w.Helper()
	var script strings.Builder
	for _, match := range takeCommands.FindAllStringSubmatch(w.denyfs("status").stdout, -1) {
		script.WriteString(match[1] + "\n")
	}
	w.sh(w.tmp, script.String())
}

func TestHeldChangesLetGitFinish(t *testing.T) {
	inBothViews(t, mainAndTeam+"echo mine > mine; git add mine; git commit -qm mine", func(w *world, in view) {
		before := w.sh(w.src, sourceState)
		for _, step := range []struct{ script, version string }{
			{"git switch -q team", "teammate"},
			{"git -C '' switch -q main", "main"},
			{"git merge -q --no-edit team", "teammate"},
			{"git reset -q --hard HEAD~", "main"},
			{"git -c alias.pick=cherry-pick pick team > /dev/null", "teammate"},
			{"git revert --no-edit HEAD > /dev/null", "main"},
			{"git reset -q --hard HEAD~2; git pull -q --rebase . team", "teammate"},
			{"git -c checkout.workers=2 -c checkout.thresholdForParallelism=1 switch -qd team~", "main"},
			{"git merge -q --ff-only team", "teammate"},
		} {
			w.equal("status after "+step.script, in(step.script+" 2>&1; git status --porcelain 2>&1"), "")
			w.equal("files with git's version after "+step.script, in("grep -l "+step.version+" code asked locked/f"), "code\nasked\nlocked/f\n")
		}
		w.equal("what an agent obeys", in("grep -l main .denyfs.json .vscode/settings.json"), ".denyfs.json\n.vscode/settings.json\n")
		w.equal("the next commit", in("echo more >> code; git add -A; git commit -qam more; git show --name-only --format="), "code\n")
		w.equal("other changes", in(`for name in `+heldFiles+`; do
				for try in "echo x >> $name" "rm $name" "mv $name away" "cp code new; mv new $name" "chmod +x $name" "git rm -q $name"; do
					if (eval "$try") 2> /dev/null; then echo "allowed: $try"; fi
				done
			done; rm new; cat key.pem secrets/db 2> /dev/null || true`), "")
		w.equal("the source", w.sh(w.src, sourceState), before)

		w.contains(w.denyfs("status").stdout, append(strings.Fields(heldFiles), "commit -a")...)
		w.takeHeld()
		w.gitStatusIs(w.src, "")
		w.equal("status once they are taken", in("git status --porcelain 2>&1"), "")
		if told := w.denyfs("status").stdout; strings.Contains(told, "behind") {
			w.Errorf("status says:\n%s", told)
		}
	})
}

func TestHeldChangesOfEveryKind(t *testing.T) {
	const others = `git switch -qc shapes; git rm -qr key.pem locked/f secrets .vscode asked
		mkdir -p locked/f/deep; echo key > new.pem; echo new | tee locked/f/deep/new "locked/-it's a *" > locked/$'\e[2J\xff\n'
		ln -s ../code locked/link; ln -s key.pem link.pem; echo file > secrets; chmod +x app.json; git add -A; git commit -qm shapes
		git switch -qc flat; git rm -qr locked; echo flat > locked; git add -A; git commit -qm flat; git switch -q main`
	inBothViews(t, mainAndTeam+others, func(w *world, in view) {
		before := w.sh(w.src, sourceState)
		for _, branch := range []string{"shapes", "main", "flat", "shapes", "team", "flat", "main"} {
			w.equal("status on "+branch, in("git switch -q "+branch+" 2>&1; git status --porcelain 2>&1"), "")
			w.equal("the source on "+branch, w.sh(w.src, sourceState), before)
		}
		w.gitStatusIs(w.src, "")

		w.equal("the view", in("git switch -q shapes; cat locked/f/deep/new; readlink locked/link; ls .vscode; git ls-files -o; test ! -e asked"),
			"new\n../code\nsettings.json\n")
		w.equal("after a removal", in("rm -r locked/f/deep; git status --porcelain; git restore locked"), " D locked/f/deep/new\n")
		if told := w.denyfs("status").stdout; strings.ContainsAny(told, "\x1b") {
			w.Errorf("status says: %q", told)
		}
		w.takeHeld()
		w.gitStatusIs(w.src, "")
		w.equal("status once they are taken", in("git status --porcelain 2>&1"), "")
	})
}

func TestHeldStashKeepsTheHostsEdits(t *testing.T) {
	inBothViews(t, mainAndTeam+"echo unsaved | tee locked/f locked/untracked > code", func(w *world, in view) {
		before := w.sh(w.src, sourceState)
		w.equal("after the stash", in("git stash -qu; git status --porcelain; ls locked"), "f\n")
		told := w.denyfs("status").stdout
		w.contains(told, "locked/f", "locked/untracked", "edits that git does not have")
		w.equal("commands that would erase them", takeCommands.FindString(told), "")
		w.equal("after the pop", in("git stash pop -q; cat locked/*"), "unsaved\nunsaved\n")
		w.equal("the source", w.sh(w.src, sourceState), before)
		w.gitStatusIs(w.src, " M code\n M locked/f\n?? locked/untracked\n")

		// The index is the only other place that has a staged edit, and a reset drops it.
		w.sh(w.src, "echo staged > locked/f; git add locked/f")
		in("git reset -q --hard")
		told = w.denyfs("status").stdout
		w.contains(told, "locked/f")
		w.equal("commands that would erase a staged edit", takeCommands.FindString(told), "")
	})
}

func TestHeldChangesFollowTheirWorkTree(t *testing.T) {
	inBothViews(t, mainAndTeam+"echo new > .git/info/exclude; git bundle create -q .git/all HEAD main", func(w *world, in view) {
		w.equal("status in each", in(`git worktree add -q new/side team; git clone -q .git/all new/copy
			mv new/copy new/moved; git worktree move new/side new/aside
			for tree in new/*; do git -C $tree status --porcelain 2>&1; done`), "")
		w.equal("hidden files in the source", w.sh(w.src, "find new -name '*.pem' -o -name app.json"), "")
		w.contains(w.denyfs("status").stdout, "new/moved/key.pem", "new/aside/key.pem")
		w.equal("what is left", in("git worktree remove new/aside; rm -rf new/moved; ls -A new"), "")
		w.equal("made again", in("git worktree add -q new/aside team; git -C new/aside status --porcelain 2>&1"), "")
	})
}

func TestHeldChangeEndsWhenTheHostChangesTheFile(t *testing.T) {
	inBothViews(t, mainAndTeam, func(w *world, in view) {
		in("git switch -q team")
		w.sh(w.src, "cp locked/f ../old; echo host > locked/f; cp ../old locked/f")
		w.equal("the view", in("git status --porcelain; grep -c main locked/f"), " M locked/f\n1\n")
	})
}

func TestHeldRemovalOfAFolderHidesNothingThatTheHostDoesInIt(t *testing.T) {
	const gone = `mkdir locked/deep; echo old > locked/deep/f; git add -A; git commit -qm deep
		git switch -qc gone; git rm -qr locked; git commit -qm gone; git switch -q main`
	inBothViews(t, mainAndTeam+gone, func(w *world, in view) {
		for change, want := range map[string]string{"echo new > locked/deep/new": "locked/deep/new\n", "echo edit > locked/deep/f": "locked/deep/f\n"} {
			in("git switch -q gone; test ! -e locked")
			w.sh(w.src, change)
			w.equal("after "+change, in("git ls-files -o"), want)
			w.sh(w.src, "git switch -qf main; git clean -qf")
		}
	})
}

func TestHeldFileInPlaceOfAFolderThatTheHostHasEmptied(t *testing.T) {
	const shapes = `mkdir secrets/d; echo old > secrets/d/f; git add -A; git commit -qm deep
		git switch -qc gone; git rm -qr secrets/d; git commit -qm gone
		git switch -qc flat; echo flat > secrets/d; git add -A; git commit -qm flat; git switch -q main`
	inBothViews(t, mainAndTeam+shapes, func(w *world, in view) {
		in("git switch -q gone")
		w.sh(w.src, "rm secrets/d/f")
		in("git switch -q flat")
		w.contains(w.denyfs("status").stdout, "secrets/d (added)")
	})
}

func TestHeldFolderInPlaceOfASymlink(t *testing.T) {
	const shapes = `git switch -qc folder; mkdir locked/d; echo new > locked/d/new; git add -A; git commit -qm folder
		git switch -q main; ln -s nowhere locked/d; git add -A; git commit -qm link`
	inBothViews(t, mainAndTeam+shapes, func(w *world, in view) {
		w.equal("the view", in("git switch -q folder 2>&1; git status --porcelain 2>&1; cat locked/d/new"), "new\n")
	})
}

func TestHeldChangeShowsInAnotherView(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, mainAndTeam)
		w.mount(heldRules...)
		w.gitStatusIs(w.mnt, "")
		done := w.denyfs(append(append([]string{"run"}, heldRules...), "--", "git", "switch", "-q", "team")...)
		w.contains(done.stderr, "locked/f", "diff -R", "restore", "commit -a")
		w.gitStatusIs(w.mnt, "")
		w.contains(w.read(w.mnt+"/locked/f"), "teammate")
	})
}

func TestHeldSymlinkDoesNotReplaceWhatAnAgentObeys(t *testing.T) {
	const swap = `git switch -qc swap; git mv .vscode other; echo other > other/settings.json; ln -s other .vscode
		git add -A; git commit -qm swap; git switch -q main`
	inBothViews(t, mainAndTeam+swap, func(w *world, in view) {
		w.equal("the view", in("git switch -q swap 2>&1; git status --porcelain 2>&1; grep -c main .vscode/settings.json"), "1\n")
		w.equal("back", in("git switch -q main 2>&1; git status --porcelain 2>&1"), "")
	})
}

func TestHeldPlaceholderNeverReachesTheSource(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `git init -q -b main; echo old > copy; echo hidden > .key; git add -A; git commit -qm main
			git switch -qc team; tee copy < .key > added; git add -A; git commit -qm team; git switch -q main`)
		w.mount("--deny", ".key")
		w.equal("status", w.sh(w.mnt, "git switch -q team; git status --porcelain 2>&1; grep -c withheld copy added"), "copy:1\nadded:1\n")
		w.equal("the source", w.sh(w.src, "grep '' *"), "old\n")
		w.audited(func(r audit.Record) bool { return r.Verdict == audit.Held && r.Path == w.src+"/added" })
		w.equal("back", w.sh(w.mnt, "git switch -q main; git status --porcelain 2>&1; grep '' *"), "old\n")
		w.gitStatusIs(w.src, "")

		w.sh(w.mnt, "git switch -q team; echo mine > copy")
		w.equal("an allowed write", w.read(w.src+"/copy"), "mine\n")
		_, err := os.Lstat(w.src + "/added")
		w.equal("the added file is missing", os.IsNotExist(err), true)
	})
}

func TestResetDropsNoChangeToAHiddenFile(t *testing.T) {
	const (
		more = `git switch -q team; git rm -q secrets/db; echo new > new.pem; git add -A; git commit -qm more; git tag -am tag end
			git switch -qc side main; echo side > side.pem; git add -A; git commit -qm side; git switch -q team`
		commit = "; git add -A 2>&1; git commit -qm again; git status --porcelain 2>&1; "
		hidden = " -- '*.pem' secrets app.json"
	)
	inBothViews(t, mainAndTeam+more, func(w *world, in view) {
		before := w.sh(w.src, sourceState)
		w.equal("a squash", in("git reset -q HEAD~2"+commit+"git diff --name-status end"), "")
		w.equal("a squash by id", in("git reset -q $(git rev-parse --short main)"+commit+"git diff --name-status end"), "")
		w.equal("the source", w.sh(w.src, sourceState), before)
		w.gitStatusIs(w.src, "")

		w.sh(w.src, "git switch -q side")
		w.equal("a reset past others' changes", in("git reset -q end"+commit+"git diff --name-status end"+hidden), "A\tside.pem\n")
		w.contains(w.denyfs("status").stdout, "key.pem (changed)", "new.pem (added)", "secrets/db (removed)")
		w.takeHeld()
		w.gitStatusIs(w.src, "")

		w.equal("an untracking that is undone", in("git rm -q --cached key.pem; git reset -q; git status --porcelain 2>&1"), "")
		w.gitStatusIs(w.src, "")

		w.sh(w.src, "echo edit > key.pem; git add key.pem")
		w.equal("an unstaging", in("git reset -q; git add -A 2>&1; git status --porcelain 2>&1"), "")
		w.gitStatusIs(w.src, " M key.pem\n")
		w.sh(w.src, "git stash -q")
		w.equal("a pop of the host's stash", in("git stash pop -q; git status --porcelain 2>&1"), "M  key.pem\n")
		w.takeHeld()
		w.equal("the file", w.read(w.src+"/key.pem"), "edit\n")
		w.equal("after read-tree", in("git commit -qm edit; git read-tree HEAD; git status --porcelain 2>&1"), "")
	})
}

func TestHeldAdditionEndsWhenTheHostSwitchesAway(t *testing.T) {
	const adds = `git switch -qc adds; echo new > locked/new; echo key > new.pem; git add -A; git commit -qm adds; git switch -q main`
	inBothViews(t, mainAndTeam+adds, func(w *world, in view) {
		w.equal("unstaged in the view", in("git switch -q adds; git rm -q --cached locked/new; cat locked/new; git add -A"), "new\n")
		w.sh(w.src, "git switch -q main")
		w.equal("the view", in("git status --porcelain; ls locked"), "f\n")
		w.equal("commands", takeCommands.FindString(w.denyfs("status").stdout), "")
		w.equal("files that are behind", strings.Contains(w.denyfs("status").stdout, "new"), false)
	})
}

func TestHeldChangeTellsNothingOfAnUntrackedHiddenFile(t *testing.T) {
	const more = `git switch -qc more; echo new | tee there.pem > missing.pem; git rm -qr secrets; echo file > secrets; git add -A; git commit -qm more
		git switch -q main; echo new | tee there.pem > secrets/untracked`
	inBothViews(t, mainAndTeam+more, func(w *world, in view) {
		in("git switch -q more")
		w.equal("the view", in("git switch -q main; git switch -q more; stat -c '%s %Y' there.pem missing.pem | uniq | wc -l; rm there.pem missing.pem"), "1\n")
		in("git restore there.pem missing.pem")
		w.takeHeld()
		w.equal("the source", w.sh(w.src, "cat there.pem secrets/untracked missing.pem"), "new\nnew\nnew\n")
	})
}

func TestHeldChangeToAnEditedEnvFile(t *testing.T) {
	const env = `echo A=1 > .env; git add .env; git commit -qm one; git switch -qc env
		for n in 2 3 4; do echo A=$n > .env; git commit -qam $n; done; git switch -q main; echo A=` + secret + ` > .env`
	inBothViews(t, mainAndTeam+env, func(w *world, in view) {
		w.equal("the view", in("git cherry-pick main..env > /dev/null; git status --porcelain 2>&1; grep -c "+secret+" .env 2> /dev/null | grep 1 || true"), "")
		w.equal("the source", w.read(w.src+"/.env"), "A="+secret+"\n")
		w.contains(w.denyfs("status").stdout, ".env", "edits that git does not have")
		w.equal("back", in("git reset -q --hard HEAD~3; git status --porcelain 2>&1"), "")
		w.equal("still behind", strings.Contains(w.denyfs("status").stdout, "behind"), false)
		w.gitStatusIs(w.src, " M .env\n")
	})
}

// The daemon has process ids of its own, as in a container, so it knows git only by the lock on the index.
func TestHeldChangesOfACallerThatCannotBeSeen(t *testing.T) {
	asRoot(t, func(w *world) {
		w.sh(w.src, mainAndTeam)
		before := w.sh(w.src, sourceState)
		w.start(exec.Command("unshare", slices.Concat([]string{"--pid", "--kill-child", "denyfs", "mount"}, heldRules, []string{w.src, w.mnt})...))
		w.eventually("the mount appears", func() bool { return isMounted(w.mnt) })
		w.equal("the view", w.sh(w.mnt, `git switch -q team 2>&1; git status --porcelain 2>&1; grep -c teammate locked/f
			cmp .denyfs.json ../src/.denyfs.json; ! rm locked/f 2> /dev/null; git switch -q main 2>&1; git status --porcelain 2>&1`), "1\n")
		w.equal("the source", w.sh(w.src, sourceState), before)
		w.gitStatusIs(w.src, "")
		w.must(unix.Unmount(w.mnt, unix.MNT_DETACH))
	})
}

// The view writes an index before anything there has looked at the name.
func TestHeldAdditionThatTheHostDroppedOutlastsNoIndex(t *testing.T) {
	inBothViews(t, heldVersions, func(w *world, in view) {
		in("git switch -q team")
		w.sh(w.src, "git switch -qf main")
		w.equal("the status", in("git update-index --force-write-index; git status --porcelain"), "")
	})
}
