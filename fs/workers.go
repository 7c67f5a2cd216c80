package fs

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
)

const (
	// maxTransfer is the most data in one read or write request.
	maxTransfer = 1 << 20
	bufferSize  = maxTransfer + 4096
	// maxWorkers bounds the requests in progress, of which waits for a hook or a slow disk can be many.
	maxWorkers = 2048
	// spinTime is how long a worker keeps polling before it sleeps. Waking a thread costs more
	// than most requests do, and a busy program's next request comes sooner than this.
	spinTime = 200 * time.Microsecond
	// patience is how long a request waits behind slow ones before another worker is called.
	patience = 2 * time.Millisecond
	// restTime is how long a spare worker keeps its thread and buffers.
	restTime = 2 * time.Second
)

// workers read requests and answer them. As few as possible listen, usually one,
// because the kernel would wake a sleeping listener for every request.
type workers struct {
	device   *device
	protocol *fuse.ProtocolServer
	// afterReply does what a request has left for when its caller is no longer waiting.
	afterReply func()

	wanted    int32 // listeners worth having
	crew      int32 // workers worth having in requests that are not slow
	listening atomic.Int32
	// brisk counts the requests in progress that were taken since the overseer last looked.
	brisk    atomic.Pointer[atomic.Int32]
	asleep   atomic.Int32 // listeners that have stopped polling
	alive    atomic.Int32
	shyUntil atomic.Int64  // when polling may start again, in Unix nanoseconds
	recall   chan struct{} // to a resting worker
	stirred  chan struct{} // to the overseer
	life     context.Context
	stop     func()
	running  sync.WaitGroup
}

func newWorkers(dev *device, protocol *fuse.ProtocolServer, local bool) *workers {
	w := &workers{
		device:   dev,
		protocol: protocol,
		wanted:   int32(max(1, runtime.GOMAXPROCS(0)/4)),
		crew:     int32(max(2, runtime.GOMAXPROCS(0))),
		recall:   make(chan struct{}),
		stirred:  make(chan struct{}, 1),
	}
	if !local {
		w.crew = maxWorkers // they wait for a server, not for a processor
	}
	w.brisk.Store(new(atomic.Int32))
	life, end := context.WithCancel(context.Background())
	w.life = life
	w.stop = sync.OnceFunc(func() {
		dev.close()
		end()
	})
	return w
}

func (w *workers) start() error {
	if err := w.hire(); err != nil {
		return fmt.Errorf("cannot start a thread to serve the mount: %w", err)
	}
	w.running.Go(w.oversee)
	return nil
}

func (w *workers) wait() { w.running.Wait() }

// oversee calls another worker whenever a request is waiting, nobody is listening, and the crew is short or held up.
func (w *workers) oversee() {
	for {
		if w.asleep.Load() > 0 {
			select {
			case <-w.stirred:
			case <-w.life.Done():
			}
		}
		time.Sleep(patience)
		if w.life.Err() != nil {
			return
		}
		short := w.brisk.Swap(new(atomic.Int32)).Load() < w.crew
		if short && w.listening.Load() == 0 && w.device.await(-1) && w.listening.Load() == 0 {
			w.reinforce()
		}
	}
}

func (w *workers) reinforce() {
	select {
	case w.recall <- struct{}{}:
	default:
		if w.alive.Load() < maxWorkers {
			_ = w.hire() // the next round tries again
		}
	}
}

func (w *workers) hire() error {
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
		w.work(buffers[:bufferSize], buffers[bufferSize:])
		_ = unix.Munmap(buffers)
	})
	return <-ready
}

func (w *workers) work(request, reply []byte) {
	in, out := [][]byte{nil}, [][]byte{reply}
	for {
		in[0] = request[:w.listen(request)]
		if needed := len(in[0]) > 0 && w.answer(in, out); !needed && !w.rest() {
			return
		}
	}
}

// answer serves one request, and reports whether the worker should take another. Past a small crew,
// workers only queue for one another's locks, and each handover costs as much as a request.
func (w *workers) answer(in, out [][]byte) (needed bool) {
	brisk := w.brisk.Load()
	brisk.Add(1)
	if !w.hidePhantom(in[0]) && !w.setAside(in[0]) {
		w.handle(in, out)
	}
	w.afterReply()
	return brisk.Add(-1) < w.crew
}

func (w *workers) handle(in, out [][]byte) {
	if n, _ := w.protocol.HandleRequest(in, out); n > 0 {
		w.device.reply(out[0][:n])
	}
}

// setAside gives the wait for a lock a goroutine, so that a crowd of waiters takes no worker and no thread.
func (w *workers) setAside(request []byte) bool {
	const opSetLkw = 33
	if (*fuse.InHeader)(unsafe.Pointer(&request[0])).Opcode != opSetLkw {
		return false
	}
	own := bytes.Clone(request)
	w.running.Go(func() { w.handle([][]byte{own}, [][]byte{bytesOf(new(fuse.OutHeader))}) })
	return true
}

// hidePhantom answers the lookup of a file that go-fuse would make up at the root, for a purpose that we do not have.
func (w *workers) hidePhantom(request []byte) bool {
	const opLookup, phantom = 1, ".go-fuse-epoll-hack\x00"
	in := (*fuse.InHeader)(unsafe.Pointer(&request[0]))
	if in.Opcode != opLookup || in.NodeId != fuse.FUSE_ROOT_ID || string(request[unsafe.Sizeof(*in):]) != phantom {
		return false
	}
	out := fuse.OutHeader{Status: -int32(unix.ENOENT), Unique: in.Unique}
	out.Length = uint32(unsafe.Sizeof(out))
	w.device.reply(bytesOf(&out))
	return true
}

// listen returns the size of the next request, or 0 if this worker is not needed.
func (w *workers) listen(buf []byte) int {
	w.listening.Add(1)
	for since := time.Now(); ; {
		size, err := w.device.take(buf)
		switch {
		case err == nil:
			w.listening.Add(-1)
			return size
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT):
			w.stop()
			return 0
		}
		now := time.Now()
		idle := now.Sub(since) > spinTime || now.UnixNano() < w.shyUntil.Load()
		if n := w.listening.Load(); (n > w.wanted || n > 1 && idle) && w.listening.CompareAndSwap(n, n-1) {
			return 0
		}
		if idle {
			w.sleep()
			since = time.Now()
		} else {
			w.yield(now)
		}
	}
}

// yield gives the processor to any program that wants it. If one keeps it, the machine is busy, and polling
// stops for a while: a request wakes a sleeping thread at once, but one that has yielded must wait its turn.
func (w *workers) yield(before time.Time) {
	const kept, longestShyness = time.Millisecond, 250 * time.Millisecond
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	if lost := time.Since(before); lost > kept {
		w.shyUntil.Store(before.Add(min(20*lost, longestShyness)).UnixNano())
	}
}

func (w *workers) sleep() {
	w.asleep.Add(1)
	w.device.await(-1)
	w.asleep.Add(-1)
	select {
	case w.stirred <- struct{}{}:
	default:
	}
}

// rest reports whether the worker is needed again.
func (w *workers) rest() bool {
	select {
	case <-w.recall:
		return true
	case <-w.life.Done():
	case <-time.After(restTime):
	}
	return false
}
