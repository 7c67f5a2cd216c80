package test

import (
	"os"
	"testing"
)

func TestLinksDoNotLeadToADeniedFile(t *testing.T) {
	each(t, func(w *world) {
		w.files("a.key", "a.txt")
		w.sh(w.src, "ln -s a.key near; ln -s $PWD/a.key far; ln -s ../src/a.key round; ln -s a.txt harmless")
		w.mount("--deny", "*.key")
		for _, link := range []string{"near", "far", "round"} {
			w.equal(link+" can be read", w.readable(link), false)
		}
		w.shown("harmless")
	})
}

func TestLinksDoNotLeadRoundAWriteDeny(t *testing.T) {
	each(t, func(w *world) {
		w.files("sealed/file", "open")
		w.sh(w.src, "ln -s sealed/file near; ln -s $PWD/sealed/file far; ln -s ../src/sealed folder; ln -s $PWD/sealed/new dangling; ln -s $PWD/open harmless")
		w.mount("--deny", "Edit(/sealed)")
		for _, link := range []string{"near", "far", "folder/file", "dangling"} {
			w.refused("a write through "+link, os.WriteFile(w.mnt+"/"+link, nil, 0o644))
		}
		w.equal("the folder", w.sh(w.src, "ls sealed; cat sealed/file"), "file\n"+secret)
		w.shown("near", "harmless")
		w.contains(w.read(w.mnt+"/.denyfs-refusals"), "replace the link with a relative one")
	})
}

func TestLinkToStandardOutputIsTheCallers(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.tmp, "ln -s /dev/stdout src/out.log; denyfs mount --background src mnt")
		w.equal("the output", w.sh(w.mnt, "(echo hello > out.log) | cat"), "hello\n")
	})
}

func TestLinkIntoAClosedFolderIsJudgedByName(t *testing.T) {
	asUser(t, func(w *world) {
		w.sh(w.tmp, "mkdir -m 0 closed; ln -s $PWD/closed/bin/python src/python; ln -s $PWD/closed/keys/a src/key")
		w.Cleanup(func() { _ = os.Chmod(w.tmp+"/closed", 0o755) })
		w.mount("--deny", "Read(/"+w.tmp+"/closed/keys)")
		w.equal("the link", w.sh(w.mnt, "readlink python"), w.tmp+"/closed/bin/python\n")
		_, err := os.Readlink(w.mnt + "/key")
		w.refused("the link to a denied name", err)
	})
}
