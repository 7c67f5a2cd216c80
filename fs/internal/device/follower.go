package device

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// An answer from another processor costs more than the rest of a request, since the caller's own has halted and must be woken.
// So a sole caller is served by the follower: a thread that is pinned to the caller's processor, and runs while that waits.
// It has the idle policy, or the kernel would wake the caller on another processor. Without privilege that cannot be undone,
// so the follower works in spells, on a quiet machine, and leaves long work to [host.Aside].
const (
	// followAfter is how many requests in a row from one thread begin a spell.
	followAfter = 16
	// Beside its caller, the follower finds a request whenever it runs. After strayPolls in vain
	// it looks where the caller has gone, at most once in lookEvery, and after lastPoll it gives up.
	strayPolls, lastPoll = 8, 300
	lookEvery            = 300 * time.Microsecond
	// worthwhile is how many answers make up for a spell's start and end. Each shorter spell doubles the pause before the next.
	worthwhile         = 128
	minPause, maxPause = time.Millisecond, 2 * time.Second
	// A follower that waits for a processor for over starved, once its spell is cut short, pauses for penalty times as long.
	starved, penalty = 20 * time.Millisecond, 200
)

type follower struct {
	// processorOf returns where a caller last ran, or -1. It is nil if no caller is to be followed.
	processorOf func(thread uint32) int
	isBusy      func() bool
	start       sync.Once
	begin       chan struct{}
	// thread and anywhere, the processors that it may use, are set before the first spell.
	thread   int
	anywhere unix.CPUSet

	active    atomic.Bool
	processor atomic.Int32
	answers   atomic.Int64
	notBefore atomic.Int64 // in Unix nanoseconds
	// queuedAtCut is how long it had waited for a processor, in all, when a spell was last cut short.
	queuedAtCut atomic.Int64
}

// handOver begins a spell if one is due, and reports whether the worker that has called it is then spare.
func (w *Workers) handOver() bool {
	f := &w.follower
	if f.processorOf == nil || w.sameCaller.Load() < followAfter || w.listening.Load() > 0 {
		return false
	}
	now := time.Now()
	if now.UnixNano() < max(f.notBefore.Load(), w.backoffUntil.Load()) {
		return false
	}
	f.notBefore.Store(now.Add(minPause).UnixNano())
	if f.isBusy() {
		return false
	}
	f.start.Do(func() { w.running.Go(func() { _ = w.spawn(w.follow) }) }) // The workers serve as well without it.
	select {
	case f.begin <- struct{}{}:
		return true
	default:
		return false
	}
}

// follow is the follower's thread.
func (w *Workers) follow(request, reply []byte) {
	f := &w.follower
	f.thread = unix.Gettid()
	if unix.SchedGetaffinity(0, &f.anywhere) != nil || keepDiskPriority() != nil {
		return
	}
	for pause := time.Duration(0); ; {
		select {
		case <-f.begin:
		case <-w.life.Done():
			return
		}
		before := f.answers.Load()
		f.active.Store(true)
		w.spell(request, reply)
		if pause = min(max(2*pause, minPause), maxPause); f.answers.Load()-before >= worthwhile {
			pause = 0
		}
		if f.active.Swap(false) {
			w.addWorker()
		} else if late := host.Queued(f.thread) - time.Duration(f.queuedAtCut.Load()); late > starved {
			pause = penalty * late
		}
		f.notBefore.Store(time.Now().Add(pause).UnixNano())
		_ = unix.SchedSetaffinity(0, &f.anywhere) // The next spell pins it anew in any case.
	}
}

func (w *Workers) spell(request, reply []byte) {
	f, in, out := &w.follower, [][]byte{nil}, [][]byte{reply}
	if setPolicy(0, unix.SCHED_IDLE) != nil {
		return
	}
	var looked time.Time
	for polls := strayPolls; polls < lastPoll && f.active.Load() && w.sameCaller.Load() > 0; polls++ {
		if polls == strayPolls && time.Since(looked) > lookEvery {
			looked = time.Now()
			if !f.pin(f.processorOf(w.lastCaller.Load())) {
				return
			}
		}
		size, err := w.device.take(request)
		switch {
		case err == nil:
			in[0], polls = request[:size], 0
			w.answer(in, out)
			f.answers.Add(1)
		case !errors.Is(err, unix.EAGAIN):
			return
		}
	}
}

func (f *follower) pin(processor int) bool {
	if processor < 0 || !f.anywhere.IsSet(processor) {
		return false
	}
	var one unix.CPUSet
	one.Set(processor)
	f.processor.Store(int32(processor))
	return unix.SchedSetaffinity(0, &one) == nil
}

// cutSpell has a worker take over, and moves the follower away from whatever has taken its processor.
func (w *Workers) cutSpell() {
	f := &w.follower
	f.queuedAtCut.Store(int64(host.Queued(f.thread)))
	if !f.active.Swap(false) {
		return
	}
	w.addWorker()
	elsewhere := f.anywhere
	elsewhere.Clear(int(f.processor.Load()))
	// Either only hastens its end, and the first needs privilege.
	_, _ = setPolicy(f.thread, unix.SCHED_NORMAL), unix.SchedSetaffinity(f.thread, &elsewhere)
}

// setPolicy leaves a thread's nice value as it is.
func setPolicy(thread int, policy uintptr) error {
	var priority int32
	if _, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(thread), policy, uintptr(unsafe.Pointer(&priority))); errno != 0 {
		return errno
	}
	return nil
}

// keepDiskPriority sets this thread's, which would otherwise follow its policy and become idle too.
func keepDiskPriority() error {
	const ofThread, classShift, usual = 1, 13, 2<<13 | 4
	priority, _, _ := unix.RawSyscall(unix.SYS_IOPRIO_GET, ofThread, 0, 0)
	if priority>>classShift == 0 {
		priority = usual
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_IOPRIO_SET, ofThread, 0, priority); errno != 0 {
		return errno
	}
	return nil
}
