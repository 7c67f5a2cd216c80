package test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

func TestFloodOfOneRefusalIsFolded(t *testing.T) {
	each(t, func(w *world) {
		const tries = 5000
		w.files("a.key")
		w.mount("--deny", "*.key")
		for range tries {
			_, _ = os.Lstat(w.mnt + "/a.key")
		}
		w.unmount()
		records, told := w.auditRecords(), 0
		for _, record := range records {
			told += max(1, record.Repeats)
		}
		if len(records) > 4 || told != tries {
			w.Errorf("%d lines tell of %d refusals, want a few that tell of %d", len(records), told, tries)
		}
	})
}

func TestFloodOfNamesKeepsTheLatestRefusals(t *testing.T) {
	each(t, func(w *world) {
		const names = 3000
		w.sh(w.src, "touch {0..1999}.key")
		w.mount("--deny", "*.key")
		for i := range names {
			_, _ = os.Lstat(fmt.Sprintf("%s/%d.key", w.mnt, i))
		}
		refusals := w.read(w.mnt + "/.denyfs-refusals")
		w.equal("lines of .denyfs-refusals", strings.Count(refusals, "\n"), 512)
		w.equal("the last refusal is there", strings.Contains(refusals, fmt.Sprintf("%d.key", names-1)), true)
		w.unmount()
		w.equal("lines of the audit file", len(w.auditRecords()), 2000)
	})
}

func TestNamesStayText(t *testing.T) {
	each(t, func(w *world) {
		const name = "\x1b]0;title\a\nforged line\u202e\u009b.key"
		w.files(name)
		w.mount("--deny", "*.key", "--debug")
		w.hidden(name)
		w.audited(func(r audit.Record) bool { return r.Path == w.src+"/"+name })
		outputs := map[string]string{
			".denyfs-refusals": w.read(w.mnt + "/.denyfs-refusals"),
			"check":            w.denyfs("check", w.mnt+"/"+name).stdout,
			"check --json":     w.denyfs("check", "--json", w.mnt+"/"+name).stdout,
			"an error":         w.denyfs("mount", name, w.mnt).stderr,
		}
		w.unmount()
		outputs["the log"], outputs["the audit file"] = w.read(w.logFile), w.read(w.auditFile)
		for where, text := range outputs {
			if !strings.Contains(text, "forged line") || strings.ContainsAny(text, "\x1b\a\u202e\u009b") || strings.Contains(text, "\nforged") {
				w.Errorf("%s has %q", where, text)
			}
		}
	})
}

func TestFullDiskUnderTheAuditFile(t *testing.T) {
	each(t, func(w *world) {
		small := w.tmp + "/small"
		w.must(os.Mkdir(small, 0o755))
		w.privileged("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", small)
		w.auditFile = small + "/audit.jsonl"
		w.files("a.key", "b.key", "file")
		w.sh(w.src, "touch {0..99}.key")
		w.mount("--deny", "*.key")
		w.hidden("a.key")
		w.audited(func(r audit.Record) bool { return r.Path == w.src+"/a.key" })

		w.sh(small, "! cat /dev/zero > ballast")
		for i := range 100 {
			_, _ = os.Lstat(fmt.Sprintf("%s/%d.key", w.mnt, i))
		}
		w.eventually("status tells of it", func() bool { return strings.Contains(w.statusOf(w.mnt).AuditError, "no space left") })
		w.hidden("a.key")
		w.shown("file")

		w.must(os.Remove(small + "/ballast"))
		w.hidden("b.key")
		w.audited(func(r audit.Record) bool { return r.Notice == "audit.lines_lost" })
		w.unmount()
		w.contains(w.read(w.logFile), "no space left")
	})
}

func TestLogThatNobodyReadsStopsNothing(t *testing.T) {
	each(t, func(w *world) {
		w.files("file")
		w.sh(w.src, "touch {0..1999}.key")
		unread, log, err := os.Pipe()
		w.must(err)
		w.daemon = exec.Command("denyfs", "mount", "--deny", "*.key", w.src, w.mnt)
		w.daemon.Stderr = log
		w.start(w.daemon)
		w.eventually("the mount appears", func() bool { return isMounted(w.mnt) })
		for i := range 2000 { // More than a pipe holds.
			_, _ = os.Lstat(fmt.Sprintf("%s/%d.key", w.mnt, i))
		}
		w.shown("file")
		w.must(unread.Close())
		w.unmount()
	})
}

func TestOwnFilesAreGuardedInTheView(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `printf '#!/bin/sh\n' > screen; chmod +x screen`)
		w.Setenv("XDG_STATE_HOME", w.src+"/state")
		w.Setenv("XDG_RUNTIME_DIR", w.src+"/runtime")
		w.auditFile = w.src + "/audit.jsonl"
		w.mount("--hook", "src/screen", "--no-builtin", "all")
		w.eventually("the mount answers", func() bool { return w.denyfs("status", w.mnt).status == 0 })
		w.hidden("audit.jsonl", "state/denyfs", "runtime/denyfs")
		w.refused("changing the hook", os.WriteFile(w.mnt+"/screen", nil, 0))
	})
}
