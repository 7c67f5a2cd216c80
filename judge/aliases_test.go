package judge

import (
	"errors"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

func (r *rig) latestScan() *scan {
	return r.judge.epoch.Load().links.scans[r.judge.mounts.Load().holding(r.src)]
}

func TestHardLinksThatWereThereAtStart(t *testing.T) {
	r := newRig(t)
	r.sh(`put kept/.env; commit; put api/.env locked plain ~/.ssh/id ~/.netrc
		ln api/.env notes; ln ~/.ssh/id key; ln ~/.netrc rc; ln locked unlocked; ln plain twin; ln kept/.env public`)
	r.start("Edit(locked)")
	r.expect("hidden", "lookup notes", "read notes", "read key", "read rc")
	r.expect("refused", "append notes", "append unlocked", "link unlocked third", "append public")
	r.expect("allowed", "update twin", "read unlocked", "read public", "read kept/.env")
	r.sentence("read notes", "hard link", "Read(.env)")
}

func TestHardLinksMadeLater(t *testing.T) {
	r := newRig(t)
	r.sh("put old/.env open/k plain; ln plain twin; ln open/k moved")
	r.start("Read(secrets)").expect("allowed", "read twin", "read moved")

	r.sh("ln old/.env known; put new/.env far/.env; ln new/.env new/beside; ln far/.env distant; mv open secrets")
	r.expect("hidden", "read known", "read new/beside")
	r.pass(2 * time.Second)
	r.expect("hidden", "read distant", "read moved")

	r.sh("mv far further; mv secrets open")
	r.expect("hidden", "read distant")
	r.expect("allowed", "read moved")
}

func TestTreeIsScannedOnlyWhenNeeded(t *testing.T) {
	r := newRig(t)
	r.sh("put a d/b; ln d/b d/c")
	now := time.Now()
	r.options.Now = func() time.Time { return now }
	r.start().expect("allowed", "read a", "list d", "link a second")
	r.sh("ln a second")
	r.expect("allowed", "read second", "link second third")
	if r.latestScan() != nil {
		t.Fatal("links made through the view set off a scan")
	}
	r.expect("allowed", "read d/c")
	first := r.latestScan()
	r.sh("ln d/b d/e")
	if r.expect("allowed", "read d/e", "read d/b"); first == nil || r.latestScan() != first {
		t.Error("the tree was not scanned exactly once")
	}
}

func TestScanListsOnlyTheFoldersThatChanged(t *testing.T) {
	r := newRig(t)
	r.sh("put same/f changed/f; ln same/f twin")
	r.start().pass(3 * time.Second)
	r.expect("allowed", "read twin")
	before := r.latestScan().roots[r.src].children
	r.sh("sleep 0.05; put changed/g")
	r.pass(2 * time.Second)
	r.expect("allowed", "read twin")
	after := r.latestScan().roots[r.src].children
	if after["same"].listing != before["same"].listing || after["changed"].listing == before["changed"].listing {
		t.Errorf("listings went from %v to %v", before, after)
	}
}

func TestNewRulesKeepWhatADisturbedScanCannotFind(t *testing.T) {
	r := newRig(t)
	r.sh("put api/.env api/a.key; ln api/.env notes; ln api/a.key freed")
	r.start("Read(*.key)").expect("hidden", "read notes", "read freed")
	// The folder is missed at every pass, and by the judge's clock all has only just changed.
	r.sh("mv api ../away")
	r.pass(-time.Hour)
	r.setRules()
	r.expect("hidden", "read notes")
	r.expect("allowed", "read freed")
	r.pass(2 * time.Hour)
	r.expect("allowed", "read notes")
}

func TestListingOfAFolderThatChangesMeanwhileIsNotTrusted(t *testing.T) {
	r := newRig(t)
	r.sh("put a/api/.env; sleep 0.05")
	r.start().expect("allowed", "list a")
	e := r.judge.epoch.Load()
	// The clock is read between the first look at the folder and the reading of its entries.
	r.judge.options.Now = func() time.Time {
		r.must(os.Rename(r.src+"/a/api", r.src+"/api"))
		return time.Now().Add(time.Hour)
	}
	dir, err := openFolder(unix.AT_FDCWD, r.src+"/a")
	r.must(err)
	defer dir.Close()
	p := e.byName(r.src + "/a")
	if l, err := e.list(dir, &p, nil); err != nil || len(l.folders) > 0 || !l.ctime.IsZero() {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestScanIsRenewedBeforeItExpires(t *testing.T) {
	r := newRig(t)
	r.sh("put {a..z}/{a..e}/.env plain; ln plain twin; for f in */*/.env; do ln $f ${f//\\//-}.txt; done")
	r.start().expect("hidden", "read a-a-.env.txt", "read m-c-.env.txt", "read z-e-.env.txt")
	first := r.latestScan()
	if len(first.denied) != 26*5 {
		t.Errorf("the scan found %d denied files", len(first.denied))
	}
	first.took = scanLasts / 4
	r.pass(scanLasts * 3 / 5)
	if got, _ := first.epoch.latestScan(first.on, first.started); r.latestScan() == first || !finished(got.done) {
		t.Error("the next scan has not started, or must be waited for")
	}
}

func TestFailedScanRefusesOnlyLinkedFiles(t *testing.T) {
	r := newRig(t)
	r.sh("put single d/plain; ln d/plain twin")
	r.start().expect("allowed", "read twin")
	for _, cause := range []error{unix.EACCES, unix.EIO} {
		s := newScan(r.judge.epoch.Load(), r.latestScan().on)
		s.started = s.started.Add(time.Hour)
		s.err = s.failed(r.src+"/d/unreachable", cause)
		close(s.done)
		s.epoch.links.scans[s.on] = s
		r.expect("not_ready", "lookup twin", "read twin")
		r.expect("allowed", "read single")
		r.sentence("read twin", r.src+"/d", cause.Error())
		others := r.op("read twin")
		others.Stat.UID++
		if got := r.rule(others).Allowed; got != errors.Is(cause, unix.EACCES) {
			t.Errorf("another owner's file after %v: allowed %v", cause, got)
		}
	}
}

func TestOriginsOfBindMounts(t *testing.T) {
	table := newMountTable("/work", []*mountinfo.Info{
		{Major: 8, Root: "/", Mountpoint: "/"},
		{Major: 9, Root: "/@home", Mountpoint: "/home"},
		{Major: 9, Root: "/@home/me/.ssh/old", Mountpoint: "/work/keys"},
		{Major: 9, Root: "/@homes", Mountpoint: "/work/unrelated"},
		{Major: 8, Root: "/work/secrets", Mountpoint: "/work/copy"},
		{Major: 8, Root: "/work/secrets", Mountpoint: "/elsewhere"},
		{Minor: 4, Root: "net:[1]", Mountpoint: "/work/ns"},
	})
	want := map[string][]string{"/work/keys": {"/home/me/.ssh/old"}, "/work/copy": {"/work/secrets", "/elsewhere"}}
	if !reflect.DeepEqual(table.origins, want) {
		t.Errorf("origins %v, want %v", table.origins, want)
	}
	if table.holding("/work/keys/a") != table.holding("/home") || table.holding("/work/keysake") != table.holding("/") {
		t.Error("a path is on the wrong filesystem")
	}
}
