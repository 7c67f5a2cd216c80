package asks

import (
	"context"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
)

var goMod = Ask{Path: "/p/go.mod", Face: "write", Class: "unknown"}

func pager(value string) Ask {
	return Ask{Path: "/p/.git/config", Face: "write", Changes: []gitfiles.Change{{Key: "core.pager", Value: value}}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, state, session string) *Desk {
	desk := must(Open(state, session))
	t.Cleanup(func() { _ = desk.Close() })
	return desk
}

func answer(desk *Desk, a Ask, answer Answer) Outcome {
	return must(desk.park.Answer(must(desk.Park(a)), answer))
}

func TestApprovalCoversOneLiteralPathAndFace(t *testing.T) {
	state := t.TempDir()
	desk, other := open(t, state, "s"), open(t, state, "other")
	asked := Ask{Path: "/p/*\xff\n\"", Face: "write", Program: "\xfe"}
	if outcome := answer(desk, asked, ForSession); !outcome.Running || !reflect.DeepEqual(outcome.Ask, asked) {
		t.Errorf("got %+v", outcome)
	}
	for range 2 {
		if !desk.Spend(asked) || desk.park.Parked(asked) {
			t.Error("the approval does not hold")
		}
	}
	for _, a := range []Ask{
		{Path: asked.Path, Face: "read"}, {Path: asked.Path + "/x", Face: "write"},
		{Path: "/p/*\xfe\n\"", Face: "write"}, {Path: "/p/*\ufffd\n\"", Face: "write"}, {Path: "/p/a\xff\n\"", Face: "write"},
	} {
		if desk.Approved(a) {
			t.Errorf("%+v is approved too", a)
		}
	}
	if other.Approved(asked) {
		t.Error("another session has the approval")
	}
}

func TestRefusalApprovesNothing(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	answer(desk, goMod, No)
	if desk.Approved(goMod) || desk.park.Parked(goMod) {
		t.Error("the ask is approved or still parked")
	}
}

func TestOnceIsSpentOnce(t *testing.T) {
	desk := open(t, t.TempDir(), "s")
	answer(desk, goMod, Once)
	var spent atomic.Int32
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if desk.Approved(goMod) && desk.Spend(goMod) {
				spent.Add(1)
			}
		})
	}
	group.Wait()
	if spent.Load() != 1 {
		t.Errorf("spent %d times", spent.Load())
	}
}

func TestApprovalEndsWithItsMount(t *testing.T) {
	for name, end := range map[string]func(*Desk) error{
		"closed": (*Desk).Close,
		"killed": func(d *Desk) error { return d.lock.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			state := t.TempDir()
			park, first := NewPark(state), open(t, state, "s")
			answer(first, goMod, ForSession)
			id := must(first.Park(pager("less")))
			if err := end(first); err != nil {
				t.Fatal(err)
			}
			if must(park.Answer(id, ForSession)).Running || !park.Approved("s", pager("less")) || park.Approved("s", goMod) {
				t.Error("the mount still counts as running")
			}
			second := open(t, state, "s")
			if second.Approved(goMod) || !second.Approved(pager("less")) {
				t.Error("the next mount must have the later approval, and only that")
			}
			if err := end(second); err != nil {
				t.Fatal(err)
			}
			if open(t, state, "s").Approved(pager("less")) {
				t.Error("the approval reached a third mount")
			}
			if desks := must(os.ReadDir(park.desksFolder())); len(desks) != 1 {
				t.Errorf("%d desks are left", len(desks))
			}
		})
	}
}

func TestApprovalReachesEveryRunningMountOfTheSession(t *testing.T) {
	state := t.TempDir()
	one, two := open(t, state, "s"), open(t, state, "s")
	answer(one, goMod, ForSession)
	if err := one.Close(); err != nil || !two.Approved(goMod) {
		t.Errorf("the other mount lacks it: %v", err)
	}
}

func TestWait(t *testing.T) {
	type scene struct {
		desk          *Desk
		leave, cancel func()
	}
	for name, c := range map[string]struct {
		event    func(scene)
		approved bool
		lasts    time.Duration
	}{
		"approved":    {func(s scene) { answer(s.desk, goMod, Once) }, true, time.Second},
		"refused":     {func(s scene) { answer(s.desk, goMod, No) }, false, time.Second},
		"interrupted": {func(s scene) { s.cancel() }, false, time.Second},
		"left alone":  {func(s scene) { s.leave() }, false, time.Second},
		"unmounted":   {func(s scene) { _ = s.desk.Close() }, false, time.Second},
		"ignored":     {func(s scene) { answer(s.desk, pager("x"), ForSession) }, false, MaxWait},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				desk := open(t, t.TempDir(), "s")
				attendance := must(desk.park.Attend())
				defer attendance.Close()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				must(desk.Park(goMod))
				start := time.Now()
				time.AfterFunc(time.Second, func() { c.event(scene{desk, func() { _ = attendance.Close() }, cancel}) })
				if got := desk.Wait(ctx, goMod); got != c.approved || time.Since(start).Round(time.Second) != c.lasts {
					t.Errorf("got %v after %v", got, time.Since(start))
				}
			})
		})
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	state := b.TempDir()
	for b.Loop() {
		if err := must(Open(state, "s")).Close(); err != nil {
			b.Fatal(err)
		}
	}
}
