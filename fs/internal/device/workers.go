package device

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/fs/mounting"
	"github.com/denyfs/denyfs/internal/host"
)

const (
	bufferSize = mounting.MaxTransfer + 4096
	// maxWorkers bounds the requests in progress, of which waits for a hook or a slow disk can be many.
	maxWorkers = 2048
	// spinTime is how long a worker keeps polling before it sleeps. Waking a thread costs more
	// than most requests do, and a busy program's next request comes sooner than this.
	spinTime = 200 * time.Microsecond
	// longSpinTime takes its place for as long as requests keep coming within this, as from an interpreter that loads its modules.
	longSpinTime = 2 * time.Millisecond
	// stallTime is how long a request waits behind slow ones before another worker is called.
	stallTime = 2 * time.Millisecond
	// soleCallerRun is how many requests in a row from one thread show that it is the only caller.
	soleCallerRun = 256
	// idleTime is how long a spare worker keeps its thread and buffers.
	idleTime = 2 * time.Second
)

// The kernel's numbers for the requests that this package tells apart.
const opLookup, opInit, opSetLkw = 1, 26, 33

// Workers read requests and answer them. As few as possible listen, usually one,
// because the kernel would wake a sleeping listener for every request.
type Workers struct {
	device   *Device
	protocol *fuse.ProtocolServer
	// afterReply does what a request has left for when its caller is no longer waiting.
	afterReply func()

	maxListening int32 // listeners worth having
	maxBusy      int32 // workers worth having in requests that are not slow
	listening    atomic.Int32
	lastCaller   atomic.Uint32
	sameCaller   atomic.Int64
	// recent counts the requests in progress that were taken since the supervisor last looked.
	recent       atomic.Pointer[atomic.Int32]
	asleep       atomic.Int32 // listeners that have stopped polling
	alive        atomic.Int32
	backoffUntil atomic.Int64  // when polling may start again, in Unix nanoseconds
	steady       atomic.Bool   // the last wait for a request was within longSpinTime
	resume       chan struct{} // to a parked worker
	woken        chan struct{} // to the supervisor
	follower     follower
	life         context.Context
	stop         func()
	running      sync.WaitGroup
}

// NewWorkers prepares to serve dev. local says that the source is on a disk of this machine.
// processorOf returns where a caller last ran, or -1.
func NewWorkers(dev *Device, protocol *fuse.ProtocolServer, local bool, processorOf func(uint32) int) *Workers {
	w := &Workers{
		device:       dev,
		protocol:     protocol,
		maxListening: int32(max(2, runtime.GOMAXPROCS(0)/4)),
		maxBusy:      int32(max(2, runtime.GOMAXPROCS(0))),
		resume:       make(chan struct{}),
		woken:        make(chan struct{}, 1),
	}
	if !local {
		w.maxBusy = maxWorkers // they wait for a server, not for a processor
	}
	if local && runtime.GOMAXPROCS(0) > 1 {
		w.follower = follower{processorOf: processorOf, isBusy: host.IsBusy, begin: make(chan struct{})}
	}
	w.recent.Store(new(atomic.Int32))
	life, end := context.WithCancel(context.Background())
	w.life = life
	w.stop = sync.OnceFunc(func() {
		dev.close()
		end()
	})
	return w
}

// Start begins to answer. afterReply is called after each reply.
func (w *Workers) Start(afterReply func()) error {
	w.afterReply = afterReply
	if err := w.spawn(w.work); err != nil {
		return fmt.Errorf("cannot start a thread to serve the mount: %w", err)
	}
	w.running.Go(w.supervise)
	return nil
}

// Life ends with the connection.
func (w *Workers) Life() context.Context { return w.life }

// Stop ends the connection.
func (w *Workers) Stop() { w.stop() }

// Wait returns when every request has been answered, after Stop.
func (w *Workers) Wait() { w.running.Wait() }

// supervise calls another worker whenever a request is waiting, nobody is listening, and the workers are few or held up.
// It cuts a spell short if the follower has answered nothing since the last look.
func (w *Workers) supervise() {
	for answers := int64(0); ; {
		if w.asleep.Load() > 0 {
			select {
			case <-w.woken:
			case <-w.life.Done():
			}
		}
		time.Sleep(stallTime)
		if w.life.Err() != nil {
			return
		}
		inProgress := w.recent.Swap(new(atomic.Int32)).Load()
		before := answers
		if answers = w.follower.answers.Load(); w.follower.active.Load() {
			if answers == before {
				w.cutSpell()
			}
			continue
		}
		if inProgress >= w.maxBusy || w.listening.Load() > 0 {
			continue
		}
		if waiting := w.device.await(-1); waiting && w.listening.Load() == 0 {
			w.addWorker()
		}
	}
}

func (w *Workers) addWorker() {
	select {
	case w.resume <- struct{}{}:
	default:
		if w.alive.Load() < maxWorkers {
			_ = w.spawn(w.work) // the next round tries again
		}
	}
}

