package twins

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/homeview"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/places"
	"github.com/denyfs/denyfs/tables"
)

// A rig is a search of a scratch tree under the built-in rows.
type rig struct {
	*testing.T
	src    string
	search *Search
	// ahead is how far the search's clock runs ahead of the disk's.
	ahead atomic.Int64
}

func newRig(t *testing.T, script string) *rig {
	src, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, src: src}
	r.must(err)
	r.sh(script)
	rows, err := tables.Builtin(nil)
	r.must(err)
	noAccount := homeview.System{Account: func() (string, error) { return "", nil }}
	placement, err := homeview.NewPlacer(homeview.Config{Project: src, Home: t.TempDir(), System: noAccount}).Place(t.Context(), rows)
	r.must(err)
	tree, err := host.OpenTree(src)
	r.must(err)
	t.Cleanup(func() { _ = tree.Close() })
	layout := &places.Layout{
		Source: src, Project: src, Mounts: &places.Mounts{Source: src},
		Scope: func(string) tables.Scope { return tables.Scope{Shown: true} },
	}
	r.must(layout.Mounts.Read().Err)
	now := func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	r.search = New(t.Context(), tree, &places.Map{Layout: layout, Placement: placement}, &Findings{}, now)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) { r.ahead.Add(int64(d)) }

func (r *rig) sh(script string) {
	r.Helper()
	cmd := exec.Command("bash", "-ec", `put() { for f; do mkdir -p "$(dirname "$f")"; echo > "$f"; done; }; `+script)
	cmd.Dir = r.src
	r.must(cmd.Run())
}

func (r *rig) subject(name string) *tables.Subject {
	st, err := r.search.tree.Lstat(r.src + "/" + name)
	r.must(err)
	return r.search.tree.Subject(r.src+"/"+name, st)
}

func (r *rig) ask(w Waiter, s *tables.Subject) (*tables.Row, error) {
	return r.search.Denied(&w, s, tables.Read, func(*tables.Row, string) bool { return false })
}

func (r *rig) expect(denied bool, names ...string) {
	r.Helper()
	for _, name := range names {
		if row, err := r.ask(Blocking(r.Context()), r.subject(name)); err != nil || (row != nil) != denied {
			r.Errorf("%s: %v, %v; want denied %v", name, row, err, denied)
		}
	}
}

func (r *rig) latestScan() *scan { return r.search.latest()[0] }

func TestOneScanServesManyFiles(t *testing.T) {
	r := newRig(t, "put d/b; ln d/b d/c")
	now := time.Now()
	r.search.now = func() time.Time { return now }
	r.expect(false, "d/c")
	first := r.latestScan()
	r.sh("ln d/b d/e")
	r.expect(false, "d/e", "d/b")
	if r.latestScan() != first {
		t.Error("the tree was scanned again")
	}
}

func TestScanListsOnlyTheFoldersThatChanged(t *testing.T) {
	r := newRig(t, "put same/f changed/f; ln same/f twin")
	r.pass(3 * time.Second)
	r.expect(false, "twin")
	before := r.latestScan().roots[r.src].children
	r.sh("sleep 0.05; put changed/g")
	r.pass(2 * time.Second)
	r.expect(false, "twin")
	after := r.latestScan().roots[r.src].children
	if after["same"].listing != before["same"].listing || after["changed"].listing == before["changed"].listing {
		t.Errorf("listings went from %v to %v", before, after)
	}
}

func TestListingOfAFolderThatChangesMeanwhileIsNotTrusted(t *testing.T) {
	r := newRig(t, "put a/api/.env; sleep 0.05")

	// The clock is read between the first look at the folder and the reading of its entries.
	r.search.now = func() time.Time {
		r.must(os.Rename(r.src+"/a/api", r.src+"/api"))
		return time.Now().Add(time.Hour)
	}
	dir, err := r.search.tree.Folder(r.src + "/a")
	r.must(err)
	defer dir.Close()
	p := r.search.places.ByName(r.src + "/a")
	if l, err := r.search.list(dir, &p, nil); err != nil || len(l.folders) > 0 || !l.ctime.IsZero() {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestScanIsRenewedBeforeItExpires(t *testing.T) {
	r := newRig(t, "put {a..z}/{a..e}/.env plain; ln plain twin; for f in */*/.env; do ln $f ${f//\\//-}.txt; done")
	r.expect(true, "a-a-.env.txt", "m-c-.env.txt", "z-e-.env.txt")
	first := r.latestScan()
	if len(first.denied) != 26*5 {
		t.Errorf("the scan found %d denied files", len(first.denied))
	}
	first.took = scanLasts / 4
	r.pass(scanLasts * 3 / 5)
	if got, _ := r.search.latestScan(first.on, first.started); r.latestScan() == first || !host.Closed(got.done) {
		t.Error("the next scan has not started, or must be waited for")
	}
}

func TestFailedScanRefusesTheFilesThatItMayHaveMissed(t *testing.T) {
	r := newRig(t, "put single d/plain; ln d/plain twin")
	r.expect(false, "twin")
	for _, cause := range []error{unix.EACCES, unix.EIO} {
		s := newScan(r.search, r.latestScan().on)
		s.started = s.started.Add(time.Hour)
		s.err = s.failed(r.src+"/d/unreachable", cause)
		close(s.done)
		r.search.scans[s.on] = s
		r.expect(false, "single")
		twin := r.subject("twin")
		if _, err := r.ask(Blocking(t.Context()), twin); !errors.Is(err, cause) || !strings.Contains(err.Error(), r.src+"/d") {
			t.Errorf("after %v: %v", cause, err)
		}
		twin.Stat.UID++
		if _, err := r.ask(Blocking(t.Context()), twin); (err == nil) != errors.Is(cause, unix.EACCES) {
			t.Errorf("another owner's file after %v: %v", cause, err)
		}
	}
}

func TestNoScanStartsAheadOfAMoveThatHasWaited(t *testing.T) {
	r := newRig(t, "put plain; ln plain twin")
	r.expect(false, "twin")
	stalled := newScan(r.search, r.latestScan().on)
	r.search.scans[stalled.on] = stalled
	move, first := &tables.Operation{}, Deferring(t.Context())
	if err := r.search.AwaitScans(&first); err == nil || !first.Pending() {
		t.Fatal("the move did not wait for the scan")
	}
	first.Ruling(move)
	stalled.run()
	r.pass(2 * scanLasts)
	if _, err := r.ask(Deferring(t.Context()), r.subject("twin")); !errors.Is(err, errSearching) || r.latestScan() != stalled {
		t.Error("a read did not wait for the move")
	}
	second, endTurn := Resume(t.Context(), move)
	r.must(r.search.AwaitScans(&second))
	endTurn()
	r.expect(false, "twin")
}

func TestSealedFolderHoldsNoYoungerFile(t *testing.T) {
	now := time.Now()
	for mode, want := range map[uint32]bool{0: false, 0o300: true} {
		folder := closedFolder{stat: &tables.Stat{Mode: mode, Ctime: now}}
		if !folder.mayHold(&tables.Stat{Born: now}) || folder.mayHold(&tables.Stat{Born: now.Add(time.Minute)}) != want {
			t.Errorf("wrong for mode %o", mode)
		}
	}
}
