package test

import (
	"os"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/mask"
)

// maskedAs checks a dotenv file's mask, less its first line, with ? for each value that was taken out.
func (w *world) maskedAs(name, want string) {
	w.Helper()
	first, rest, _ := strings.Cut(w.read(w.mnt+"/"+name), "\n")
	w.contains(first, "# This is a mask")
	w.equal("the mask of "+name, strings.ReplaceAll(rest, mask.Text, "?"), want)
}

func (w *world) sentenceOn(name string) string {
	w.Helper()
	return w.audited(func(r audit.Record) bool { return r.Path == w.src+"/"+name }).Sentence
}

func TestAMaskFollowsTheHostAndCannotBeChanged(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env", "PORT=80\nKEY="+secret+"\n")
		w.files(".env.local", "other")
		w.must(os.Link(w.src+"/.env", w.src+"/twin"))
		w.put(w.home+"/.claude/settings.json", `{"permissions": {"deny": ["Read(.env.local)"]}}`)
		w.mount("--mask", ".env")
		w.maskedAs(".env", "PORT=80\nKEY=?\n")
		w.hidden("twin", ".env.local")
		w.contains(w.sentenceOn(".env.local"), "`--mask 'Read(/.env.local)'`")
		w.equal("the listing", w.list(w.mnt), []string{"other"})

		const attributes = "stat -c '%s %b %h' .env; wc -c < .env"
		before, edited := w.sh(w.mnt, attributes), "PORT=81\nKEY="+strings.Repeat(secret, 999)+"\n"
		w.must(saveByRename(w.src+"/.env", edited))
		w.maskedAs(".env", "PORT=81\nKEY=?\n")
		w.equal("the attributes", w.sh(w.mnt, attributes), before)
		w.put(w.src+"/.env.example", "KEY=dummy\n")
		w.maskedAs(".env", "PORT=81\nKEY=dummy\n")

		w.equal("changes", w.sh(w.mnt, `
			for change in 'echo x >> .env' ': > .env' 'rm .env' 'mv .env out' 'ln .env out' 'mv other .env' 'chmod 666 .env' 'sed -i s/8/9/ .env'; do
				if (eval "$change") 2> /dev/null; then echo "allowed: $change"; fi
			done`), "")
		w.equal("the real file", w.read(w.src+"/.env"), edited)
		refusal := w.audited(func(r audit.Record) bool { return r.Path == w.src+"/.env" })
		w.equal("the cause", refusal.Cause, audit.CauseMask)
	})
}

func TestWhatHasNoMaskIsHiddenAndSaysWhy(t *testing.T) {
	each(t, func(w *world) {
		w.files("notes.txt", "bad.json", "a/vault", "b/vault", "c/vault", "c/dummy")
		w.put(w.src+"/a/dummy", "dummy")
		w.put(w.src+"/.env.big", "A="+strings.Repeat("x", mask.MaxSize))
		w.put(w.src+"/.env.open", "A=\""+secret+"\n")
		w.put(w.src+"/.denyfs.json", `{"permissions": {"deny": ["Read(/c/dummy)"],
			"mask": ["Read(notes.txt)", "Read(bad.json)", "Read(.env.*)", {"rule": "Read(vault)", "with": "dummy"}]}}`)
		w.mount()
		w.equal("a/vault", w.read(w.mnt+"/a/vault"), "dummy")
		for name, why := range map[string]string{
			"notes.txt": "`with`", "bad.json": "not valid JSON", ".env.big": "over 1 MiB", ".env.open": "never closed",
			"b/vault": "`dummy`", "c/vault": "may not read",
		} {
			w.hidden(name)
			w.contains(w.sentenceOn(name), why)
		}
		w.equal("a secret is in a sentence", strings.Contains(w.read(w.mnt+"/.denyfs-refusals"), secret), false)
	})
}

