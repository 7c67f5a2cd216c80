package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"mvdan.cc/sh/v3/syntax"
)

// place is one way to see the tree, with a shell that waits there for work. Keeping the shell
// lets denyfs run be timed as an agent meets it, in one long sandbox.
type place struct {
	name, dir string
	server    []string // mounts dir
	wrapper   []string // confines the shell
	eachTime  string   // confines each script anew

	mount, shell *exec.Cmd
	input        io.WriteCloser
	output       *bufio.Reader
}

func (p *place) open() error {
	if p.shell != nil {
		return nil
	}
	if err := p.startServer(); err != nil {
		return err
	}
	shell := exec.Command("env", slices.Concat([]string{"-C", p.dir}, p.wrapper, []string{"bash", "-o", "pipefail"})...)
	input, errIn := shell.StdinPipe()
	output, errOut := shell.StdoutPipe()
	if err := errors.Join(errIn, errOut, shell.Start()); err != nil {
		return err
	}
	p.shell, p.input, p.output = shell, input, bufio.NewReader(output)
	_, _, err := p.run("true")
	return err
}

func (p *place) startServer() error {
	if p.server == nil {
		return nil
	}
	mount := exec.Command(p.server[0], p.server[1:]...)
	if err := errors.Join(os.MkdirAll(p.dir, 0o700), mount.Start()); err != nil {
		return err
	}
	p.mount = mount
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if found, _ := mountinfo.GetMounts(mountinfo.SingleEntryFilter(p.dir)); len(found) > 0 {
			return nil
		}
	}
	return fmt.Errorf("%q did not mount", p.server)
}

// do runs a workload.
func (p *place) do(work workload) (output string, took time.Duration, err error) {
	if work.project == "" {
		return p.run(work.script)
	}
	quoted, err := syntax.Quote(work.script, syntax.LangBash)
	if err != nil {
		return "", 0, err
	}
	return p.run(fmt.Sprintf("cd %s; %s bash -eo pipefail -c %s 2>/dev/null", work.project, p.eachTime, quoted))
}

// run has the shell run a script, and returns its output and the time that it took.
func (p *place) run(script string) (output string, took time.Duration, err error) {
	start := time.Now()
	if _, err := fmt.Fprintf(p.input, "(set -e; %s) </dev/null 2>&1; printf '%%s\\0' $?\n", script); err != nil {
		return "", 0, err
	}
	answer, err := p.output.ReadString(0)
	took = time.Since(start)
	if output, ok := strings.CutSuffix("\n"+answer, "\n0\x00"); ok && err == nil {
		return output, took, nil
	}
	return "", 0, errors.Join(fmt.Errorf("%s failed on %s: %q", script, p.name, answer), err)
}

func closeAll(places []*place) (err error) {
	for _, p := range places {
		if p.shell != nil {
			err = errors.Join(err, p.input.Close(), p.shell.Wait())
		}
		if p.mount != nil {
			err = errors.Join(err, p.mount.Process.Signal(syscall.SIGTERM))
			_ = p.mount.Wait() // the peers report the signal as a failure
		}
		p.shell, p.mount = nil, nil
	}
	return err
}
