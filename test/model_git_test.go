package test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// gitSteps are what either side may do next. FILE, BRANCH and TEXT are drawn afresh for each.
var gitSteps = []string{
	"echo TEXT >> FILE", "echo TEXT >> FILE", "echo TEXT > FILE", "echo TEXT > new && mv new FILE", "rm FILE",
	"git add -A", "git add FILE", "git commit -am TEXT", "echo TEXT >> FILE; git add -A; git commit -m TEXT",
	"echo TEXT >> FILE; git commit -am TEXT", "git commit --allow-empty -m TEXT",
	"git switch BRANCH", "git switch BRANCH", "git switch BRANCH", "git stash", "git stash pop || git reset",
	"git merge --no-edit BRANCH || git merge --abort", "git reset", "git reset --hard",
	"git status; git reset --keep BRANCH", // It trusts the index's times, which the view may have recorded a second later.
	"git pack-refs --all", "git pack-refs --all", "git gc",
}

// gitState prints every commit that is held, the index and the work tree, and changes none of them.
const gitState = `cat .git/HEAD; git for-each-ref; git stash list --format=%H; git ls-files --stage
	grep -r --exclude-dir=.git '' . | sort`

// TestModelGit has the host and the view take turns at one repository, with no pause between them.
// A twin that has no denyfs gets the same steps, and must have the same commits, index and files after each round.
func TestModelGit(t *testing.T) {
	views := map[string]string{
		"run":   `exec denyfs run --deny '*.pem' -- bash`,
		"mount": `denyfs mount --background --deny '*.pem' . ../mnt && env -C ../mnt bash && denyfs unmount ../mnt`,
	}
	for name, view := range views {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) { w.gitInTurns(view) })
		})
		// The limit is lowered in a user namespace. The host gets one too, so that both sides see the same owners.
		t.Run(name+"-unwatched", func(t *testing.T) {
			t.Parallel()
			each(t, func(w *world) {
				w.gitInTurns("echo 0 > /proc/sys/user/max_inotify_watches && "+view, "unshare", "--map-root-user", "--mount")
			})
		})
	}
}

// gitInTurns opens a shell in the view by the script enterView. Each side is started by way of wrapper.
func (w *world) gitInTurns(enterView string, wrapper ...string) {
	start := func(dir, script string) *shell {
		return w.startShell(dir, slices.Concat(wrapper, []string{"sh", "-c", script})...)
	}
	w.files("a", "b", "sub/c", "sub/kept", "key.pem")
	host := start(w.src, "bash")
	said, ready := host.do(`(set -e; git init -q -b main; git add -A; git commit -qm all
		for name in one two; do git switch -qc $name main; echo $name | tee -a a b >> sub/c; git commit -qam $name; done
		cp -a . ../twin)`)
	if !ready {
		w.Fatal(said)
	}
	view, twin := start(w.src, enterView), start(w.tmp+"/twin", "bash")
	// With one date for all, the same work gives the same commit ids.
	date := fmt.Sprintf("export GIT_{AUTHOR,COMMITTER}_DATE='%d +0000'", time.Now().Unix())
	for _, s := range []*shell{host, view, twin} {
		s.do(date)
	}

	seed, rounds := setting("SEED", 1), setting("GIT_ROUNDS", 40)
	random, failures := rand.New(rand.NewPCG(uint64(seed), 0)), 0
	for round := range rounds {
		onHost, inView := drawGitStep(random), drawGitStep(random)
		if !strings.HasPrefix(inView, "git ") {
			inView = "git rev-parse HEAD; " + inView // Other programs may lag the host by up to a second.
		}
		view.do("git status") // so that the kernel has something to be wrong about
		twin.do("git status")
		hostSaid, hostDid := host.do(onHost)
		viewSaid, viewDid := view.do(inView)
		_, hostShould := twin.do(onHost)
		twinSaid, viewShould := twin.do(inView)
		got, _ := host.do(gitState)
		want, _ := twin.do(gitState)
		if hostDid != hostShould || viewDid != viewShould || got != want {
			w.Fatalf("seed %d, round %d\nhost: %s\n%sview: %s\n%sthe twin said:\n%s\nthe source has:\n%s\nthe twin has:\n%s",
				seed, round, onHost, hostSaid, inView, viewSaid, twinSaid, got, want)
		}
		if !viewDid {
			failures++
		}
	}
	w.Logf("seed %d: git or the shell refused %d of the view's %d steps, as in the twin", seed, failures, rounds)
	if failures == rounds {
		w.Error("no step succeeded")
	}
	for _, s := range []*shell{host, view, twin} {
		s.finish()
	}
	w.sh(w.src, "git fsck --full")
}

func drawGitStep(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	return strings.NewReplacer(
		"FILE", pick("a", "b", "sub/c", "d", "sub/e"),
		"BRANCH", pick("main", "one", "two"),
		"TEXT", fmt.Sprintf("%08x", random.Uint32()),
	).Replace(pick(gitSteps...))
}

// A shell stays open between commands, so that one can follow another's at once.
type shell struct {
	w       *world
	process *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
}

func (w *world) startShell(dir string, argv ...string) *shell {
	process := exec.Command(argv[0], argv[1:]...)
	input, err := process.StdinPipe()
	w.must(err)
	output, err := process.StdoutPipe()
	w.must(err)
	process.Dir, process.Stderr = dir, process.Stdout
	return &shell{w: w, process: w.start(process), input: input, output: bufio.NewReader(output)}
}

// do returns what a script printed, and whether it succeeded.
func (s *shell) do(script string) (string, bool) {
	_, err := fmt.Fprintf(s.input, "{ %s; } < /dev/null; printf '\\0%%d\\0' $?\n", script)
	s.w.must(err)
	printed := s.field()
	return printed, s.field() == "0"
}

func (s *shell) field() string {
	text, err := s.output.ReadString(0)
	if err != nil {
		s.w.Fatalf("%q ended (%v):\n%s", s.process.Args, err, text)
	}
	return strings.TrimSuffix(text, "\x00")
}

func (s *shell) finish() {
	s.w.must(s.input.Close())
	s.w.must(s.process.Wait())
}
