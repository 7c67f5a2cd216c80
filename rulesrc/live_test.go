package rulesrc

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"
)

const settleTime = stableFor + 2*pollEvery

func TestNarrowingIsAtOnceAndWideningWaits(t *testing.T) {
	for name, c := range map[string]struct {
		before, after     string
		narrowed, widened string
	}{
		"rows":      {lists("Read(a)"), lists("Read(b)"), "b", "a"},
		"allows":    {lists("allow", "Read(.env.a)"), lists("allow", "Read(.env.b)"), ".env.a", ".env.b"},
		"negations": {lists("Read(*.k)", "Read(!a.k)"), lists("Read(*.k)", "Read(!b.k)"), "a.k", "b.k"},
		"order": {
			lists("Read(a*)", "Read(!*.k)", "Read(b*)"), lists("Read(b*)", "Read(!*.k)", "Read(a*)"), "a.k", "b.k",
		},
		"letter case": {
			`{"permissions": {"deny": ["Read(a)", {"rule": "Read(b)", "caseSensitive": true}]}}`,
			`{"permissions": {"deny": ["Read(b)", {"rule": "Read(a)", "caseSensitive": true}]}}`, "B", "A",
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				store := newStore("s", c.before)
				r.watchStores(store)
				r.reads("allow", c.narrowed)
				store.set(c.after)
				r.pass(pollEvery)
				r.reads("deny", c.narrowed, c.widened)
				if len(r.changes) == 0 {
					r.Error("OnChange was not called")
				}
				r.pass(stableFor - pollEvery)
				r.reads("deny", c.narrowed, c.widened)
				r.pass(2 * pollEvery)
				r.reads("deny", c.narrowed)
				r.reads("allow", c.widened)
			})
		})
	}
}

func TestASourceThatKeepsChangingNeverWidens(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("Read(a)"))
		r.watchStores(store)
		for range 30 {
			// Each poll finds the file empty, but never the same empty file.
			store.set(lists("Read(a)"))
			store.set("")
			r.pass(pollEvery)
			r.reads("deny", "a")
		}
		r.pass(settleTime)
		r.reads("allow", "a")
	})
}

func TestFailureLaw(t *testing.T) {
	for name, fail := range map[string]func(*rig, *fakeStore){
		"unreadable": func(_ *rig, s *fakeStore) { s.set("{") },
		"vanished":   func(_ *rig, s *fakeStore) { s.fail(fs.ErrNotExist) },
		"hung": func(r *rig, s *fakeStore) {
			hold, _ := r.hang()
			s.holdReads(hold)
			r.pass(answerWithin - pollEvery)
			r.reads("allow", ".env")
			r.pass(pollEvery)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				broken, other := newStore("broken", lists("Read(a)", "ask", "Read(q)", "allow", "Read(.env)")), newStore("other", "")
				r.watchStores(broken, other)
				fail(r, broken)
				r.pass(pollEvery)
				r.failing(true)
				r.reads("deny", "a", ".env")

				other.set(lists("Read(b)", "allow", "Read(.envrc)"))
				r.pass(settleTime)
				r.reads("deny", "a", "b", ".env")
				r.reads("ask", "q")
				r.reads("allow", ".envrc")
				if h := r.rules.Health(); h[0].State != Failing || !strings.HasPrefix(h[0].Error, "broken") || h[1].State != Read {
					r.Errorf("health: %+v", h)
				}

				broken.holdReads(nil)
				broken.set(lists("allow", "Read(.env)"))
				r.pass(answerWithin + settleTime)
				r.failing(false)
				r.reads("allow", "a", "q", ".env")
			})
		})
	}
}

func TestRecoveryWaitsLikeAnyWidening(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("allow", "Read(.env)"))
		r.watchStores(store)
		store.fail(errors.New("down"))
		r.pass(pollEvery)
		store.fail(nil)
		r.pass(stableFor)
		r.failing(true)
		r.reads("deny", ".env")
		r.pass(2 * pollEvery)
		r.failing(false)
		r.reads("allow", ".env")
	})
}

