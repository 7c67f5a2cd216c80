package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const soakStatus = "git status --short --untracked-files=no"

// TestSoak keeps up a gentle mix of work, refusals, host edits and rule changes, with names that never repeat.
// The last quarter of the time must need no more memory than the second, and no descriptor may be left.
func TestSoak(t *testing.T) {
	each(t, func(w *world) {
		w.soak(w.mount, func() { w.sh(w.mnt, soakStatus) })
		w.unmount()
	})
}

// TestSoakUnderRun does the same work in a sandbox's view, which it reaches through the root of the command.
func TestSoakUnderRun(t *testing.T) {
	each(t, func(w *world) {
		w.soak(func(flags ...string) {
			w.daemon = w.keepRunning(w.src, "while "+soakStatus+"; do sleep 1; done", flags...)
			command := w.sh(w.tmp, fmt.Sprintf("init=$(cat /proc/%d/task/*/children); cat /proc/${init%%%% *}/task/*/children", w.daemon.Process.Pid))
			w.mnt = "/proc/" + strings.TrimSpace(command) + "/root" + w.src
		}, func() { w.equal("git failed in the sandbox", exited(w.daemon), false) })
	})
}

// soak has start show w.src at w.mnt.
func (w *world) soak(start func(flags ...string), checkGit func()) {
	w.plant("tree", 1000, 50)
	w.files("tracked.key")
	w.sh(w.src, "git init -q && git add tracked.key")
	rules := func(n int) string {
		return w.put(w.tmp+"/rules.json", fmt.Sprintf(`{"permissions": {"deny": ["Read(/row-%d)"]}}`, n))
	}
	start("--deny", "*.key", "--rules", rules(0))
	idle, round := w.footprint(), 0
	var medians [4]float64
	for quarter := range medians {
		var samples []float64
		for end := time.Now().Add(time.Duration(setting("SOAK_SECONDS", 3)) * time.Second / 4); time.Now().Before(end) && !w.Failed(); round++ {
			w.chore(w.mnt+"/work", round)
			w.hostEdit(round)
			if round%200 == 0 {
				rules(round)
				w.walk(w.mnt + "/tree")
				checkGit()
			}
			samples = append(samples, w.footprint().mib)
			time.Sleep(20 * time.Millisecond)
		}
		if slices.Sort(samples); len(samples) > 0 {
			medians[quarter] = samples[len(samples)/2]
		}
		w.Logf("after %d rounds: a median of %.1f MiB, and now %v", round, medians[quarter], w.footprint())
	}
	const noiseMiB = 8
	if medians[3] > max(medians[1], idle.mib)+noiseMiB {
		w.Error("memory is not flat")
	}
	const replayer = 2 // its socket and its process, which come with the host's first edit
	w.eventually("no descriptor is left", func() bool { return w.footprint().descriptors <= idle.descriptors+replayer })
}

// hostEdit has the host make a file, which the mount reads, and remove it.
func (w *world) hostEdit(round int) {
	name := fmt.Sprintf("/tree/host-%d", round)
	w.put(w.src+name, name)
	w.equal("the host's new file", w.read(w.mnt+name), name)
	w.must(os.Remove(w.src + name))
}
