package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// setting returns the number in the variable DENYFS_TEST_name, by which scripts/evidence makes a test longer.
func setting(name string, quick int) int {
	text, set := os.LookupEnv("DENYFS_TEST_" + name)
	if !set {
		return quick
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		panic(fmt.Sprintf("DENYFS_TEST_%s is %q: give a positive number", name, text))
	}
	return number
}

// footprint is what the daemon holds at one moment.
type footprint struct {
	mib, peakMiB float64 // resident memory
	descriptors  int
	threads      int
	cpu          time.Duration // so far, in steps of 10 ms
}

func (f footprint) String() string {
	return fmt.Sprintf("%.0f MiB, %d descriptors, %d threads", f.mib, f.descriptors, f.threads)
}

func (w *world) footprint() footprint {
	w.Helper()
	proc := filepath.Join("/proc", strconv.Itoa(w.daemon.Process.Pid))
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		w.must(err)
		return n
	}
	status := w.read(proc + "/status")
	field := func(name string) int {
		_, rest, _ := strings.Cut(status, "\n"+name+":")
		return number(strings.Fields(rest)[0])
	}
	const userTicks, systemTicks = 13, 14
	stat := strings.Fields(w.read(proc + "/stat"))
	return footprint{
		mib:         float64(field("VmRSS")) / 1024,
		peakMiB:     float64(field("VmHWM")) / 1024,
		descriptors: len(w.list(proc + "/fd")),
		threads:     field("Threads"),
		cpu:         time.Duration(number(stat[userTicks])+number(stat[systemTicks])) * 10 * time.Millisecond,
	}
}
