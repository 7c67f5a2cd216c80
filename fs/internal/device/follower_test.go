package device

import (
	"os"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/denyfs/denyfs/internal/host"
)

// reporter answers with the thread that serves it. Asked about the node stall, a follower waits for release.
type reporter struct {
	fuse.RawFileSystem
	stalled, release chan struct{}
}

const stall = 7

func isIdle() bool {
	attr, err := unix.SchedGetAttr(0, 0)
	return err == nil && attr.Policy == unix.SCHED_IDLE
}

func (r *reporter) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	var allowed unix.CPUSet
	if isIdle() && unix.SchedGetaffinity(0, &allowed) == nil && allowed.Count() == 1 && in.NodeId == stall {
		r.stalled <- struct{}{}
		<-r.release
	}
	out.Ino = in.NodeId
	return fuse.OK
}

// A pair of sockets stands for the kernel, so that the machine's load can be left out.
func TestAFollowerThatWaitsHoldsNobodyUp(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	must(err)
	kernel := os.NewFile(uintptr(ends[0]), "kernel")
	defer kernel.Close()
	must(kernel.SetDeadline(time.Now().Add(2 * time.Minute)))
	dev, err := Open(ends[1])
	must(err)
	fs := &reporter{fuse.NewDefaultRawFileSystem(), make(chan struct{}), make(chan struct{})}
	w := NewWorkers(dev, fuse.NewProtocolServer(fs, &fuse.MountOptions{}), true, host.Processes("/proc").Processor)
	w.follower.isBusy = func() bool { return false }
	must(w.Start(func() {}))
	defer w.Wait()
	defer w.Stop()

	unique := uint64(0)
	ask := func(node uint64) {
		const opGetAttr = 3
		var in fuse.GetAttrIn
		unique++
		in.InHeader = fuse.InHeader{Length: uint32(unsafe.Sizeof(in)), Opcode: opGetAttr, Unique: unique, NodeId: node}
		in.Pid = uint32(os.Getpid())
		_, err := kernel.Write(bytesOf(&in))
		must(err)
	}
	answers := make(chan uint64, 1)
	go func() {
		defer close(answers)
		var reply struct {
			fuse.OutHeader
			fuse.AttrOut
		}
		for _, err := kernel.Read(bytesOf(&reply)); err == nil; _, err = kernel.Read(bytesOf(&reply)) {
			answers <- reply.Ino
		}
	}()
	for followed := false; !followed; {
		ask(stall)
		select {
		case <-fs.stalled:
			followed = true
		case _, open := <-answers:
			if !open {
				t.Fatal("a sole caller was never followed")
			}
		}
	}
	ask(1)
	if got := <-answers; got != 1 {
		t.Errorf("while the follower waits, the answer is for %d", got)
	}
	close(fs.release)
	if got := <-answers; got != stall {
		t.Errorf("the follower's own answer is for %d", got)
	}
}

func TestLongWorkLeavesAnIdleThread(t *testing.T) {
	ended := make(chan any)
	go func() {
		runtime.LockOSThread() // It ends with this goroutine.
		defer func() { ended <- recover() }()
		if err := setPolicy(0, unix.SCHED_IDLE); err != nil || !isIdle() {
			panic(err)
		}
		host.Aside(func() { panic(isIdle()) })
	}()
	if got := <-ended; got != false {
		t.Errorf("the work's panic, with whether it ran idle, came back as %v", got)
	}
}
