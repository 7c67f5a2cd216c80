package host

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
)

// Processes is the path of a proc filesystem. The empty one knows no process.
type Processes string

// Program names a thread, or returns "". It does not touch the thread's memory.
func (p Processes) Program(pid uint32) string { return strings.TrimSuffix(p.read(pid, "comm"), "\n") }

// Process names the program that a thread is part of, or returns "". It does not touch its memory either.
func (p Processes) Process(pid uint32) string {
	leader := p.number(pid, "Tgid")
	name := p.Program(leader)
	if strings.HasSuffix(name, "MainThread") { // Node names even its first thread.
		if file, err := os.Readlink(fmt.Sprintf("%s/%d/exe", p, leader)); err == nil {
			return path.Base(strings.TrimSuffix(file, " (deleted)"))
		}
	}
	return name
}

// Arguments returns a thread's command line. That lies in its memory, which it may have locked, so the call may hang.
func (p Processes) Arguments(pid uint32) []string {
	return strings.Split(p.read(pid, "cmdline"), "\x00")
}

// Parent returns the process that started a thread's, or 0.
func (p Processes) Parent(pid uint32) uint32 { return p.number(pid, "PPid") }

// Processor returns the one that a thread last ran on, or -1.
func (p Processes) Processor(pid uint32) int {
	const afterName = 36
	stat := p.read(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= afterName {
		return -1
	}
	processor, _ := strconv.Atoi(fields[afterName])
	return processor
}

func (p Processes) number(pid uint32, field string) (number uint32) {
	_, rest, _ := strings.Cut(p.read(pid, "status"), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &number) // It stays 0 if the thread has gone.
	return number
}

func (p Processes) read(pid uint32, file string) string {
	if p == "" {
		return ""
	}
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/%s", p, pid, file))
	return string(text)
}
