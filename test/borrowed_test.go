package test

import (
	"os"
	"testing"
)

// tryReading is a script that prints those of the paths that it can read.
func tryReading(paths string) string {
	return `for f in ` + paths + `; do cat "$f" >/dev/null 2>&1 && echo "${f/#$HOME/\~}"; done`
}

func TestBorrowedRowsLetToolsWork(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.claude/settings.json", ruleList("deny",
			"Read(./node_modules/**)", "Edit(*.lock)", "Read(**/*token*)", "Read(./dist/**)", "Read(.git/**)", "Write", "Web*"))
		w.files("api-token")
		w.sh(w.src, "git init -q")
		done := w.confined(w.src, tryWriting("node_modules/lexer/token.js Cargo.lock vault.lock dist/app.js my-token")+
			"; cat api-token; git add dist; git commit -qm built && echo committed")
		w.prints(done, "node_modules/lexer/token.js", "Cargo.lock", "dist/app.js", "committed")
		w.contains(w.succeeds("rules"), "pass over installed dependencies: node_modules", "Read(./dist/**)", "builds and git need", "Web*")
	})
}

func TestAnchoredRowsHoldInANewWorktreeAtOnce(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.denyfs.json", ruleList("deny", "Read(/conf/prod.yml)", "Edit(/frozen)"))
		w.sh(w.src, "git init -q; git commit -qm first --allow-empty")
		done := w.confined(w.src, "git worktree add -q trees/one; "+tryWriting("trees/one/frozen trees/one/free trees/plain/frozen"))
		w.prints(done, "trees/one/free", "trees/plain/frozen")

		w.files("trees/one/conf/prod.yml")
		w.prints(w.confined(w.src+"/trees/one", tryReading("free conf/prod.yml")), "free")

		w.must(os.RemoveAll(w.src + "/.git/worktrees"))
		w.prints(w.confined(w.src, tryReading("trees/one/free trees/one/conf/prod.yml")), "trees/one/free")

		w.must(os.RemoveAll(w.src + "/trees/one"))
		w.prints(w.confined(w.src, tryWriting("trees/one/frozen")), "trees/one/frozen")
	})
}

func TestAnchoredRowsFollowWorktreesUnderAMount(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git commit -qm first --allow-empty")
		w.mount("--deny", "Read(/conf/prod.yml)")
		w.sh(w.mnt, "git worktree add -q trees/inside")
		w.files("trees/inside/conf/prod.yml")
		w.hidden("trees/inside/conf/prod.yml")
		w.sh(w.src, "git worktree add -q trees/host")
		w.files("trees/host/conf/prod.yml")
		w.becomesUnreadable("trees/host/conf/prod.yml")
	})
}

func TestAWorktreeTakesTheMainCheckoutsLocalSettings(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, "git init -q; git commit -qm first --allow-empty; git worktree add -q ../side; touch ../side/plain")
		w.put(w.tmp+"/side/conf/vault", secret)
		w.put(w.src+"/.claude/settings.local.json", ruleList("deny", "Read(/conf/vault)"))
		w.prints(w.confined(w.tmp+"/side", tryReading("plain conf/vault")), "plain")
	})
}

func TestRunPointsOutAnAgentsIgnoreFile(t *testing.T) {
	asUser(t, func(w *world) {
		w.put(w.src+"/.geminiignore", "drafts\n")
		w.contains(w.confined(w.src, "true", "--agent", "gemini").stderr, "--ignore-file .geminiignore")
		w.equal("with the flag", w.confined(w.src, "true", "--agent", "gemini", "--ignore-file", "./.geminiignore").stderr, "")
		w.equal("for another command", w.confined(w.src, "true").stderr, "")
	})
}
