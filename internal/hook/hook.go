// Package hook puts a path to a program that speaks the PreToolUse protocol of
// Claude Code's hooks.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

const (
	// Timeout is how long a hook has to answer.
	Timeout = 5 * time.Second
	// MaxOutput bounds what is kept of each of a hook's two outputs.
	MaxOutput = 64 << 10

	// drainTime bounds the wait for children that still hold the hook's outputs
	// when it ends. One of them, such as tee, may be carrying its answer.
	drainTime = time.Second
	// exitRefuse is the protocol's status for a refusal, whatever the hook prints.
	exitRefuse = 2
)

// Verdict is a hook's answer. The zero Verdict refuses.
type Verdict int

// The verdicts.
const (
	Deny Verdict = iota
	Ask
	Allow // no objection: it lifts nothing
)

// Decision is what came of running a hook.
type Decision struct {
	Verdict Verdict
	// Reason is the hook's own words, cut to a line's length and not escaped, or what went wrong.
	Reason string
	// Failed marks a Deny that the hook did not choose. Another try may end otherwise.
	Failed bool
}

func failure(format string, args ...any) Decision {
	return Decision{Failed: true, Reason: shortened(fmt.Sprintf(format, args...))}
}

// Run asks program about a write to path. The program is an absolute path, and
// is started in the project root with no shell and no arguments. It and its
// process group are gone when Run returns. A nil env means this process's.
func Run(ctx context.Context, env []string, program, root, path string) Decision {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var stdout, stderr boundedBuffer
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir, cmd.Env = root, env
	cmd.Env = append(cmd.Environ(), "PWD="+root, "CLAUDE_PROJECT_DIR="+root)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(request(root, path)), &stdout, &stderr
	// A session of its own is also a process group, and has no terminal to read from.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	killGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel, cmd.WaitDelay = killGroup, drainTime
	if err := cmd.Start(); err != nil {
		return failure("it could not be started: %v", err)
	}
	err := cmd.Wait()
	_ = killGroup() // fails if nothing is left, as is usual

	switch status := cmd.ProcessState.ExitCode(); {
	case status == exitRefuse:
		return refusal(stdout.kept, stderr.kept)
	case status != 0 && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return failure("it did not answer within %v", Timeout)
	case status != 0 && len(stderr.kept) > 0:
		return failure("it failed (%v): %s", err, stderr.kept)
	case status != 0:
		return failure("it failed (%v)", err)
	case stdout.overflowed:
		return failure("it printed more than %d KiB", MaxOutput>>10)
	}
	return decide(stdout.kept)
}

// boundedBuffer drops what is past MaxOutput, so that the writer never blocks.
type boundedBuffer struct {
	kept       []byte
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := MaxOutput - len(b.kept)
	b.kept = append(b.kept, p[:min(len(p), room)]...)
	b.overflowed = b.overflowed || len(p) > room
	return len(p), nil
}
