package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"
)

const twoBranches = `git init -q -b main; echo two > f; git add f; git commit -qm two; git branch other; echo one > f; git commit -qam one
`

// settleIndex leaves no entry as new as the index, so that git trusts lstat.
const settleIndex = "git ls-files -z | xargs -0 touch -h -d @1600000000; git update-index -q --refresh\n"

// gitSeesTheHost changes the source, after something that may delay the news, and at once runs git in the view.
func (w *world) gitSeesTheHost(view, disk, burst string) {
	w.Helper()
	for round := range 3 {
		w.sh(w.src, "git checkout -qf main; git pack-refs --all; git clean -qf; "+settleIndex)
		w.sh(view, "git status; sleep 0.02; git status; test ! -e new")
		got := w.sh(disk, burst+`
			echo "the host's edit" > f; : > new
			cd `+view+`; git status --porcelain; git switch -q other 2>/dev/null || echo refused`)
		w.equal(fmt.Sprint("git in round ", round), got, " M f\n?? new\nrefused\n")
		w.equal("the edit", w.read(disk+"/f"), "the host's edit\n")

		got = w.sh(disk, burst+`
			git commit -qm host --allow-empty; rm new
			cd `+view+`; git commit -qm view --allow-empty; git log -2 --format=%s; git status --porcelain`)
		w.equal("the commits", got, "view\nhost\n M f\n")
	}
}

func TestGitSeesWhatTheHostHasJustDone(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, twoBranches)
		w.mount()
		w.gitSeesTheHost(w.mnt, w.src, "")
	})
}

func TestGitSeesTheHostAfterAnOverflow(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, twoBranches+"echo /busy > .git/info/exclude; mkdir busy; touch busy/{a,b}")
		w.mount()
		w.warm()
		// With the daemon stopped, the events after the queue's limit are lost.
		w.gitSeesTheHost(w.mnt, w.src, fmt.Sprintf(`kill -STOP %[1]d
			for ((n = $(< /proc/sys/fs/inotify/max_queued_events) / 2; n > 0; n--)); do : > busy/a; : > busy/b; done
			(sleep 0.3; kill -CONT %[1]d) &`, w.daemon.Process.Pid))
	})
}

func TestGitSeesTheHostWithoutWatches(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, twoBranches)
		w.put(w.tmp+"/script", `echo 0 > /proc/sys/user/max_inotify_watches
			denyfs mount --background "$1" "$2" 2> "$3"; trap 'denyfs unmount "$2"' EXIT
			for round in 1 2 3; do
				git -C "$1" pack-refs --all; git -C "$2" status > /dev/null; test ! -e "$2/new$round"
				echo $round >> "$1/f"; : > "$1/new$round"; git -C "$1" commit -qm host --allow-empty
				git -C "$2" add -A; git -C "$2" commit -qm view
				git -C "$1" log -2 --format=%s --name-only
			done`)
		got := w.sh(w.tmp, fmt.Sprintf("unshare --map-root-user --mount bash -e script %s %s %s", w.src, w.mnt, w.logFile))
		w.equal("the log", got, "view\n\nf\nnew1\nhost\nview\n\nf\nnew2\nhost\nview\n\nf\nnew3\nhost\n")
		w.contains(w.read(w.logFile), "max_user_watches")
	})
}

func TestRunSaysThatWatchesHaveRunOut(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.src, twoBranches)
		const script = `echo 0 > /proc/sys/user/max_inotify_watches; exec unshare --map-user=1 --map-group=1 denyfs run -- git status`
		w.contains(w.exec(w.src, "unshare", "--map-root-user", "sh", "-ec", script).stderr, "max_user_watches")
	})
}

func TestGitSeesTheHostOnAFuseSource(t *testing.T) {
	asRoot(t, func(w *world) {
		disk := w.tmp + "/disk"
		w.must(os.Mkdir(disk, 0o755))
		w.sh(disk, twoBranches)
		w.start(exec.Command("bindfs", "-f", "-o", "attr_timeout=0,entry_timeout=0", disk, w.src))
		w.eventually("the source is mounted", func() bool { return isMounted(w.src) })
		w.mount()
		w.gitSeesTheHost(w.mnt, disk, "")

		w.sh(disk, "git checkout -qf main; "+settleIndex+"mv .git ../outside")
		got := w.sh(w.mnt, "export GIT_DIR="+w.tmp+"/outside GIT_WORK_TREE=.; sleep 0.6; git status -s; git status -s; echo edit > "+disk+"/f; git status -s")
		w.equal("git with its folder outside the view", got, " M f\n")
	})
}

func TestGitFindsARepositoryThatTheHostHasJustMade(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		for range 5 {
			w.sh(w.src, "rm -rf .git; git -C "+w.mnt+" status 2> /dev/null && exit 1; git init -q; git -C "+w.mnt+" status")
		}
	})
}

func TestOpenFailsAsOnTheDiskWhileTheHostRemakesAFolder(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		var host sync.WaitGroup
		until := time.Now().Add(3 * time.Second)
		host.Go(func() {
			for time.Now().Before(until) {
				_ = errors.Join(os.RemoveAll(w.src+"/dist"), os.MkdirAll(w.src+"/dist/js", 0o755), os.WriteFile(w.src+"/dist/js/f", nil, 0o644))
				time.Sleep(200 * time.Microsecond)
			}
		})
		defer host.Wait()
		for time.Now().Before(until) {
			_, openErr := os.ReadFile(w.mnt + "/dist/js/f")
			_, statErr := os.Stat(w.mnt + "/dist/js/f")
			for _, err := range []error{openErr, statErr} {
				if err != nil && !errors.Is(err, syscall.ENOENT) {
					w.Fatal(err)
				}
			}
		}
	})
}
