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
