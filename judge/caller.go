package judge

import (
	"github.com/denyfs/denyfs/internal/git/gitnames"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/tables"
)

// processes knows the callers of operations, if they can be seen.
func (j *Judge) processes() host.Processes {
	switch o := &j.options; {
	case o.Proc != nil:
		return host.Processes(o.Proc())
	case o.Scope != nil:
		return ""
	}
	return "/proc"
}

// arguments returns a thread's command line, or nothing if its process cannot be seen.
func (t *trial) arguments(pid uint32) []string {
	j := t.judge
	arguments, _ := host.Bounded(t.ctx, j.source.Slots, func() ([]string, error) { return j.processes().Arguments(pid), nil })
	// Only the end is padding. An empty word before that is an option's value, as in git's own `--shallow-file ""`.
	for len(arguments) > 0 && arguments[len(arguments)-1] == "" {
		arguments = arguments[:len(arguments)-1]
	}
	return arguments
}

func (t *trial) callersSweep() gitnames.Sweep {
	if t.op.Op != tables.OpOpen {
		return gitnames.NoSweep
	}
	return gitnames.SweepOf(gitnames.Command(t.arguments(t.op.PID)))
}

// gitCommand returns the command of git's that a thread runs, or "".
func (t *trial) gitCommand(pid uint32) string {
	command, _ := gitnames.Command(t.arguments(pid))
	return command
}
