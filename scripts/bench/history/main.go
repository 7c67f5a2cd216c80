// Command history measures what the history group costs in a large repository, which it makes in FOLDER and keeps.
//
//	go run ./scripts/bench/history [-commits 200000] [-layout repacked] [-against OTHER-DENYFS] DENYFS FOLDER
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

var (
	commits = flag.Int("commits", 200_000, "the size of the repository")
	layout  = flag.String("layout", "imported", "how it is stored: imported, repacked, or loose in its last 1,000 commits")
	only    = flag.String("only", "", "measure only the `part` starts or warm")
	rounds  = flag.Int("rounds", 21, "how often each command is timed")
	against = flag.String("against", "", "the `binary` to compare with, in place of --no-builtin history")
)

var rules = []struct{ name, deny string }{{"withheld", "secrets/**"}, {"nothing withheld", "*.pem"}}

var commands = []struct{ name, script string }{
	{"status", "git status"},
	{"log -p", "git log -p -1000"},
	{"blame", "git blame HEAD~20000.. -- " + fileName(0)},
	{"commit", "echo $RANDOM$RANDOM >> " + fileName(1) + "; git commit -qam more"},
}

func main() {
	flag.Parse()
	if _, known := layouts[*layout]; flag.NArg() != 2 || !known {
		log.Fatal("usage: go run ./scripts/bench/history [flags] DENYFS FOLDER")
	}
	folder, err := filepath.Abs(flag.Arg(1))
	if err == nil {
		b := bench{repository: filepath.Join(folder, fmt.Sprint(*commits, "-", *layout)), state: filepath.Join(folder, "state"), binary: flag.Arg(0)}
		err = b.run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct{ repository, state, binary string }

func (b *bench) run() error {
	err := makeRepository(b.repository, *commits, layouts[*layout])
	for _, r := range rules {
		fmt.Printf("%d commits, %s, %s\n", *commits, *layout, r.name)
		if err == nil && *only != "warm" {
			err = errors.Join(os.RemoveAll(b.state), b.starts(r.deny))
		}
		if err == nil && *only != "starts" {
			err = undoingCommits(b.repository, func() error { return b.warm(r.deny) })
		}
	}
	return err
}

// confined returns a command under the history group, or under what that is compared with.
func (b *bench) confined(withHistory bool, deny string, argv ...string) *exec.Cmd {
	binary, flags := b.binary, []string{"run", "--deny", deny}
	switch {
	case withHistory:
	case *against != "":
		binary = *against
	default:
		flags = append(flags, "--no-builtin", "history")
	}
	cmd := exec.Command(binary, slices.Concat(flags, []string{"--"}, argv)...)
	cmd.Dir, cmd.Env = b.repository, append(os.Environ(), "XDG_STATE_HOME="+b.state)
	return cmd
}

// starts times a run whose git needs an object, and so waits for the scan.
func (b *bench) starts(deny string) error {
	start := func(withHistory bool) (*os.ProcessState, time.Duration, error) {
		cmd, began := b.confined(withHistory, deny, "git", "log", "-1"), time.Now()
		err := cmd.Run()
		return cmd.ProcessState, time.Since(began), err
	}
	cpu := func(ended *os.ProcessState) time.Duration { return ended.UserTime() + ended.SystemTime() }
	first, took, err := start(true)
	if err != nil {
		return err
	}
	usage, _ := first.SysUsage().(*syscall.Rusage)
	fmt.Printf("  first start      %.1f s, %.1f s of processor time, %d MiB\n", took.Seconds(), cpu(first).Seconds(), usage.Maxrss>>10)
	var walls, cpus comparison
	for range *rounds {
		for side, withHistory := range []bool{true, false} {
			ended, wall, err := start(withHistory)
			if err != nil {
				return err
			}
			walls[side], cpus[side] = append(walls[side], wall), append(cpus[side], cpu(ended))
		}
	}
	walls.print("later start")
	cpus.print("  its processor")
	return nil
}

// warm has two sandboxes take turns, so that a change in the machine's load falls on both.
func (b *bench) warm(deny string) error {
	var shells [2]*shell
	for side, withHistory := range []bool{true, false} {
		s, err := startShell(b.confined(withHistory, deny, "bash"))
		if err != nil {
			return err
		}
		defer s.end()
		shells[side] = s
	}
	for _, c := range commands {
		var times comparison
		for range *rounds {
			for side, s := range shells {
				// The first finds what the other side has done.
				_, warmErr := s.time(c.script)
				took, err := s.time(c.script)
				if err := errors.Join(warmErr, err); err != nil {
					return err
				}
				times[side] = append(times[side], took)
			}
		}
		times.print(c.name)
	}
	return nil
}

// A comparison has the times with the history group, and those without.
type comparison [2][]time.Duration

func (c comparison) print(name string) {
	fmt.Printf("  %-16s", name)
	for _, at := range []struct {
		name string
		rank int
	}{{"median", len(c[0]) / 2}, {"best", 0}} {
		with, without := slices.Sorted(slices.Values(c[0]))[at.rank].Seconds(), slices.Sorted(slices.Values(c[1]))[at.rank].Seconds()
		fmt.Printf(" %s %6.1f ms against %6.1f (%+3.0f%%) ", at.name, 1000*with, 1000*without, 100*(with/without-1))
	}
	fmt.Println()
}

type shell struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func startShell(cmd *exec.Cmd) (*shell, error) {
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	return &shell{cmd, input, bufio.NewReader(output)}, cmd.Start()
}

func (s *shell) time(script string) (time.Duration, error) {
	began := time.Now()
	fmt.Fprintf(s.input, "{ %s; } > /dev/null; echo $?\n", script)
	if status, _ := s.output.ReadString('\n'); status != "0\n" {
		return 0, fmt.Errorf("status %q from %s", status, script)
	}
	return time.Since(began), nil
}

func (s *shell) end() {
	if err := errors.Join(s.input.Close(), s.cmd.Wait()); err != nil {
		log.Print(err)
	}
}
