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

	"github.com/denyfs/denyfs/internal/escape"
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

func (p *place) open() {
	if p.shell != nil {
		return
	}
	if p.server != nil {
		p.startServer()
	}
	shell := exec.Command("env", slices.Concat([]string{"-C", p.dir}, p.wrapper, []string{"bash", "-o", "pipefail"})...)
	p.input, p.output = must(shell.StdinPipe()), bufio.NewReader(must(shell.StdoutPipe()))
	check(shell.Start())
	p.shell = shell
	p.run("true")
}

func (p *place) startServer() {
	check(os.MkdirAll(p.dir, 0o700))
	mount := exec.Command(p.server[0], p.server[1:]...)
	check(mount.Start())
	p.mount = mount
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if found, _ := mountinfo.GetMounts(mountinfo.SingleEntryFilter(p.dir)); len(found) > 0 {
			return
		}
	}
	panic(fmt.Errorf("%q did not mount", p.server))
}

// do runs a workload.
func (p *place) do(work workload) (output string, took time.Duration) {
	if work.project == "" {
		return p.run(work.script)
	}
	return p.run(fmt.Sprintf("cd ../%s; %s bash -eo pipefail -c %s 2>/dev/null", work.project, p.eachTime, escape.Shell(work.script)))
}

// run has the shell run a script, and returns its output and the time that it took.
func (p *place) run(script string) (output string, took time.Duration) {
	start := time.Now()
	must(fmt.Fprintf(p.input, "(set -e; %s) </dev/null 2>&1; printf '%%s\\0' $?\n", script))
	answer, err := p.output.ReadString(0)
	took = time.Since(start)
	output, ok := strings.CutSuffix("\n"+answer, "\n0\x00")
	if !ok {
		panic(errors.Join(fmt.Errorf("%s failed on %s: %q", script, p.name, answer), err))
	}
	return output, took
}

func closeAll(places []*place) {
	var err error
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
	check(err)
}
