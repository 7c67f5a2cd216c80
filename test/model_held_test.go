package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A guardedFile is one that the rules of a model may guard, with the rows that can be drawn for it.
type guardedFile struct {
	name string
	rows []string
	// mayBeFolder says that its rows also hold for a folder of that name, and for a symlink.
	mayBeFolder bool
}

var guardedFiles = []guardedFile{
	{"locked/f", []string{"--deny Edit(/locked/**)", "--ask Edit(/locked/**)"}, true},
	{"locked/deep/g", nil, true},
	{"key.pem", []string{"--deny *.pem", "--deny Edit(*.pem)"}, true},
	{"secrets/db", []string{"--deny secrets/**", "--deny Read(/secrets)", "--ask Edit(/secrets/**)"}, true},
	{"sub/app.json", []string{"--mask app.json", "--deny app.json", "--deny Edit(/sub/app.json)"}, false},
	{".vscode/settings.json", nil, false},
	{".denyfs.json", nil, false},
}

// repackAll drops a popped stash, which fsck would miss if the commit-graph still had it. That is so with no denyfs too.
const repackAll = `git repack -ad && rm -f "$(git rev-parse --git-path objects/info/commit-graph)"`

// In these steps, FILE is free, GUARDED is guarded, and SHAPE is a guarded name that may be a folder too.
var (
	// teamSteps are committed on the branch team, in a work tree that the view does not have.
	teamSteps = []string{
		"put GUARDED", "put GUARDED", "put GUARDED; put FILE", "put GUARDED; put GUARDED", "rm -rf GUARDED", "chmod +x GUARDED",
		"put SHAPE/inside", "put SHAPE; ln -sf TEXT SHAPE", "rm -rf locked secrets .vscode",
		// copy is free, and may have a version that is withheld.
		"rm -rf copy key.pem; echo TEXT | tee key.pem > copy", "rm -rf copy key.pem; ln -s TEXT copy; cp -d copy key.pem",
		"rm -f copy; ln -s TEXT copy", "rm -f copy; seq 60000 > copy",
	}
	viewSteps = []string{
		"put FILE", "put FILE; git add -A; git commit -m TEXT", "put FILE; git commit -am TEXT", "git add -A; git commit --allow-empty -m TEXT",
		"git switch BRANCH", "git switch BRANCH", "git switch -C BRANCH team", "git switch -C BRANCH team~",
		"git merge --no-edit OTHER || abort merge", "git merge --ff-only team", "git pull --rebase --autostash . team || abort rebase",
		"git rebase OTHER || abort rebase", "git cherry-pick team || abort cherry-pick", "git revert --no-edit HEAD || abort revert",
		"git reset --hard OTHER", "git reset --hard HEAD~", "git reset", "bring OTHER GUARDED",
		"git reset HEAD~ && git add -A && git commit -m TEXT", "git stash", "git stash -u", "git stash pop || git reset --hard",
		"git worktree add --detach new OTHER && git -C new diff --exit-code && git worktree remove new", "git gc || true",
		"git -c checkout.workers=2 -c checkout.thresholdForParallelism=1 switch -C BRANCH OTHER",
		"git reset --hard; git diff HEAD OTHER -- copy | git apply; git reset --hard; git clean -f copy",
		"bring OTHER GUARDED && git commit -m TEXT", "git revert --no-edit team~ || settle revert SIDE",
		"git cherry-pick team || settle cherry-pick SIDE", "git rebase team || settle rebase SIDE",
	}
	// upkeepSteps leave the work tree alone, so the host makes them while changes are held.
	upkeepSteps = []string{"git gc", "git gc --prune=now", repackAll, "git repack", "git pack-refs --all", "git status", "true"}
	// hostSteps come after the host has taken what is held.
	hostSteps = []string{"put GUARDED; git add -A; git commit -m TEXT", "git switch BRANCH", "git reset --hard team", "put FILE"}
)

