package judge

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// callerArguments returns the caller's command line, or nothing if its process cannot be seen.
func (t *trial) callerArguments() []string {
	o, pid := &t.judge.options, t.op.PID
	// Bounded, since they lie in the caller's memory, which the caller may have locked.
	arguments, _ := bounded(t.ctx, t.judge.looks, func() ([]string, error) {
		switch {
		case o.Arguments != nil:
			return o.Arguments(pid), nil
		case o.Scope != nil:
			return nil, nil
		}
		line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.Split(string(line), "\x00"), err
	})
	return slices.DeleteFunc(arguments, func(argument string) bool { return argument == "" })
}
