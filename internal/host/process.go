package host

import (
	"fmt"
	"os"
	"strings"
)

// Env is an environment, as os.Environ gives one.
type Env []string

// Get returns a variable's value, or "". The last of its name counts.
func (e Env) Get(name string) (value string) {
	for _, variable := range e {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Processes is the path of a proc filesystem. The empty one knows no process.
type Processes string

// Program names a thread, or returns "". It does not touch the thread's memory.
func (p Processes) Program(pid uint32) string { return strings.TrimSuffix(p.read(pid, "comm"), "\n") }

// Arguments returns a thread's command line. That lies in its memory, which it may have locked, so the call may hang.
func (p Processes) Arguments(pid uint32) []string {
	return strings.Split(p.read(pid, "cmdline"), "\x00")
}

func (p Processes) read(pid uint32, file string) string {
	if p == "" {
		return ""
	}
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/%s", p, pid, file))
	return string(text)
}
