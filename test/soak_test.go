package test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// TestSoak keeps up a gentle mix of work, refusals, host edits and rule changes, with names that never repeat.
// The last quarter of the time must need no more memory than the second, and no descriptor may be left.
func TestSoak(t *testing.T) {
	each(t, func(w *world) {
		w.plant("tree", 1000, 50)
		w.files("tracked.key")
		w.sh(w.src, "git init -q && git add tracked.key")
		rules := func(n int) string {
			return w.put(w.tmp+"/rules.json", fmt.Sprintf(`{"permissions": {"deny": ["Read(/row-%d)"]}}`, n))
		}
		w.mount("--deny", "*.key", "--rules", rules(0))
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
					w.sh(w.mnt, "git status --short --untracked-files=no")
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
		w.eventually("no descriptor is left", func() bool { return w.footprint().descriptors <= idle.descriptors })
		w.unmount()
	})
}

// hostEdit has the host make a file, which the mount reads, and remove it.
func (w *world) hostEdit(round int) {
	name := fmt.Sprintf("/tree/host-%d", round)
	w.put(w.src+name, name)
	w.equal("the host's new file", w.read(w.mnt+name), name)
	w.must(os.Remove(w.src + name))
}
