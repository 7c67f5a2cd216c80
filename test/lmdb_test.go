package test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestLMDBSharedWithTheHostLosesNoCommit(t *testing.T) {
	each(t, func(w *world) {
		w.sh(w.src, `mkdir db; printf 'seed\n0\n' | mdb_load -T db`)
		w.mount()
		want := []string{" seed\n"}
		for round, sides := range [][2]string{{w.src, w.mnt}, {w.mnt, w.src}, {w.mnt, w.mnt}, {w.src, w.mnt}} {
			// mdb_load begins its transaction before it reads its input.
			first := exec.Command("mdb_load", "-T", sides[0]+"/db")
			input, err := first.StdinPipe()
			w.must(err)
			w.start(first)
			w.eventually("the first writer has the database", func() bool {
				return strings.Contains(w.read(fmt.Sprintf("/proc/%d/maps", first.Process.Pid)), "data.mdb")
			})
			second := exec.Command("mdb_load", "-T", sides[1]+"/db")
			second.Stdin = strings.NewReader(fmt.Sprintf("second%d\n0\n", round))
			w.start(second)
			time.Sleep(300 * time.Millisecond) // for the second to get ahead, if nothing holds it back
			_, err = fmt.Fprintf(input, "first%d\n0\n", round)
			w.must(err)
			w.must(input.Close())
			w.must(first.Wait())
			w.must(second.Wait())
			want = append(want, fmt.Sprintf(" first%d\n", round), fmt.Sprintf(" second%d\n", round))
			w.contains(w.sh(w.src, "mdb_dump -p db"), want...)
		}
	})
}
