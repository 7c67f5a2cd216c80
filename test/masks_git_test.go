package test

import (
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/mask"
)

func TestGitNeverSeesAMask(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/app.json", `["x"]`)
		w.put(w.src+"/main.go", "code")
		w.gitCommitAll(w.src)
		w.put(w.src+"/.env", "KEY="+secret)
		const work = `grep -q masked app.json .env; git status --porcelain; git diff; echo more >> main.go; git stash -qu; git stash pop -q
			git add -f .env 2> /dev/null || true; git add --renormalize . 2> /dev/null || true; git add -A; git commit -qm two
			git diff --name-only HEAD~`
		w.equal("under run", w.succeeds("run", "--mask", "app.json", "--mask", ".env", "--", "bash", "-ec", work), "main.go\n")
		w.mount("--mask", "app.json", "--mask", ".env")
		w.equal("under mount", w.sh(w.mnt, work), "main.go\n")
		w.equal("a mask is stored", strings.Contains(w.sh(w.src, "git cat-file --batch-all-objects --batch"), mask.Text), false)
		w.gitStatusIs(w.src, "?? .env\n")
	})
}

// withEditedEnv commits a denied file and an env file, and then fills the env file in.
func (w *world) withEditedEnv() {
	w.files("key.pem")
	w.put(w.src+"/.env", "KEY=first\n")
	w.gitCommitAll(w.src)
	w.put(w.src+"/.env", "KEY="+secret)
}

func TestAnEditedEnvFileReadsAsCommitted(t *testing.T) {
	each(t, func(w *world) {
		w.withEditedEnv()
		for _, flags := range [][]string{nil, {"--mask", ".env"}} {
			w.mount(flags...)
			w.equal("the view", w.sh(w.mnt, "cat .env; stat -c %s .env; git status --porcelain; ! (echo x >> .env) 2> /dev/null"), "KEY=first\n10\n")
			w.unmount()
		}
		w.mount()
		w.sh(w.mnt, "echo x > new; git add -A; git commit -qm new")
		w.sh(w.src, "echo KEY=second > .env; git commit -qam second; git gc -q; echo KEY=edited > .env")
		w.eventually("the host's new commit counts", func() bool { return w.exec(w.mnt, "cat", ".env").stdout == "KEY=second\n" })
		w.unmount()
		w.mount("--deny", ".env")
		w.equal("it is readable under a row of the person's own", w.readable(".env"), false)
	})
}

func TestAnIndexFromTheViewChoosesNoBytes(t *testing.T) {
	const entry = "git update-index --cacheinfo 100644,$(git rev-parse :key.pem),.env"
	const aside = "cp .git/index next; GIT_INDEX_FILE=next " + entry + "; "
	each(t, func(w *world) {
		for _, script := range []string{
			entry + "; git commit -qm other",
			aside + "cat next > .git/index",
			aside + "rm .git/index; ln next .git/index",
			aside + "cp next same; GIT_INDEX_FILE=same git update-index --cacheinfo 100644,$(git rev-parse :.env),.env; " +
				"exec 3<> same; mv same .git/index; cat next >&3",
		} {
			// A git folder whose birth is another has a record of its own.
			w.sh(w.src, "find . -mindepth 1 -delete")
			w.withEditedEnv()
			w.mount("--deny", "key.pem")
			w.sh(w.mnt, script)
			w.equal("after "+script, w.exec(w.mnt, "cat", ".env").stdout == secret, false)
			w.unmount()
			w.sh(w.src, "echo x > new; git add new")
			w.mount("--deny", "key.pem")
			w.equal("in the next mount, after "+script, w.exec(w.mnt, "cat", ".env").stdout == secret, false)
			w.unmount()
		}
	})
}

func TestACopyOfAMaskIsNotStored(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/main.go", "code")
		w.gitCommitAll(w.src)
		w.put(w.src+"/.env", "KEY="+secret)
		w.put(w.src+"/app.json", `["`+secret+`"]`)
		w.put(w.src+"/empty.json", "{}")
		w.mount("--mask", ".env", "--mask", "{app,empty}.json")
		w.equal("stored", w.sh(w.mnt, `
			for name in .env app.json empty.json; do
				cp $name copy
				if git add copy 2> /dev/null; then echo $name; fi
			done
			cp .env copy`), "empty.json\n")
		w.unmount()
		w.mount("--mask", ".env")
		w.sh(w.mnt, "! git add copy 2> /dev/null")
		w.unmount()
		w.mount("--mask", ".env", "--mask", "app.json", "--no-builtin", "history")
		w.equal("stored with history shown", w.sh(w.mnt, `cp app.json json; echo more >> main.go
			for name in copy json main.go; do
				if git add $name 2> /dev/null; then echo $name; fi
				echo more >> main.go
				if git -c core.bigFileThreshold=1 add $name 2> /dev/null; then echo packed $name; fi
			done`), "main.go\npacked main.go\n")
		w.equal("a mask is stored", strings.Contains(w.sh(w.src, "git cat-file --batch-all-objects --batch"), mask.Text), false)
	})
}
