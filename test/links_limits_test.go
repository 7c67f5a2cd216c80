package test

import (
	"os"
	"strings"
	"testing"
)

func TestClosedFolderHidesOnlyItsOwnHardLinks(t *testing.T) {
	each(t, func(w *world) {
		w.files("secrets/closed/deep/key", "secrets/blind/deep/key", "plain")
		w.sh(w.src, `ln secrets/closed/deep/key one; ln secrets/blind/deep/key two; ln plain ../store
			chmod 0 secrets/closed; chmod 400 secrets/blind`)
		defer w.sh(w.src, "chmod 700 secrets/*")
		w.mount("--deny", "Read(secrets)")
		w.shown("plain")
		w.hidden("one", "two")
	})
}

func TestLongestLinksAreJudgedToTheirEnd(t *testing.T) {
	each(t, func(w *world) {
		way := strings.Repeat("xxxxxxxxx/", 409)
		w.put(w.tmp+"/keys/a", secret)
		w.sh(w.src, "mkdir -p "+way+"; cd "+way[:2000]+"; ln -s "+w.tmp+"/keys/a "+way[2000:]+"out")
		w.must(os.Symlink(way+"out", w.src+"/leaves"))
		w.must(os.Symlink(way+"stays", w.src+"/stays"))
		w.mount("--deny", "Read(/"+w.tmp+"/keys)")
		w.equal("the target", w.sh(w.mnt, "readlink stays"), way+"stays\n")
		w.equal("the denied file can be read", w.readable("leaves"), false)
	})
}
