package host

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Aside runs work that may need the processor for long. A thread that has the idle policy hands it
// to another, or it would starve if the machine grew busy meanwhile. A panic comes back to the caller.
func Aside(work func()) {
	if policy, _, _ := unix.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, 0, 0, 0); policy != unix.SCHED_IDLE {
		work()
		return
	}
	ended := make(chan any)
	go func() {
		defer func() { ended <- recover() }()
		work()
	}()
	if cause := <-ended; cause != nil {
		panic(cause)
	}
}

// IsBusy reports whether more threads want to run than half the processors and one. It does if that cannot be read.
func IsBusy() bool {
	var load float64
	var runnable int
	text, _ := os.ReadFile("/proc/loadavg")
	_, err := fmt.Sscanf(string(text), "%f %f %f %d/", &load, &load, &load, &runnable)
	return err != nil || runnable > runtime.NumCPU()/2+1
}

// Queued returns how long a thread of this process has waited for a processor, in all, or 0 if the kernel does not count that.
func Queued(thread int) time.Duration {
	var ran, queued time.Duration
	text, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/schedstat", thread))
	_, _ = fmt.Sscan(string(text), &ran, &queued)
	return queued
}
