package test

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/denyfs/denyfs/internal/audit"
)

// neverReadable checks that no name can be read in the view, though each can in the source.
func (w *world) neverReadable(names ...string) {
	w.Helper()
	for _, name := range names {
		if w.read(w.src + "/" + name); w.readable(name) {
			w.Errorf("%q can be read", name)
		}
	}
}

func TestHardLinkIsJudgedAsTheDeniedFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("api/.env", "locked", "plain")
		w.put(w.home+"/.aws/sso/token", secret)
		w.sh(w.src, "ln api/.env notes; ln ~/.aws/sso/token token; ln locked unlocked; ln plain twin")
		w.mount("--deny", "Edit(/locked)")
		w.hidden("notes", "token")
		w.shown("plain", "twin", "unlocked")
		w.refused("write", os.WriteFile(w.mnt+"/unlocked", nil, 0))
		w.refused("chmod", os.Chmod(w.mnt+"/unlocked", 0o777))
		record := w.audited(func(r audit.Record) bool { return r.Path == w.src+"/notes" })
		w.contains(record.Sentence, "hard link", "Read(.env)")

		w.must(os.Rename(w.mnt+"/api", w.mnt+"/server"))
		w.hidden("notes")
	})
}

func TestHardLinksMadeWhileMounted(t *testing.T) {
	each(t, func(w *world) {
		w.files("d/first", "far/second", "open/third")
		w.sh(w.src, "ln open/third fourth")
		w.mount("--deny", "secrets/")
		w.shown("d/first", "far/second", "fourth")
		w.sh(w.src, "ln d/first d/.env")
		w.neverReadable("d/first")
		w.sh(w.src, "ln far/second .env; mv open secrets")
		w.eventually("the links are found", func() bool { return !w.readable("far/second") && !w.readable("fourth") })
		w.eventually("the links are unlisted", func() bool { return !slices.Contains(w.list(w.mnt), "fourth") })
		w.sh(w.src, "mv secrets open")
		w.eventually("the link is allowed again", func() bool { return w.readable("fourth") })
	})
}

func TestHardLinkIsListedOnceItsDeniedNameHasGone(t *testing.T) {
	each(t, func(w *world) {
		w.files("b/.env", "a/other")
		w.sh(w.src, "ln b/.env a/notes")
		w.mount()
		w.warm()
		w.equal("listed", w.listed("a/notes"), false)
		w.must(os.Remove(w.src + "/b/.env"))
		w.eventually("the name is listed", func() bool { return w.listed("a/notes") })
	})
}

// The search for denied files could miss a folder at both its names.
func TestRaceMovedFoldersFreeNoHardLink(t *testing.T) {
	bySide(t, func(w *world, side string) {
		w.sh(w.src, "mkdir -p {a,z}/{1..500}")
		w.files("a/api/.env", "plain")
		w.sh(w.src, "ln a/api/.env notes; ln notes locked; ln plain twin")
		w.mount("--deny", "Edit(/locked)")
		w.hidden("notes")
		for until := time.Now().Add(3 * time.Second); time.Now().Before(until) && !w.Failed(); {
			var moving sync.WaitGroup
			moving.Go(func() {
				for range 100 {
					w.noError(errors.Join(os.Rename(side+"/a/api", side+"/z/api"), os.Rename(side+"/z/api", side+"/a/api")))
				}
			})
			w.shown("twin")
			w.equal("the link is readable", w.readable("notes"), false)
			moving.Wait()
		}
	})
}

func TestClosingAFolderDoesNotFreeItsHardLinks(t *testing.T) {
	each(t, func(w *world) {
		w.files("api/.env", "single")
		w.sh(w.src, "ln api/.env notes")
		w.mount()
		w.must(os.Chmod(w.mnt+"/api", 0))
		defer func() { w.must(os.Chmod(w.src+"/api", 0o755)) }()
		w.neverReadable("notes")
		w.shown("single")
	})
}

func TestBindMountIsJudgedAsItsOrigin(t *testing.T) {
	each(t, func(w *world) {
		w.files("a/secrets/k", "a/secrets/deep/k", "locked/f", "config/prod.yml", "config/dev.yml", "key.pem")
		w.put(w.home+"/.aws/sso/token", secret)
		w.bind(w.src+"/a/secrets", w.src+"/copy")
		w.bind(w.src+"/a/secrets/deep", w.src+"/holder/part")
		w.bind(w.home+"/.aws/sso", w.src+"/sso")
		w.bind(w.src+"/locked", w.src+"/unlocked")
		w.bind(w.src+"/config", w.src+"/settings")
		w.privileged("mount", "--bind", w.src+"/key.pem", w.put(w.src+"/note", ""))
		w.mount("--deny", "secrets/**", "--deny", "Edit(locked)", "--deny", "**/config/prod.yml", "--deny", "*.pem")
		w.hidden("copy/k", "holder/part/k", "sso/token", "settings/prod.yml", "note")
		w.shown("settings/dev.yml", "unlocked/f")
		w.refused("write", os.WriteFile(w.mnt+"/unlocked/f", nil, 0))
		w.refused("rename", os.Rename(w.mnt+"/holder", w.mnt+"/moved"))
		w.equal("check", w.denyfs("check", "--deny", "secrets/**", "copy/k").status, 1)

		w.must(os.Rename(w.src+"/holder", w.src+"/moved"))
		w.neverReadable("moved/part/k")
		w.bind(w.src+"/a/secrets", w.src+"/late")
		w.neverReadable("late/k")
	})
}

func TestLinksOutOfTheViewAreFollowedToTheirEnd(t *testing.T) {
	each(t, func(w *world) {
		w.files("key.pem")
		w.put(w.home+"/.ssh/id", secret)
		w.put(w.home+"/notes", "fine")
		w.mount("--deny", "*.pem")
		w.sh(w.mnt, `ln -s ../src/key.pem relative; ln -s .ssh/id ~/hop; ln -s ~/hop chain; ln -s ~/.ssh door
			ln -s door/id through; ln -s notes ~/turning; ln -s ~/turning turned; ln -s "$PWD/turned" home`)
		w.neverReadable("relative", "chain", "through", "door/id")
		w.shown("turned", "home")
		w.sh(w.home, "ln -sfn .ssh/id turning")
		w.eventually("the turned link is refused", func() bool { return !w.readable("turned") })
	})
}

func TestSourceThatIsItselfABindMount(t *testing.T) {
	each(t, func(w *world) {
		origin := w.tmp + "/build/app"
		for _, name := range []string{"main.go", "build/out", "key"} {
			w.put(origin+"/"+name, secret)
		}
		w.bind(origin, w.src)
		w.mount("--deny", "build", "--deny", "Read(/"+origin+"/key)")
		w.shown("main.go")
		w.hidden("build/out", "key")
	})
}