func TestAMaskTakesOnlyTheDeniesThatItMay(t *testing.T) {
	each(t, func(w *world) {
		shown := []string{"project.json", "user.json", "locked/app.json", "tree/deep/a.json", "free/app.json"}
		hidden := []string{"lifted.json", "own.json", "locked/other.json", "conf/app.json", "linked.json"}
		for _, name := range append(shown, hidden[:4]...) {
			w.put(w.src+"/"+name, `["`+secret+`"]`)
		}
		w.must(os.Link(w.src+"/own.json", w.src+"/linked.json"))
		w.put(w.src+"/.claude/settings.json", `{"permissions": {"deny": ["Read(project.json)", "Read(/locked/**)"]}}`)
		w.put(w.home+"/.claude/settings.json", `{"permissions": {"deny": ["Read(user.json)", "Read(lifted.json)"]}}`)
		w.put(w.src+"/.denyfs.json", `{"permissions": {"mask": ["Read(project.json)", "Read(lifted.json)", "Read(/locked/app.json)", "Read(/tree)"]}}`)
		w.mount("--mask", "{user,own,linked,app}.json", "--deny", "own.json", "--deny", "conf/app.json")
		for _, name := range shown {
			w.contains(w.read(w.mnt+"/"+name), mask.Text)
		}
		w.hidden(hidden...)
		w.refused("moving a denied file to where it is only masked", os.Rename(w.mnt+"/conf", w.mnt+"/elsewhere"))
		w.refused("moving a masked file out of its row", os.Rename(w.mnt+"/tree", w.mnt+"/elsewhere"))
		w.must(os.Rename(w.mnt+"/free", w.mnt+"/elsewhere"))
	})
}

func TestALinkLeadsAMaskToNoDeniedFile(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/shared/values", "KEY="+secret)
		w.put(w.src+"/vault/values", "KEY="+secret)
		w.put(w.home+"/.netrc", "KEY="+secret)
		w.sh(w.src, `mkdir a b; ln -s ../shared/values a/.env; ln -s ../vault/values b/.env; ln -s "$HOME/.netrc" .env`)
		w.mount("--mask", ".env", "--deny", "/vault")
		w.maskedAs("a/.env", "KEY=?\n")
		w.hidden("b/.env", ".env")
	})
}

func TestAProjectsMaskHoldsOnlyInsideIt(t *testing.T) {
	asUser(t, func(w *world) {
		login, plain := w.put(w.home+"/.docker/config.json", `{"a": "b"}`), w.put(w.tmp+"/plain.json", "{}")
		w.put(w.src+"/app.json", "{}")
		w.put(w.src+"/.denyfs.json", `{"permissions": {"mask": ["Read(~/.docker/config.json)", "Read(*.json)"]}}`)
		for path, verdict := range map[string]string{login: "deny ", plain: "allow", "app.json": "mask "} {
			w.equal("the verdict on "+path, w.denyfs("check", path).stdout[:5], verdict)
		}
		w.contains(w.succeeds("check", "--mask", "Read(~/.docker/config.json)", login), "mask ")
	})
}

func TestAMissingEnvFileCanBeMadeUnderAMaskRow(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.env.example", "KEY=dummy\n")
		w.mount("--mask", ".env")
		w.sh(w.mnt, "cp .env.example .env")
		w.put(w.src+"/.env", "KEY="+secret)
		w.eventually("the host's edit is masked", func() bool { return w.exec(w.mnt, "grep", "-q", "is a mask", ".env").status == 0 })
		w.maskedAs(".env", "KEY=dummy\n")
	})
}

func TestTheCommandsKnowMasks(t *testing.T) {
	asUser(t, func(w *world) {
		for _, name := range []string{".env", "api/.env.local", ".env.bak"} {
			w.put(w.src+"/"+name, "KEY="+secret)
		}
		w.put(w.src+"/web/.env", "PORT=80")
		w.files("prod.tfvars", "app.yml")
		w.put(w.src+"/.npmrc", "//registry.example.com/:_authToken="+secret)
		w.sh(w.src, `git init -q; git add web; mkdir -p .git/git-crypt/keys; printf '\0GITCRYPTKEY' | tee team-key > .git/git-crypt/keys/default`)
		w.contains(w.succeeds("init"), ".npmrc")
		for name, verdict := range map[string]string{
			".env": "mask", "api/.env.local": "mask", "web/.env": "allow",
			".env.bak": "deny", "prod.tfvars": "deny", "team-key": "deny", ".git/git-crypt/keys/default": "deny",
		} {
			w.contains(w.denyfs("check", "--json", name).stdout, `"verdict":"`+verdict+`"`)
		}
		w.equal(".npmrc is shown as it is", strings.HasPrefix(w.denyfs("check", ".npmrc").stdout, "allow"), false)
		w.equal("check --write", w.denyfs("check", "--write", ".env").status, 1)
		w.contains(w.succeeds("init"), "Already masked")

		w.succeeds("rules", "add", "--mask", "app.yml")
		w.contains(w.succeeds("rules", "--json"), `"effect":"mask","face":"read","rule":"Read(app.yml)"`)
		w.contains(w.denyfs("check", "app.yml").stdout, "`with`")
		w.succeeds("rules", "remove", "--mask", "app.yml")
		w.succeeds("check", "app.yml")
		w.contains(w.denyfs("check", "--mask", "Edit(a)", "a").stderr, "write Read(PATTERN)")
	})
}
