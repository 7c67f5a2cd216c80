package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

func TestEnvFilesAndKeysByTheirUsualNames(t *testing.T) {
	each(t, func(w *world) {
		secrets := []string{"prod.env", "api/.env-prod", ".env_prod", ".env copy", ".envrc.local", ".dev.vars", "deploy/id_ed25519", "config/master.key"}
		plain := []string{"example.env", "env.d.ts", "py.env/bin/activate", "id_rsa_work.pub", "id_rsa_test.go", ".venv/a.env", "node_modules/a/id_rsa"}
		w.files(slices.Concat(secrets, plain, []string{"tracked/ci.env", "tracked/id_rsa"})...)
		w.sh(w.src, "git init -q && git add tracked && git commit -qm fixtures && echo edited >> tracked/ci.env")
		w.mount()
		w.hidden(secrets...)
		w.shown(plain...)
		w.sh(w.mnt, "grep -q edited tracked/ci.env && echo more >> tracked/id_rsa && grep -q more tracked/id_rsa && git commit -qam edits")
		w.sh(w.mnt, "ln -s ci.env tracked/link.env && cat tracked/link.env && git mv tracked moved && cat moved/id_rsa")
		// A checkout can put such an entry in the index, for a file that the host never meant to share.
		w.sh(w.mnt, "git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),prod.env")
		w.equal("prod.env is readable", w.readable("prod.env"), false)
	})
}

func TestAFolderCannotBringAHiddenFileToATrackedName(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/conf/prod.env", "KEY=public\n")
		w.gitCommitAll(w.src)
		w.sh(w.src, "cp -r conf same")
		w.put(w.src+"/next/prod.env", secret)
		w.prints(w.confined(w.src, "rm -r conf; mv next conf || mv same conf; cat conf/prod.env"), "KEY=public")
	})
}

func TestCommittedCommentsDoNotMaskAnEditedFile(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/.npmrc", "; Pin them.\nsave-exact=true\n")
		w.put(w.src+"/.cargo/config.toml", "# Faster.\n[build]\njobs = 2 # for the laptop\n")
		w.gitCommitAll(w.src)
		w.prints(w.confined(w.src, "echo fund=false >> .npmrc; echo 'incremental = true' >> .cargo/config.toml"))
		w.prints(w.confined(w.src, "git diff --name-only"), ".cargo/config.toml", ".npmrc")
		w.sh(w.src, "echo '# "+secret+"' >> .npmrc; echo 'token = \""+secret+"\"' >> .cargo/config.toml")
		w.prints(w.confined(w.src, "cat .npmrc .cargo/config.toml | grep -e fund -e "+secret), "fund=false")
	})
}

func TestEveryStartUpFileThatRunShowsIsMasked(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{".config/zsh/.zlogin", ".config/zsh/secrets", ".bashrc.d/work/keys.sh", ".oh-my-zsh/custom/plugins/work/work.plugin.zsh"} {
			w.put(w.home+"/"+name, "export KEPT=1 API_TOKEN="+secret+"\n")
		}
		for _, name := range []string{"secrets.fish", "functions/work.fish"} {
			w.put(w.home+"/.config/fish/"+name, "set -x KEPT 1; set -x API_TOKEN "+secret+"\n")
		}
		for _, name := range []string{"config.toml", "conf.d/work.toml"} {
			w.put(w.home+"/.config/mise/"+name, "[env]\nKEPT = 1\nAPI_TOKEN = '"+secret+"'\n")
		}
		w.prints(w.confined(w.src, "grep -rl KEPT ~/ | wc -l; grep -r "+secret+" ~/"), "8")
	})
}

func TestEditorsCopiesAreJudgedAsTheFile(t *testing.T) {
	each(t, func(w *world) {
		copies := []string{"conf/vault.yml~", "conf/.vault.yml.swp", "conf/vault copy.yml", "#.env#", ".envrc~", "app.json.bak", "#.npmrc#"}
		plain := []string{"conf/app.yml~", "docs/vault.yml.bak", "conf/vault.yml.old/a"}
		w.files(append(copies, plain...)...)
		w.put(w.src+"/app.json.bak", `["`+secret+`"]`)
		w.mount("--deny", "Read(conf/vault.yml)", "--mask", "app.json")
		w.hidden(copies...)
		w.shown(plain...)
		w.audited(func(r audit.Record) bool { return strings.Contains(r.Sentence, "editor's copy") })
	})
}

func TestAnEnvFileIsTheViewsUntilTheHostChangesIt(t *testing.T) {
	each(t, func(w *world) {
		w.mount()
		w.sh(w.mnt, `mkdir a && cd a && echo A=1 > .env.tmp.7 && mv .env.tmp.7 .env && echo B=2 >> .env && sed -i s/1/3/ .env && cd .. && mv a b`)
		w.equal("the file", w.read(w.mnt+"/b/.env"), "A=3\nB=2\n")
		w.equal("the folder", w.list(w.src+"/b"), []string{".env"})

		open, err := os.OpenFile(w.mnt+"/b/.env", os.O_RDWR|os.O_APPEND, 0)
		w.must(err)
		reader, err := os.Open(w.mnt + "/b/.env")
		w.must(err)
		w.put(w.src+"/b/.env", "A="+secret+"\n")
		_, err = open.WriteString("C=4\n")
		w.must(err)
		for _, file := range []*os.File{open, reader} {
			_, err = file.ReadAt(make([]byte, 4), 0)
			w.refused("a read through an older handle", err)
			w.must(file.Close())
		}
		w.hidden("b/.env")
		w.sh(w.mnt, "echo A=5 > b/.env.tmp.8 && ! mv b/.env.tmp.8 b/.env && rm b/.env.tmp.8")
		w.equal("the host's file", w.read(w.src+"/b/.env"), "A="+secret+"\nC=4\n")
	})
}

