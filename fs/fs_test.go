package fs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func testSource(t *testing.T) (*source, string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s, err := openSource(dir, dir)
	must(t, err)
	t.Cleanup(s.close)
	return s, dir
}

func TestBeneathFollowsNoLinkAndStaysInside(t *testing.T) {
	s, dir := testSource(t)
	must(t, os.Mkdir(dir+"/real", 0o755), os.WriteFile(dir+"/real/f", nil, 0o644),
		os.Symlink("real", dir+"/folder"), os.Symlink("real/f", dir+"/file"))
	for path, want := range map[string]error{"real/f": nil, "folder/f": unix.ELOOP, "file": unix.ELOOP, "..": unix.EXDEV, dir: unix.EXDEV} {
		fd, err := host.Beneath(s.root, path, unix.O_RDONLY, 0)
		if !errors.Is(err, want) {
			t.Errorf("opening %s: got %v, want %v", path, err, want)
		}
		closeFD(fd)
	}
}

func TestBeneathReachesPastTheLongestPath(t *testing.T) {
	s, dir := testSource(t)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	path := strings.Repeat(strings.Repeat("n", 200)+"/", 50) + "end"
	must(t, root.MkdirAll(path, 0o755))
	fd, err := host.Beneath(s.root, path, unix.O_PATH, 0)
	must(t, err)
	closeFD(fd)
}

func TestHungVolumeFailsInTimeAndPilesUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			v     volume
			calls atomic.Int32
		)
		recovered := make(chan struct{})
		open := func() (int, error) { calls.Add(1); <-recovered; return -1, unix.ENOENT }
		start := time.Now()
		for range 100 {
			if _, err := v.bounded(open, func() {}); !errors.Is(err, unix.ETIMEDOUT) {
				t.Fatalf("a hung lookup gave %v", err)
			}
		}
		if took := time.Since(start); took != host.Patience || calls.Load() != 1 {
			t.Errorf("100 lookups took %v and started %d calls", took, calls.Load())
		}
		close(recovered)
		synctest.Wait()
		if _, err := v.bounded(open, func() {}); !errors.Is(err, unix.ENOENT) {
			t.Errorf("after recovery a lookup gave %v", err)
		}
	})
}

func TestOutcomeIsTheFileAsTheEditWouldLeaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	must(t, os.WriteFile(path, []byte("abcd"), 0o644))
	fd, err := unix.Open(path, unix.O_WRONLY, 0)
	must(t, err)
	defer closeFD(fd)
	for want, e := range map[string]edit{
		"aXcd":      {offset: 1, data: []byte("X")},
		"abcdX":     {offset: 1, data: []byte("X"), appends: true},
		"abcd\x00X": {offset: 5, data: []byte("X")},
		"ab":        {offset: 2, cut: true},
		"abcd\x00":  {offset: 5, cut: true},
	} {
		if op, err := e.outcome(fd); err != nil || string(op.Content) != want || op.Size != int64(len(want)) {
			t.Errorf("%+v: got %q of size %d (%v), want %q", e, op.Content, op.Size, err, want)
		}
	}
	if op, err := (edit{offset: tables.MaxScreened, data: []byte("X")}).outcome(fd); err != nil || op.Content != nil || op.Size != tables.MaxScreened+1 {
		t.Errorf("a write past the limit: got %d bytes of size %d (%v)", len(op.Content), op.Size, err)
	}
}

func TestOnlyAnUnbrokenRunOfOpensIsASweep(t *testing.T) {
	var s sweeps
	now := time.Now()
	for range sweepOpens {
		if s.count(7, now) || s.count(0, now) {
			t.Fatal("a sweep began early")
		}
	}
	if !s.count(7, now) || s.count(0, now) || s.count(8, now) {
		t.Error("the sweep is not that one thread's")
	}
	if s.count(7, now.Add(2*sweepGap)) {
		t.Error("the sweep outlasted a pause")
	}
}

func TestSettledStampDistrustsAChangeInThisTick(t *testing.T) {
	local := new(volume)
	local.local.Store(true)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour + time.Nanosecond)
		second := time.Now().Truncate(time.Second)
		for name, c := range map[string]struct {
			ctime   time.Time
			volume  *volume
			settled bool
		}{
			"just now":                  {time.Now(), local, false},
			"a second ago":              {time.Now().Add(-time.Second), local, true},
			"a second ago, in seconds":  {second.Add(-time.Second), local, false},
			"long ago on a remote disk": {time.Now().Add(-time.Hour), new(volume), false},
		} {
			i := info{Info: host.Info{Stat: tables.Stat{Ctime: c.ctime}}, volume: c.volume}
			if got := i.settledStamp() == i.stamp(); got != c.settled {
				t.Errorf("%s: settled is %t", name, got)
			}
		}
	})
}
