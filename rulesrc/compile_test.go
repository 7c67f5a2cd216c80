package rulesrc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/denyfs/denyfs/tables"
)

func taking(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

func manyRules(n int) []string {
	shapes := []string{"Read(key%d)", "Read(/src/m%d/secret)", "Edit(gen/p%d/**)", "Read(*.x%d)", "Read(~/.tool%d/token)", "Read(**/d%d/*.key)"}
	rules := make([]string, n)
	for i := range rules {
		rules[i] = fmt.Sprintf(shapes[i%len(shapes)], i)
	}
	return rules
}

func TestOperationsWaitForNewerRows(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", "")
		r.watchStores(store)
		r.placer.intercept(taking(10 * time.Second))
		store.set(lists("Read(a)"))
		r.pass(2 * pollEvery)
		if len(r.changes) != 1 {
			r.Error("caches were left in place during a slow compile")
		}
		store.set(lists("Read(a)", "Read(b)"))
		r.reads("deny", "b", "a")
	})
}

func TestTheWaitEndsAfterThirtySeconds(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", "")
		r.watchStores(store)
		r.placer.intercept(taking(time.Minute))
		store.set(lists("Read(a)"))
		r.pass(pollEvery)
		for _, want := range []time.Duration{readyWithin - pollEvery/2, 0} {
			start := time.Now()
			if _, err := r.rules.Current(r.Context()); !errors.Is(err, ErrNotReady) || time.Since(start) != want {
				r.Errorf("got %v after %v; want ErrNotReady after %v", err, time.Since(start), want)
			}
		}
		r.pass(readyWithin)
		r.reads("deny", "a")
	})
}

func TestShutdownLetsGoOfWaitingOperations(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", "")
		r.watchStores(store)
		r.placer.intercept(taking(time.Minute))
		store.set(lists("Read(a)"))
		r.pass(pollEvery)
		time.AfterFunc(time.Second, r.stop)
		start := time.Now()
		if _, err := r.rules.Current(r.Context()); !errors.Is(err, ErrNotReady) || time.Since(start) != time.Second {
			r.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestAFailedCompileRefusesUntilTheRowsChange(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", "")
		r.watchStores(store)
		r.placer.intercept(func(context.Context) error { return tables.ErrLimit })
		store.set(lists("Read(a)"))
		r.pass(pollEvery)
		if _, err := r.rules.Current(r.Context()); !errors.Is(err, ErrNotReady) || !errors.Is(err, tables.ErrLimit) || len(r.changes) != 1 {
			r.Errorf("got %v and %d changes", err, len(r.changes))
		}
		r.placer.intercept(nil)
		store.set(lists("Read(a)", "Read(b)"))
		r.pass(pollEvery)
		r.reads("deny", "a", "b")
	})
}

func TestAFailureToPlaceAgainChangesNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.watchStores(newStore("s", lists("Read(a)")))
		before := r.snapshot()
		r.placer.intercept(func(context.Context) error { return tables.ErrLimit })
		r.pass(5 * placeEvery)
		if r.snapshot() != before {
			r.Error("the snapshot changed")
		}
	})
}

func TestEqualContentIsCompiledOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		store := newStore("s", lists("Read(a)"))
		r.watchStores(store)
		before := r.snapshot()
		store.set(lists("Read(a)"))
		r.pass(5 * time.Second)
		if r.snapshot() != before || len(r.changes) != 0 {
			r.Error("saving the same text made a new snapshot")
		}
		for _, text := range []string{"{", lists("Read(a)"), lists("Read(b)", "Read(a)")} {
			store.set(text)
			r.pass(settleTime)
		}
		if n := r.placer.count(); n != 2 {
			r.Errorf("%d compiles of two contents", n)
		}
	})
}

func TestEditingAFileAtTheLimitStaysWithinIt(t *testing.T) {
	withRig(t, func(r *rig) {
		rules := manyRules(tables.MaxRows - 1)
		store := newStore("s", lists(rules...))
		r.watchStores(store)
		rules[0] = "Read(new)"
		store.set("// every line moves\n" + lists(rules...))
		r.pass(pollEvery)
		r.reads("deny", "key0", "new")
		// A negation changes the meaning of every row before it, and all of those linger.
		store.set(lists(append(rules, "Read(!key6)")...))
		r.pass(pollEvery)
		r.reads("deny", "key6", "new")
	})
}

func TestAHeadThatBecomesALinkIsFollowed(t *testing.T) {
	withRig(t, func(r *rig) {
		r.watchStores(newStore("s", lists("Read(~/vault)")))
		r.reads("allow", "store/key")
		if err := os.Symlink(r.root+"/store", r.machine.home+"/vault"); err != nil {
			r.Fatal(err)
		}
		r.pass(placeEvery + pollEvery)
		r.reads("deny", "store/key")
	})
}

func benchmarkOpen(b *testing.B, config Config) {
	b.Setenv("HOME", b.TempDir())
	config.Root, config.StateDir = b.TempDir(), b.TempDir()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Open(b.Context(), config); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkOpenBuiltinOnly(b *testing.B) { benchmarkOpen(b, Config{}) }

func BenchmarkOpen20000Rows(b *testing.B) {
	file := b.TempDir() + "/rules.json"
	put(b, file, lists(manyRules(tables.MaxRows)...))
	benchmarkOpen(b, Config{RuleFiles: []string{file}})
}

func TestRowsAreCountedAcrossSources(t *testing.T) {
	withRig(t, func(r *rig) {
		half := lists(manyRules(tables.MaxRows/2 + 1)...)
		err := r.open(Config{NoDiscover: true, Stores: []Store{newStore("first", half), newStore("second", half)}})
		if !errors.Is(err, tables.ErrLimit) || !strings.HasPrefix(err.Error(), "second:") {
			r.Errorf("got %v", err)
		}
	})
}
