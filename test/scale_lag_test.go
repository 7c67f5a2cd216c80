package test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"
)

// scripts/evidence holds this to the manual's second, with 300,000 files cached.
func TestScaleLag(t *testing.T) {
	const perFolder = 10
	files, limit := setting("CACHED", 5000), time.Duration(setting("LAG_MS", int(patience.Milliseconds())))*time.Millisecond
	asRoot(t, func(w *world) {
		w.plant("tree", files, perFolder)
		rules := w.put(w.tmp+"/rules.json", "")
		w.mount("--rules", rules)
		w.warm()
		// follows waits until the view has the news of a sample of the files, which is spread over the tree.
		follows := func(what string, first int, told func(name string) bool) {
			start := time.Now()
			for i := first; i < files; i += files / 50 {
				name := fmt.Sprintf("/tree/%d/%d/file-%d", i/perFolder/100, i/perFolder%100, i)
				w.eventually(what, func() bool { return told(name) })
			}
			lag := time.Since(start)
			if w.Logf("%s, of %d cached: %v", what, files, lag.Round(time.Millisecond)); lag > limit {
				w.Errorf("that is over %v", limit)
			}
		}

		w.put(rules, `{"permissions": {"deny": ["Read(*.key)"]}}`)
		follows("a new row hides its files", 0, func(name string) bool {
			_, err := os.Lstat(w.mnt + name + ".key")
			return err != nil
		})

		w.warm()
		w.put(rules, `{"permissions": {"deny": ["Read(*.key)", "Read(file-*2.go)"]}}`)
		follows("a new row hides a file in every folder", 2, func(name string) bool {
			_, err := os.Lstat(w.mnt + name + ".go")
			return err != nil
		})

		w.warm()
		w.must(w.daemon.Process.Signal(syscall.SIGSTOP))
		w.sh(w.src, "for round in 1 2 3 4; do find tree -type f -print0 | xargs -0 touch -d @$round; done; find tree -type f -print0 | xargs -0 truncate -s 1")
		w.must(w.daemon.Process.Signal(syscall.SIGCONT))
		follows("an overflow is made up for", 1, func(name string) bool {
			info, err := os.Lstat(w.mnt + name + ".go")
			return err == nil && info.Size() == 1
		})
	})
}
