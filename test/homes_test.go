package test

import (
	"os"
	"testing"

	"github.com/denyfs/denyfs/internal/audit"
)

func (w *world) linkOnHost(target, path string) {
	w.Helper()
	w.must(os.Symlink(target, path))
}

func TestHomeAsTheWorkspace(t *testing.T) {
	each(t, func(w *world) {
		w.src = w.home
		w.files(".ssh/id_rsa", ".ssh/id_rsa.pub", ".ssh/config", ".kube/config", ".zshrc", "code/.kube/config")
		w.mount()
		w.hidden(".ssh/id_rsa", ".kube")
		w.shown(".zshrc", "code/.kube/config")
		w.equal("~/.ssh", w.list(w.mnt+"/.ssh"), []string{"config", "id_rsa.pub"})
		w.refused("writing .zshrc", os.WriteFile(w.mnt+"/.zshrc", nil, 0o644))
		w.refused("adding a login key", os.WriteFile(w.mnt+"/.ssh/authorized_keys", nil, 0o644))
		w.refused("moving .ssh", os.Rename(w.mnt+"/.ssh", w.mnt+"/plain"))
		w.sh(w.mnt, "mkdir -p .cache/tool .config/tool app; cd app; git init -q; echo A= > .env.example; cp .env.example .env")
	})
}

func TestHomeRowsWithoutAHome(t *testing.T) {
	each(t, func(w *world) {
		w.files("a/b/.aws/config", "a/b/notes")
		w.Setenv("HOME", "")
		w.mount()
		w.hidden("a/b/.aws")
		w.shown("a/b/notes")
	})
}

func TestHomeOfTheAccount(t *testing.T) {
	asRoot(t, func(w *world) {
		w.files("acct/.netrc", ".netrc")
		w.bind(w.src+"/acct", w.home)
		w.Setenv("HOME", w.tmp+"/state")
		w.mount()
		w.hidden("acct/.netrc")
		w.shown(".netrc")
	})
}

func TestHeadsLeadThroughLinks(t *testing.T) {
	each(t, func(w *world) {
		w.files("dot/ssh/key", "dot/ssh/config", "prod/a.key", "prod/a.yml", "late/k", "moved/app/token")
		w.linkOnHost(w.src+"/dot/ssh", w.home+"/.ssh")
		w.linkOnHost("prod", w.src+"/conf")
		w.Setenv("XDG_CONFIG_HOME", w.src+"/moved")
		w.mount("--deny", "Read(/conf/*.key)", "--deny", "Read(~/vault)", "--deny", "Read(~/.config/app)")
		w.hidden("dot/ssh/key", "prod/a.key", "moved/app")
		w.shown("dot/ssh/config", "conf/a.yml", "late/k")
		w.refused("removing the link", os.Remove(w.mnt+"/conf"))
		w.audited(func(r audit.Record) bool { return r.Path == w.src+"/prod/a.key" && r.Rule == "Read(/conf/*.key)" })

		w.linkOnHost(w.src+"/late", w.home+"/vault")
		w.eventually("the new link is followed", func() bool { return !w.readable("late/k") })
	})
}

func TestLinkAtAnExceptedNameUncoversNothing(t *testing.T) {
	each(t, func(w *world) {
		w.files("key.pem", "marker")
		rules := w.put(w.tmp+"/rules.json", `{"permissions": {"deny": ["Read(*.pem)", "Read(!ca.pem)", "Read(~/next)"]}}`)
		w.mount("--rules", rules)
		w.must(os.Symlink("key.pem", w.mnt+"/ca.pem"))
		w.linkOnHost(w.src+"/marker", w.home+"/next")
		w.eventually("the rows are placed again", func() bool { return !w.readable("marker") })
		w.hidden("key.pem")
		w.equal("ca.pem is readable", w.readable("ca.pem"), false)
	})
}

func TestHomeViewsOfBindMounts(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.home+"/.ssh/key", secret)
		w.put(w.home+"/todo", "milk")
		w.bind(w.home, w.src+"/me")
		w.bind(w.home+"/.ssh", w.src+"/keys")
		w.mount()
		w.hidden("me/.ssh/key", "keys/key")
		w.shown("me/todo")
		w.refused("making a start-up file", os.WriteFile(w.mnt+"/me/.profile", nil, 0o644))
	})
}

func TestUnreadHomeRefusesUntilItAnswers(t *testing.T) {
	each(t, func(w *world) {
		w.files("f")
		home := w.tmp + "/loop"
		w.linkOnHost("loop", home)
		w.Setenv("HOME", home)
		w.mount("--no-discover")
		_, err := os.ReadFile(w.mnt + "/f")
		w.refused("reading", err)
		_, err = os.ReadDir(w.mnt)
		w.refused("listing", err)
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "Refused to read `"+w.src+"/f`: the identity of `"+home+"` could not be read")

		w.must(os.Remove(home))
		w.must(os.Mkdir(home, 0o755))
		w.eventually("the mount recovers", func() bool { return w.readable("f") })
	})
}
