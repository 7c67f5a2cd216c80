package judge

import (
	"context"
	"testing"
	"time"

	"github.com/denyfs/denyfs/tables"
)

// stallScan puts a scan in place that runs until finish is called.
func (r *rig) stallScan() (finish func()) {
	last := r.latestScan()
	r.pass(2 * scanLasts)
	s := newScan(last.epoch, last.on)
	s.epoch.links.scans[s.on] = s
	return s.run
}

func TestNoRulingWaitsForASearch(t *testing.T) {
	r := newRig(t)
	r.sh("put d/.env plain; ln plain twin; ln d/.env notes")
	r.start().expect("allowed", "read twin")
	finish := r.stallScan()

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

func TestNoSearchStartsAheadOfAMoveThatHasWaited(t *testing.T) {
	r := newRig(t)
	r.sh("put d/f plain; ln plain twin")
	r.start().expect("allowed", "read twin")
	finish, stalled := r.stallScan(), r.latestScan()
	move := r.op("rename d e")
	r.judge.Judge(t.Context(), move)
	finish()
	r.pass(2 * scanLasts)
	if r.judge.Judge(t.Context(), r.op("read twin")).Await == nil || r.latestScan() != stalled {
		t.Error("a read did not wait for the move")
	}
	if !r.judge.Judge(t.Context(), move).Allowed {
		t.Error("the move had to wait again")
	}
	r.expect("allowed", "read twin")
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
