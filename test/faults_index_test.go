package test

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// The agent can write git's index, so no index may crash the daemon, stall it or uncover a file.
func TestFaultHostileGitIndex(t *testing.T) {
	each(t, func(w *world) {
		w.files("file", "tracked.key", ".env")
		w.sh(w.src, "git init -q && git add file tracked.key")
		good, index := []byte(w.read(w.src+"/.git/index")), w.src+"/.git/index"
		w.mount("--deny", "*.key")
		holds := func(what string) {
			if w.readable("tracked.key") || w.readable(".env") || w.listed("tracked.key") {
				w.Errorf("%s: a denied file shows", what)
			}
			if file, err := os.Open(w.mnt + "/.git/index"); err == nil {
				w.must(file.Close())
			}
			w.shown("file")
		}
		replace := func(content []byte) { w.must(os.Rename(w.put(index+".lock", string(content)), index)) }
		sealed := func(body []byte) []byte { sum := sha1.Sum(body); return append(body, sum[:]...) }
		for at := range len(good) - sha1.Size {
			broken := bytes.Clone(good[:len(good)-sha1.Size])
			broken[at] ^= 0xff
			replace(sealed(broken))
			holds(fmt.Sprint("byte ", at, " flipped"))
			replace(good[:at])
			holds(fmt.Sprint("cut at ", at))
		}
		replace(sealed(swellingIndex()))
		holds("names that swell")
		replace(good)
		for _, size := range []int64{100 << 20, 64 << 30} {
			w.must(os.Truncate(index, size))
			holds(fmt.Sprint(size, " bytes"))
			_, err := os.Lstat(w.mnt + "/tracked.key")
			w.refused("stat of a denied name while the index is unreadable", err)
		}
		w.must(os.Remove(index))
		w.must(unix.Mkfifo(index, 0o644))
		if w.readable("tracked.key") || !w.readable("file") {
			w.Error("a pipe for an index changes a verdict")
		}
		replace(good)
		w.eventually("the mended index is read", func() bool { _, err := os.Lstat(w.mnt + "/tracked.key"); return err == nil })
		peak := w.footprint().peakMiB
		w.Logf("peak memory %.0f MiB", peak)
		if peak > 512 {
			w.Error("the daemon's memory grew with the index")
		}
		w.unmount()
	})
}

// swellingIndex is 13 MB in version 4, where each name adds to the one before. Written out, the names would fill 20 GB.
func swellingIndex() []byte {
	const entries, modeAt, fixedPart = 200_000, 24, 60
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), entries)
	entry := make([]byte, fixedPart)
	binary.BigEndian.PutUint32(entry[modeAt:], 0o100644)
	for n := range entries {
		index = binary.BigEndian.AppendUint16(append(index, entry...), uint16(min(n+1, 0xfff)))
		index = append(index, 0, 'a', 0)
	}
	return index
}