func TestSettingsHoldWithoutTheirTokens(t *testing.T) {
	each(t, func(w *world) {
		home := os.Getenv("HOME")
		w.put(home+"/.npmrc", "ignore-scripts=true\n//npm.test/:_authToken="+secret+"\nunheard-of="+secret+"\n")
		w.put(home+"/dotfiles/bashrc", "export EDITOR=vi\nexport GH_TOKEN="+secret+"\nexport SHOP_KEY=wanted FROM_FILE="+secret+"\n")
		w.must(os.Symlink("dotfiles/bashrc", home+"/.bashrc"))
		w.put(home+"/.config/go/env", "GOPROXY=https://me:"+secret+"@proxy.test\n")
		w.put(w.src+"/.env", "FROM_FILE="+secret+"\n")
		w.put(w.src+"/.cargo/config.toml", "[registry]\ntoken = '"+secret+"'\ndefault = 'shop'\n")
		done := w.confined(w.src, ". ~/.bashrc; echo $EDITOR $GH_TOKEN $SHOP_KEY $FROM_FILE; cat ~/.npmrc ~/.config/go/env .cargo/config.toml", "--keep-env", "SHOP_KEY")
		w.prints(done, "vi", "wanted", "ignore-scripts=true", "GOPROXY=https://proxy.test", "[registry]", "default", "=", `"shop"`)
		w.prints(w.confined(w.src, "grep -c _authToken ~/.npmrc", "--allow", "Read(~/.npmrc)"), "1")
	})
}

func TestAProjectsSettingsWithNoSecretBehaveLikeTheDisk(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.src+"/web/.npmrc", "fund=false\n")
		w.put(w.src+"/.npmrc", "# committed\nfund=false\n")
		w.sh(w.src, "git init -q && git add -A && git commit -qm first && ln web/.npmrc twin")
		w.mount()
		w.sh(w.mnt, "cat twin && echo '# why' >> .npmrc && git commit -qam edit && mv web site")
		w.equal("the commit", w.sh(w.src, "git show HEAD:.npmrc"), "# committed\nfund=false\n# why\n")

		w.put(w.src+"/site/.npmrc", "fund=false\n_auth="+secret+"\n")
		w.equal("after the host's edit", w.read(w.mnt+"/site/.npmrc"), "fund=false\n")
		w.sh(w.src, "git rm -qr --cached web && git commit -qm moved && echo _auth="+secret+" >> .npmrc")
		w.equal("the status", w.sh(w.mnt, "git status --porcelain && git add -A"), "")
		w.equal("its hard link is readable", w.readable("twin"), false)
		w.refused("a move out of the rule", os.Rename(w.mnt+"/site", w.mnt+"/node_modules"))
	})
}

func TestGitSavesAMaskedConfig(t *testing.T) {
	each(t, func(w *world) {
		url := "https://me:" + secret + "@a.test/shop.git"
		w.sh(w.src, "git init -q && git commit -q --allow-empty -m first && git remote add origin "+url+" && git remote add old "+url+
			" && git config http.https://a.test/.extraheader "+secret+" && git config include.path more && git config -f .git/more a.url "+url+
			" && git config extensions.worktreeConfig true && git worktree add -q tree && git -C tree config --worktree b.url "+url+
			" && git init -q --bare .git/modules/sub && git config -f .git/modules/sub/config c.url "+url+" && cp .git/config .git/config.bak")
		w.mount()
		shown := w.sh(w.mnt, `git init -q && git config pull.rebase true && git remote rename origin upstream && git remote set-url old https://b.test/ &&
			git config -f .git/more a.b c && git config -l && grep -r a.test .git`)
		w.equal("a secret shows", strings.Contains(shown, secret), false)
		w.contains(shown, "remote.upstream.url=https://a.test/shop.git", "pull.rebase=true", "a.url=", "config.worktree:", "sub/config:")
		w.contains(w.sh(w.src, "git config -l"), "remote.upstream.url="+url, "remote.old.url=https://b.test/", "extraheader="+secret, "a.url="+url, "a.b=c", "filemode=true")
		w.equal("left behind", w.sh(w.src, "find .git -name '*.lock' -o -name '*.tmp*'"), "")
		w.refused("a move of the git folder", os.Rename(w.mnt+"/.git", w.mnt+"/plain"))
		w.equal("a program was set", w.exec(w.mnt, "git", "config", "core.fsmonitor", "./run").status == 0, false)

		own := "https://me:own@a.test/"
		w.contains(w.sh(w.mnt, "git init -q new && cd new && git remote add origin "+own+" && git remote -v && cd .. && rm -r new"), own)
	})
}
