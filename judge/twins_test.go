package judge

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/denyfs/denyfs/tables"
)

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

// onScan has a function called whenever a search meets the file far/mark, which no operation names.
func (r *rig) onScan(met func()) {
	r.sh("put far/mark")
	r.options.Scope = func(path string) tables.Scope {
		if path == r.src+"/far/mark" {
			met()
		}
		return tables.Scope{Shown: true, Writable: true}
	}
}

func TestLinksMadeThroughTheViewSetOffNoSearch(t *testing.T) {
	r := newRig(t)
	r.sh("put a d/b; ln d/b d/c")
	var searched atomic.Bool
	r.onScan(func() { searched.Store(true) })
	now := time.Now()
	r.options.Now = func() time.Time { return now }
	r.start().expect("allowed", "read a", "list d", "link a second")
	r.sh("ln a second")
	r.expect("allowed", "read second", "link second third")
	if searched.Load() {
		t.Fatal("links made through the view set off a search")
	}
	r.expect("allowed", "read d/c")
	if !searched.Load() {
		t.Error("a link made on the host set off no search")
	}
}

func TestSearchThatTakesTooLongRefusesOnlyLinkedFiles(t *testing.T) {
	r := newRig(t)
	r.sh("put single plain; ln plain twin")
	r.onScan(func() { <-t.Context().Done() })
	r.start().judge.Judge(t.Context(), r.op("read twin"))
	r.pass(time.Minute)
	r.expect("not_ready", "lookup twin", "read twin")
	r.expect("allowed", "read single")
	r.sentence("read twin", "other names", "has taken over")
}

func TestNoRulingWaitsForASearch(t *testing.T) {
	r := newRig(t)
	r.sh("put d/.env plain; ln plain twin; ln d/.env notes")
	stalled, finish := context.WithCancel(t.Context())
	defer finish()
	r.onScan(func() { <-stalled.Done() })
	r.start()

	read, secret, move, list := r.op("read twin"), r.op("read notes"), r.op("rename d e"), r.op("list .")
	entry := r.subject("twin")
	waits := []tables.Ruling{r.judge.Judge(t.Context(), list).Entry(&entry)}
	for _, op := range []*tables.Operation{read, secret, move} {
		waits = append(waits, r.judge.Judge(t.Context(), op))
	}
	if records := r.taken(); len(records) > 0 {
		t.Errorf("a wait was reported: %v", records)
	}
	// The scan is out of date by its end, and must still do for those that waited.
	r.pass(10 * time.Second)
	finish()
	signalled, signal := context.WithCancel(t.Context())
	signal()
	for i, ruling := range waits {
		if ruling.Allowed || ruling.Await == nil || !ruling.Await(signalled) {
			t.Fatalf("ruling %d is no wait that outlasts a signal: %+v", i, ruling)
		}
	}
	if !r.judge.Judge(t.Context(), read).Allowed || !r.judge.Judge(t.Context(), list).Entry(&entry).Allowed {
		t.Error("the scan that was waited for did not do")
	}
	if got := r.judge.Judge(t.Context(), secret); !got.Hidden {
		t.Errorf("the link to a denied file: %+v", got)
	}
	if !r.rule(move).Allowed {
		t.Error("the move was refused")
	}
}
