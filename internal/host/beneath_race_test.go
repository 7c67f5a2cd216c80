package host

import (
	"errors"
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestBeneathTakesAFolderThatMovesAwayForMissing(t *testing.T) {
	top := t.TempDir()
	if err := os.MkdirAll(top+"/a/moving", 0o755); err != nil {
		t.Fatal(err)
	}
	a, err := os.Open(top + "/a")
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	done := make(chan struct{})
	var mover sync.WaitGroup
	defer mover.Wait()
	mover.Go(func() {
		defer close(done)
		for range 10_000 {
			if err := errors.Join(os.Rename(top+"/a/moving", top+"/moving"), os.Rename(top+"/moving", top+"/a/moving")); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for {
		select {
		case <-done:
			return
		default:
		}
		if fd, err := Beneath(int(a.Fd()), "moving", unix.O_RDONLY|unix.O_DIRECTORY, 0); err == nil {
			unix.Close(fd)
		} else if !errors.Is(err, unix.ENOENT) {
			t.Fatal(err)
		}
	}
}