// putFunction writes a file over whatever is in its way. The text is a rule file's, and holds the secret in a hidden file.
const putFunction = `put() {
	for folder in "${1%%/*}" "$(dirname "$1")"; do if [ "$folder" != "$1" ] && [ -L "$folder" -o -f "$folder" ]; then rm "$folder"; fi; done
	rm -rf "$1"; mkdir -p "$(dirname "$1")"
	case " $hidden " in *" ${1%/inside} "*) word=` + secret + `;; *) word=plain;; esac
	echo '{"permissions": {"deny": ["Read('$word-$text-${1//\//-}')"]}}' > "$1"
}`

// settleFunction resolves the conflicts at which a command has stopped, by taking one side. It aborts where both have a text.
// abort always fails, since some commands that conflict in a withheld file leave nothing to abort.
// bring checks one path out, but not over a hidden folder, which git cannot empty.
const settleFunction = `abort() { git $1 --abort; false; }
bring() { [ -z "$(git ls-files $2/)" -o "${hidden/$2}" = "$hidden" ] && git checkout $1 -- $2; }
settle() {
	if [ -z "$(git ls-files -u)" ] || git ls-files -u | awk '$1 ~ /^100/ && $3 > 1 && seen[$4]++' | grep -q .; then abort $1; return; fi
	for name in $(git ls-files -u | cut -f2 | uniq); do if git checkout --$2 -- $name; then git add $name; else git rm $name; fi; done
	GIT_EDITOR=true git $1 --continue || abort $1
}`

const (
	refsAndIndex = `git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref; git stash list --format=%H; git ls-files --stage`
	// guardedState leaves out the free folders, which git may make and remove.
	guardedState = `find .denyfs.json .vscode key.pem lib/key locked secrets sub/app.json ! -type d -printf '%p %i %m %T@ %l ' -execdir cksum {} \; 2> /dev/null | sort`
	hasCopy      = `test -L copy -o -f copy`
	allObjects   = `git cat-file --batch-all-objects --batch-check='%(objectname)' --unordered 2> /dev/null | sort -u`
)

// TestModelGitGuarded has git in the view follow a teammate who changes guarded files, under random rules, while the host
// packs the repository, takes the held changes, and kills the daemon. A twin that has no denyfs gets the same steps.
func TestModelGitGuarded(t *testing.T) {
	for _, command := range []string{"mount", "run"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				seed := setting("SEED", 1)
				m := &gitModel{world: w, command: command, random: rand.New(rand.NewPCG(uint64(seed), uint64(len(command)+os.Getuid())))}
				// The two commands and the two users share out the layouts.
				m.layout = gitLayouts[(seed+len(command)/2%2*2+min(os.Getuid(), 1))%len(gitLayouts)]
				m.begin()
				rounds := setting("GIT_ROUNDS", 12)
				for round := range rounds {
					m.story = append(m.story[max(0, len(m.story)-12):], fmt.Sprintf("seed %d, %s, round %d, rules %q", seed, m.layout.name, round, m.flags))
					m.playRound()
				}
				w.Logf("seed %d, %s: %d rounds, %d of them with changes held; %d of the view's steps succeeded; %d kills",
					seed, m.layout.name, rounds, m.held, m.succeeded, m.kills)
				if m.succeeded == 0 || m.held == 0 {
					w.Error("the rounds did not test held changes")
				}
			})
		})
	}
}

type gitModel struct {
	*world
	command string
	layout  gitLayout
	random  *rand.Rand
	flags   []string
	// hidden has the files that the rules hide or mask.
	hidden []string
	// setUp is what each shell runs first.
	setUp                  string
	host, twin, view       *shell
	story                  []string
	held, succeeded, kills int
	// copyEdited says that a patch, or a checkout that was killed, may have left copy as no index has it.
	copyEdited bool
}

func (m *gitModel) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *gitModel) draw(steps []string) string {
	var guarded, shapes []string
	for _, file := range guardedFiles {
		if guarded = append(guarded, file.name); file.mayBeFolder {
			shapes = append(shapes, file.name)
		}
	}
	text := fmt.Sprintf("%08x", m.random.Uint32())
	step := strings.NewReplacer("FILE", m.pick("a", "b", "sub/c"), "SHAPE", m.pick(shapes...), "TEXT", text, "SIDE", m.pick("ours", "theirs"),
		"BRANCH", m.pick("main", "one"), "OTHER", m.pick("main", "one", "team")).Replace(m.pick(steps...))
	for strings.Contains(step, "GUARDED") {
		step = strings.Replace(step, "GUARDED", m.pick(guarded...), 1)
	}
	return "text=" + text + "; " + step
}

