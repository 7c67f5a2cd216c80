package test

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// While the daemon is stopped, only the kernel's cache can answer.
func TestAnIdleViewWarmsItsNamesAndNoHiddenOne(t *testing.T) {
	each(t, func(w *world) {
		w.files("src/deep/a.go", "src/a.key", "private/plan", "node_modules/m/index.js")
		w.mount("--debug", "--deny", "*.key", "--deny", "private/**", "--deny", ".rgignore")
		w.eventually("the folders are listed", func() bool { return strings.Count(w.read(w.logFile), `".ignore"`) >= 3 })
		w.halt(w.daemon.Process, syscall.SIGSTOP)
		w.promptly("a lookup from the cache", func() {
			_, err := os.Lstat(w.mnt + "/src/deep/a.go")
			w.noError(err)
		})
		w.must(w.daemon.Process.Signal(syscall.SIGCONT))
		w.equal("refusals", len(w.auditRecords()), 0)
		w.equal("dependencies were listed", strings.Contains(w.read(w.logFile), "index.js"), false)
		w.hidden("src/a.key", "private/plan")
	})
}

func TestGitsFirstSweepHasItsFoldersListedAhead(t *testing.T) {
	each(t, func(w *world) {
		const files = 1500
		w.plant("tree", files, 50)
		w.files("private/plan")
		w.sh(w.src, "git init -q; git add -A; git commit -qm all; sleep 2") // Beside a denied file, none that is newer is cached.
		w.mount("--debug", "--deny", "*.key", "--deny", "private/**")
		asked := w.requestsOf(`test -z "$(git status --porcelain)"`)
		if lookups := strings.Count(asked, ": LOOKUP "); lookups > files/3 {
			w.Errorf("%d lookups for %d files", lookups, files)
		}
		for _, record := range w.auditRecords() {
			if strings.HasPrefix(record.Program, "view-") || record.Program == "exe" {
				w.Errorf("a refusal of the replayer's was reported: %s", record.Sentence)
			}
		}
		w.equal("a denied file is listed", w.listed("tree/0/0/file-0.key"), false)
		w.equal("a denied file can be read", w.readable("private/plan"), false)
		w.put(w.src+"/tree/0/3/file-151.go", "the host's")
		w.equal("the next status", w.sh(w.mnt, "git status --porcelain"), " M tree/0/3/file-151.go\n")
	})
}

func TestAFolderThatWasNeverEnteredFollowsTheHost(t *testing.T) {
	each(t, func(w *world) {
		w.files("node_modules/m/index.js") // which is never warmed
		w.mount()
		changed := func() string { return w.sh(w.mnt, "stat -c %y node_modules/m") }
		before := changed()
		w.must(os.Mkdir(w.src+"/node_modules/m/lib", 0o755))
		w.eventually("its time changes", func() bool { return changed() != before })
	})
}
