package test

import (
	"os"
	"strings"
	"testing"
)

func TestRulesPutsYourRowsFirstAndFoldsTheGroups(t *testing.T) {
	asUser(t, func(w *world) {
		short := w.succeeds("rules", "--deny", "mine", "--no-builtin", "data")
		mine, groups, _ := strings.Cut(short, "Built-in groups")
		w.contains(mine, "mine")
		w.contains(groups, "deny    credentials  reading keys", "deny    history", "off     data")
		if lines := strings.Count(short, "\n"); lines > 24 {
			w.Errorf("%d lines do not fit a screen:\n%s", lines, short)
		}
		w.contains(w.succeeds("rules", "--all"), "Read(~/.aws) ", "built-in env", "Rows that guard denyfs itself")
		first, rest, _ := strings.Cut(w.succeeds("rules", "--json", "--deny", "mine"), "\n")
		w.contains(first, `"rule":"mine"`)
		w.contains(rest, `"Read(~/.aws)"`)
	})
}

func TestRowForOneProject(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.tmp, "git init -q src; mkdir src/deep other; ln -s src alias")
		file := w.put(w.home+"/.config/denyfs/rules.json", `{"projects": {"`+w.tmp+`/alias": {"deny": ["Read(old)"]}}}`)
		w.sh(w.src+"/deep", "denyfs rules add --project --deny 'Read(/vault)'")
		w.equal("here", w.denyfs("check", "vault").status, 1)
		w.equal("elsewhere", w.exec(w.tmp+"/other", "denyfs", "check", "vault").status, 0)
		w.contains(w.read(file), `{"projects": {"`+w.tmp+`/alias": {"deny": ["Read(old)", "Read(/vault)"]}}}`)

		w.succeeds("rules", "add", "--project", "--workspace", "../other", "--deny", "theirs")
		w.equal("the other project's row there", w.exec(w.tmp+"/other", "denyfs", "check", "theirs").status, 1)
		w.equal("and here", w.denyfs("check", "theirs").status, 0)

		for _, wrong := range []string{"remove --deny Read(/vault)", "add --project --session s --deny x", "add --workspace . --deny x"} {
			w.equal(wrong, w.denyfs(strings.Fields("rules "+wrong)...).status, 2)
		}
		w.succeeds("rules", "remove", "--project", "--deny", "Read(/vault)")
		w.equal("once removed", w.denyfs("check", "vault").status, 0)
	})
}

func TestAskNamesTheProgramAndNotItsThread(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/tool.py", `import threading
def work(name, file):
    with open("/proc/thread-self/comm", "w") as comm: comm.write(name)
    try: open(file, "w")
    except OSError: pass
worker = threading.Thread(target=work, args=["Pool 1", "a.mod"])
worker.start(), worker.join()
work("MainThread", "b.mod")
`)
		w.confined(w.src, "python3 tool.py", "--ask", "Edit(*.mod)")
		w.equal("asks by python", strings.Count(w.succeeds("asks", "--json"), `"program":"python3`), 2)
	})
}

func TestAskShowsTheLatestDiff(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/go.mod", "module shop\n\trequire old\n")
		w.mount("--ask", "Edit(go.mod)")
		save := func(text string) {
			w.refused("saving", os.Rename(w.put(w.mnt+"/new", text), w.mnt+"/go.mod"))
		}
		save("module shop\n\trequire first\n")
		first := w.parkedAsks()["go.mod"].ID
		w.contains(w.succeeds("asks"), "     module shop\n    -    require old\n    +    require first\n")

		save("second\x1b[2J\n" + strings.Repeat("filler\n", 1000))
		w.refused("writing in place", w.tryAppend("go.mod"))
		w.contains(w.succeeds("asks"), first, `+second\x1b[2J`, "more lines are NOT shown")
		save("\x00")
		w.contains(w.succeeds("asks"), "not text")
	})
}

func TestAskShowsNothingThatTheViewWouldNot(t *testing.T) {
	each(t, func(w *world) {
		w.files("guarded.txt", "private.txt")
		w.sh(w.src, "git init -q; git remote add origin https://me:"+secret+"@example.com/a")
		w.mount("--ask", "Edit(*.txt)", "--ask", "Read(guarded.txt)", "--ask", "Read(private.txt)")
		w.refused("replacing", os.Rename(w.put(w.mnt+"/new", "new"), w.mnt+"/guarded.txt"))
		w.refused("moving", os.Rename(w.mnt+"/private.txt", w.mnt+"/open.txt"))
		w.sh(w.mnt, "! git config core.pager less")
		w.expectAsks(".git/config", "guarded.txt", "open.txt", "private.txt")
		w.equal("the park has the secret", strings.Contains(w.succeeds("asks", "--json"), secret), false)
	})
}

func TestStatusIsQuietAboutOtherUsersMounts(t *testing.T) {
	asUser(t, func(w *world) {
		w.privileged("sh", "-c", `exec 3<>/dev/fuse; mount -i -t fuse.denyfs -o fd=3,rootmode=40000,user_id=0,group_id=0 theirs "$0"`, w.mnt)
		w.equal("status", w.denyfs("status"), outcome{stdout: "No mounts are live.\n"})
		w.contains(w.denyfs("status", w.mnt).stderr, "another user's")
	})
}