func TestTheReadThatStartedLaterWins(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", "")
		r.watchStores(store)
		hold, release := r.hang()
		store.set(lists("Read(old)"))
		store.holdReads(hold)
		r.pass(pollEvery)
		store.set(lists("Read(new)"))
		store.holdReads(nil)
		r.pass(4 * pollEvery)
		r.reads("deny", "new")

		newest := r.snapshot()
		release()
		r.reads("allow", "old")
		r.pass(2 * answerWithin)
		if r.snapshot() != newest {
			r.Error("the slow read changed the snapshot")
		}
	})
}

func TestHungReadsDoNotPileUp(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("Read(a)"))
		r.watchStores(store)
		hold, release := r.hang()
		store.holdReads(hold)
		r.pass(10 * time.Minute)
		if n := store.readsUnderWay(); n != len(overlapAfter)+1 {
			r.Errorf("%d reads are hanging; want %d", n, len(overlapAfter)+1)
		}
		release()
		r.pass(settleTime)
		r.failing(false)
	})
}

func TestAHungStoreStopsTheStart(t *testing.T) {
	withRig(t, func(r *rig) {
		first, second := newStore("first", ""), newStore("second", "")
		hold, _ := r.hang()
		first.holdReads(hold)
		second.holdReads(hold)
		start := time.Now()
		err := r.open(Config{NoDiscover: true, Stores: []Store{first, second}})
		if !errors.Is(err, errNoAnswer) || !strings.HasPrefix(err.Error(), "first: ") || time.Since(start) != answerWithin {
			r.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestShutdownInMidReadIsNoFailure(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("allow", "Read(.env)"))
		r.watchStores(store)
		store.holdReads(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		r.pass(pollEvery)
		if store.readsUnderWay() != 1 {
			r.Fatal("no read is under way")
		}
		r.stop()
		r.pass(2 * answerWithin)
		if _, err := r.rules.Current(r.Context()); err == nil {
			r.Error("rules that nobody watches are given out")
		}
		defer r.rules.Follow()()
		r.failing(false)
		r.reads("allow", ".env")
		if len(r.notices) != 0 {
			r.Errorf("got the notice %v", <-r.notices)
		}
	})
}

func TestAReadThatOutlivesItsWatcherIsNoFailure(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("allow", "Read(.env)"))
		r.watchStores(store)
		r.stop()
		r.pass(pollEvery)
		store.holdReads(func(ctx context.Context) error { <-ctx.Done(); time.Sleep(time.Millisecond); return ctx.Err() })
		// Each such read has an even chance of leaving its answer for the next watcher.
		for range 30 {
			release := r.rules.Follow()
			r.pass(pollEvery)
			release()
			r.pass(pollEvery)
		}
		if len(r.notices) != 0 {
			r.Errorf("got the notice %v", <-r.notices)
		}
	})
}

func TestEachNoticeIsGivenOnceAndLoggedAlways(t *testing.T) {
	withRig(t, func(r *rig) {
		dropped := `{"projects": {"shop": {"deny": ["Read(x)"], "ask": ["Edit(y)"]}}}`
		store := newStore("the store", dropped)
		r.watchStores(store)
		for _, text := range []string{"{", dropped, "["} {
			store.set(text)
			r.pass(settleTime)
		}
		if len(r.notices) != 2 {
			r.Fatalf("got %d notices; want 2", len(r.notices))
		}
		rows, unavailable := <-r.notices, <-r.notices
		if rows.Name != NoticeRowDropped || !slices.Equal(rows.Rows, []string{"Read(x)", "Edit(y)"}) || strings.Contains(rows.Sentence, "Read(x)") {
			r.Errorf("got %+v", rows)
		}
		if unavailable.Name != NoticeStoreUnavailable || !strings.Contains(unavailable.Sentence, "the store:1") {
			r.Errorf("got %+v", unavailable)
		}
		logged := map[any]int{}
		for _, entry := range r.logged.AllEntries() {
			logged[entry.Data["notice"]]++
		}
		if logged[NoticeRowDropped] != 2 || logged[NoticeStoreUnavailable] != 2 {
			r.Errorf("the log has %v; want each twice", logged)
		}
	})
}