func (m *gitModel) begin() {
	all := "a b sub/c"
	for _, file := range guardedFiles {
		if all += " " + file.name; file.rows == nil {
			continue
		}
		flag, row, _ := strings.Cut(m.pick(file.rows...), " ")
		if m.flags = append(m.flags, flag, row); !strings.HasPrefix(row, "Edit") {
			m.hidden = append(m.hidden, file.name)
		}
	}
	if name := m.layout.hidden; name != "" {
		m.flags, m.hidden = append(m.flags, "--deny", "Read(/"+name+")"), append(m.hidden, name)
	}
	if folder := os.Getenv("DENYFS_TEST_GIT"); folder != "" {
		m.flags = append(m.flags, "--allow", "Read(/"+filepath.Dir(folder)+"/**)")
	}
	// With one date for all, the same work gives the same commit ids.
	m.setUp = fmt.Sprintf("export GIT_{AUTHOR,COMMITTER}_DATE='%d +0000'; hidden='%s'; %s; %s",
		time.Now().Unix(), strings.Join(m.hidden, " "), putFunction, settleFunction)
	m.must(os.Mkdir(m.tmp+"/twin", 0o755))
	m.host, m.twin = m.startShell(m.src, "bash"), m.startShell(m.tmp+"/twin", "bash")
	for _, s := range []*shell{m.host, m.twin} {
		s.do(m.setUp)
		m.mustDo(s, `origin=$PWD-origin && (git init -q -b main "$origin" && cd "$origin" && git config uploadpack.allowFilter true &&
				for text in old new; do for name in `+all+`; do put $name; done; git add -A; git commit -qm $text; done &&
				git commit -q --allow-empty -m more) && `+m.layout.script+` && rm -rf "$origin" &&
			git config gc.auto 0 && git config maintenance.auto false && git branch one && git worktree add -qb team "$PWD-team"`)
	}
	m.enter()
	m.sameAsTwin("the view's git", m.view, "git version")
}

func (m *gitModel) enter() {
	if m.command == "run" {
		m.view = m.startShell(m.src, slices.Concat([]string{"denyfs", "run"}, m.flags, []string{"--", "bash"})...)
		m.daemon = m.view.process
	} else {
		m.mount(m.flags...)
		m.view = m.startShell(m.tmp, "env", "-C", m.mnt, "bash")
	}
	m.view.do(m.setUp)
}

func (m *gitModel) mustDo(s *shell, script string) string {
	m.Helper()
	said, did := s.do(script)
	if !did {
		m.fail("%s failed:\n%s", script, said)
	}
	return said
}

func (m *gitModel) fail(format string, args ...any) {
	m.Helper()
	m.Fatalf("%s\n"+format+"\n%s", append(append([]any{strings.Join(m.story, "\n")}, args...), m.denyfs("status").stdout)...)
}

// onBoth makes a step on one side and in the twin, and reports whether it succeeded, as it must in both or in neither.
func (m *gitModel) onBoth(side string, s *shell, step string) bool {
	m.Helper()
	m.story = append(m.story, side+": "+step)
	said, did := s.do(step)
	if twinSaid, should := m.twin.do(step); did != should {
		m.fail("it said:\n%sthe twin said:\n%s", said, twinSaid)
	}
	if side == "view" {
		m.story = append(m.story, said)
	}
	return did
}