func (w *Workers) spawn(work func(request, reply []byte)) error {
	ready := make(chan error)
	w.running.Go(func() {
		w.alive.Add(1)
		defer w.alive.Add(-1)
		// The thread gets a umask and a working folder of its own, and ends with this goroutine.
		runtime.LockOSThread()
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			ready <- err
			return
		}
		// Mapped, so that only the pages that requests touch cost memory.
		buffers, err := unix.Mmap(-1, 0, 2*bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if ready <- err; err != nil {
			return
		}
		work(buffers[:bufferSize], buffers[bufferSize:])
		_ = unix.Munmap(buffers)
	})
	return <-ready
}

func (w *Workers) work(request, reply []byte) {
	in, out := [][]byte{nil}, [][]byte{reply}
	for {
		in[0] = request[:w.listen(request)]
		needed := false
		if len(in[0]) > 0 {
			needed = w.answer(in, out) && !w.handOver()
		}
		if !needed {
			needed = w.park()
		}
		if !needed {
			return
		}
	}
}

// answer serves one request, and reports whether the worker should take another. Past a few,
// workers only queue for one another's locks, and each handover costs as much as a request.
func (w *Workers) answer(in, out [][]byte) (needed bool) {
	recent := w.recent.Load()
	recent.Add(1)
	header := (*fuse.InHeader)(unsafe.Pointer(&in[0][0]))
	w.noteCaller(header.Pid)
	switch {
	case isPhantomLookup(header, in[0]):
		absent := fuse.OutHeader{Status: -int32(unix.ENOENT), Unique: header.Unique}
		absent.Length = uint32(unsafe.Sizeof(absent))
		w.device.reply(bytesOf(&absent))
	case header.Opcode == opSetLkw:
		// The wait for a lock gets a goroutine, so that a crowd of waiters takes no worker and no thread.
		own := bytes.Clone(in[0])
		w.running.Go(func() { w.handle([][]byte{own}, [][]byte{bytesOf(new(fuse.OutHeader))}) })
	default:
		w.handle(in, out)
	}
	w.afterReply()
	return recent.Add(-1) < w.maxBusy
}

func (w *Workers) handle(in, out [][]byte) {
	if n, _ := w.protocol.HandleRequest(in, out); n > 0 {
		w.device.reply(out[0][:n])
	}
}

// isPhantomLookup knows the lookup of a file that go-fuse would make up at the root, for a purpose that we do not have.
func isPhantomLookup(in *fuse.InHeader, request []byte) bool {
	return in.Opcode == opLookup && in.NodeId == fuse.FUSE_ROOT_ID && string(request[unsafe.Sizeof(*in):]) == ".go-fuse-epoll-hack\x00"
}

// listen returns the size of the next request, or 0 if this worker is not needed.
func (w *Workers) listen(buf []byte) int {
	w.listening.Add(1)
	began := time.Now()
	for since, paused := began, false; ; {
		size, err := w.device.take(buf)
		switch {
		case err == nil:
			if w.listening.Add(-1); paused {
				w.steady.Store(time.Since(began) < longSpinTime)
			}
			return size
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT):
			w.stop()
			return 0
		}
		now := time.Now()
		waited, backingOff := now.Sub(since), now.UnixNano() < w.backoffUntil.Load()
		paused = paused || waited > spinTime
		if w.leaveIfSpare(waited > spinTime || backingOff) {
			return 0
		}
		if backingOff || waited > longSpinTime || waited > spinTime && !w.steady.Load() {
			w.sleep()
			since = time.Now()
		} else {
			w.yield(now)
		}
	}
}

// leaveIfSpare ends this worker's listening if the others are enough. One is, for a single caller, which waits for each answer.
func (w *Workers) leaveIfSpare(idle bool) (left bool) {
	enough := w.maxListening
	if idle || w.sameCaller.Load() >= soleCallerRun {
		enough = 1
	}
	n := w.listening.Load()
	return n > enough && w.listening.CompareAndSwap(n, n-1)
}

// noteCaller counts the requests in a row that one thread has made. Those that nobody waits for name none.
func (w *Workers) noteCaller(thread uint32) {
	switch {
	case thread == 0:
	case w.lastCaller.Swap(thread) == thread:
		w.sameCaller.Add(1)
	default:
		w.sameCaller.Store(0)
	}
}

// yield gives the processor to any program that wants it. If one keeps it, the machine is busy, and polling
// stops for a while: a request wakes a sleeping thread at once, but one that has yielded must wait its turn.
func (w *Workers) yield(before time.Time) {
	const kept, maxBackoff = time.Millisecond, 250 * time.Millisecond
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	if lost := time.Since(before); lost > kept {
		w.backoffUntil.Store(before.Add(min(20*lost, maxBackoff)).UnixNano())
	}
}

func (w *Workers) sleep() {
	w.asleep.Add(1)
	w.device.await(-1)
	w.asleep.Add(-1)
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// park reports whether the worker is needed again.
func (w *Workers) park() bool {
	select {
	case <-w.resume:
		return true
	case <-w.life.Done():
	case <-time.After(idleTime):
	}
	return false
}
