package test

import (
	"strings"
	"testing"
)

// freeNames leaves main checked out. On team, names that no rule guards have a secret's bytes, and many other files have changed.
const freeNames = gitKey + `git init -q -b main; mkdir secrets a many; key a > secrets/db; ln -s ` + secret + ` secrets/link
	echo small > a/small; seq 100000 > a/large; chmod +x a/large; ln -s small a/link; echo file > a/file; echo old | tee many/{1..100} > /dev/null
	git add -A; git commit -qm main; git switch -qc team; echo new | tee many/* > /dev/null; rm a/*
	for name in small large link; do cp secrets/db a/$name; done; cp -d secrets/link a/file; git add -A; git commit -qm team; git switch -q main`

func TestPlaceholderLeavesTheHostItsFile(t *testing.T) {
	const state = `stat -c '%N %a' a/*; stat -c %y a/small a/large a/file; cat a/* | cksum`
	for name, script := range map[string]string{
		"switch":   "git switch -q team",
		"parallel": "git -c checkout.workers=2 -c checkout.thresholdForParallelism=1 switch -q team",
		"apply":    "git diff main team | git apply",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inBothViews(t, freeNames, func(w *world, in view) {
				before := w.sh(w.src, state)
				w.equal("placeholders", in(script+" 2>&1; { cat a/small a/large a/link; readlink a/file; } | grep -c withheld"), "4\n")
				w.equal("the source", w.sh(w.src, state), before)
				w.equal("edits on the host", strings.Contains(w.denyfs("status").stdout, "edits"), false)
				if name == "apply" {
					in("git reset -q --hard")
				} else {
					w.takeHeld()
				}
				w.gitStatusIs(w.src, "")
			})
		})
	}
}

func TestPlaceholderIsAddedAsItsBlob(t *testing.T) {
	inBothViews(t, freeNames, func(w *world, in view) {
		const commit = "; git add -A; git commit -qm again; git status --porcelain; git diff --name-only team"
		w.equal("after a patch", in("git diff main team | git apply"+commit), "")
		w.equal("after a squash", in("git reset -q HEAD~"+commit), "")
		w.sh(w.src, "git fsck --full")
		in(`printf -- '--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+%040d withheld by denyfs\n' 1 | git apply; git add new || true`)
		w.sh(w.src, "git fsck --full")
	})
}

func TestPlaceholderUnderANameThatOnlyTheIndexHas(t *testing.T) {
	inBothViews(t, freeNames+"; git mv a/large large; git commit -qm moved", func(w *world, in view) {
		in("git update-index --cacheinfo 100644,$(git rev-parse :secrets/db),large; git checkout -q -- large; grep -q withheld large")
		w.sh(w.src, "seq 100000 | cmp - large")
	})
}

func TestPlaceholderIsAddedInEveryWay(t *testing.T) {
	const patch = "git reset -q --hard; git diff main team -- a/small a/large | git apply; "
	inBothViews(t, freeNames, func(w *world, in view) {
		for _, c := range []struct{ script, name, want string }{
			{`printf 'u\n*\n\nq\n' | git add -i`, "small", "100644 team"},
			{`echo new > new; printf 'u\n*\n\na\n*\n\nq\n' | git add -i; git rm -qf new`, "small", "100644 team"},
			{`printf 'u\n*\n\nr\n*\n\nq\n' | git add -i`, "small", "100644 main"},
			{"git add --chmod=+x a/small", "small", "100755 team"},
			{"git -c core.fileMode=false add a/large", "large", "100755 team"},
			{"git stage a/large", "large", "100644 team"},
		} {
			mode, branch, _ := strings.Cut(c.want, " ")
			want := mode + " " + w.sh(w.src, "git rev-parse "+branch+":a/"+c.name)
			w.equal(c.script, in(patch+"{ "+c.script+"; } > /dev/null; git ls-files --stage a/"+c.name+" | cut -d' ' -f1,2"), want)
		}
	})
}

// git would remove every file of the patch, and fail when it had written only some of them again.
func TestMailWithAPlaceholderStopsBeforeItChangesAnything(t *testing.T) {
	const prepare = gitKey + `git init -q -b main; mkdir secrets; key a > secrets/db; echo old | tee a z; git add -A; git commit -qm a; git switch -qc side
		key b > secrets/db; echo new | tee a z; git commit -qam b; git switch -q main`
	inBothViews(t, prepare, func(w *world, in view) {
		const mail = "git format-patch --stdout -1 "
		for _, am := range []string{"git am", "git am -3"} {
			w.equal("after "+am, in(mail+"side | "+am+" > /dev/null && exit 1; git status --porcelain; git am --abort; cat a z"), "old\nold\n")
		}
		in(mail + "side | git am && exit 1; grep -q 'on the host' .denyfs-refusals; git am --skip")
		in("printf '%040d withheld by denyfs\n' 1 > quoted; git add quoted; git commit -qm quoted; git reset -q --hard HEAD~;" + mail + "ORIG_HEAD | git am")
	})
}