func (m *gitModel) playRound() {
	m.onBoth("team", m.host, `(cd "$PWD-team"; `+m.draw(teamSteps)+`; git add -A; git commit -q --allow-empty -m $text)`)
	if m.random.IntN(5) == 0 {
		m.story = append(m.story, "host: takes what is held")
		m.takeHeld()
		// No command is offered for such a file, once a placeholder is held over it.
		if m.copyEdited && strings.Contains(m.denyfs("status").stdout, "/copy (changed)\n    The host's file has edits") {
			m.mustDo(m.host, "git restore copy")
		}
		m.copyEdited = false
		m.sameAsTwin("the host's status", m.host, "git status --porcelain")
		m.onBoth("host", m.host, m.draw(hostSteps))
	}
	m.onBoth("host", m.host, m.draw(slices.Concat(upkeepSteps, m.layout.upkeepSteps)))

	guarded, objects := m.mustDo(m.host, guardedState), m.mustDo(m.host, allObjects)
	step := m.draw(slices.Concat(viewSteps, m.layout.viewSteps))
	if m.random.IntN(8) == 0 {
		step = "git checkout -fB " + m.pick("main", "one") + " " + m.pick("team", "team~", "team~2")
		m.killDuring(step)
	}
	m.copyEdited = m.copyEdited || strings.Contains(step, "git apply")
	_, hadCopy := m.host.do(hasCopy)
	if m.onBoth("view", m.view, "git rev-parse -q --verify HEAD > /dev/null; "+step) { // Other programs may lag the host.
		m.succeeded++
	}
	if _, hasToStay := m.twin.do(hasCopy); hadCopy && hasToStay && strings.Contains(step, "switch") {
		m.mustDo(m.host, hasCopy)
	}
	m.checkRound(guarded, objects)
}

// killDuring kills the daemon at some point of a step that can be made again, and starts another.
func (m *gitModel) killDuring(step string) {
	m.story = append(m.story, "view: killed during "+step)
	m.kills, m.copyEdited = m.kills+1, true
	_, err := fmt.Fprintln(m.view.input, step)
	m.must(err)
	time.Sleep(time.Duration(m.random.IntN(30_000)) * time.Microsecond)
	m.must(m.daemon.Process.Kill())
	_ = m.view.input.Close()
	// Nothing of the sandbox is left once its output has ended.
	_, _ = m.view.output.WriteTo(new(strings.Builder))
	for _, process := range slices.Compact([]*exec.Cmd{m.daemon, m.view.process}) {
		_ = process.Wait() // It was killed, or has lost its folder.
	}
	m.mustDo(m.host, "find .git -name '*.lock' -delete")
	m.enter()
}

func (m *gitModel) sameAsTwin(what string, s *shell, script string) {
	m.Helper()
	if got, want := m.mustDo(s, script), m.mustDo(m.twin, script); got != want {
		m.fail("%s:\n%s\nthe twin's:\n%s", what, got, want)
	}
}

// checkRound is given the guarded files and the objects as they were before the view's step.
func (m *gitModel) checkRound(guarded, objects string) {
	if now := m.mustDo(m.host, guardedState); now != guarded {
		m.fail("the source's guarded files were:\n%s\nand are:\n%s", guarded, now)
	}
	if said := m.mustDo(m.host, "fsck='git fsck --full --no-dangling --no-progress'; $fsck && if [ -e lib/.git ]; then (cd lib && $fsck); fi"); said != "" {
		m.fail("fsck says:\n%s", said)
	}
	kept := strings.Fields(m.mustDo(m.host, allObjects))
	for _, id := range strings.Fields(objects) {
		if _, found := slices.BinarySearch(kept, id); !found {
			m.fail("the object %s is lost", id)
		}
	}
	m.mustDo(m.host, "! { cat copy; readlink copy; git cat-file --batch-all-objects --batch; } 2> /dev/null | grep -a 'withheld by denyfs'")
	m.checkNoSecretInGit()
	m.sameAsTwin("the commits and the index", m.host, refsAndIndex)
	m.sameAsTwin("the view's status", m.view, "git status --porcelain")
	m.sameAsTwin("the view's files", m.view, "{ grep -rs '' a b sub/c locked; find locked ! -type d -printf '%p %y %l\n' 2> /dev/null; } | sort")
	if strings.Contains(m.denyfs("status").stdout, "behind") {
		m.held++
	}
}
