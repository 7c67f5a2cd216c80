package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The repository has 4,096 files, three folders deep, and one secret that is changed now and then.
const (
	historyFiles = 4096
	secretEvery  = 500
)

func historyFile(n int) string {
	return fmt.Sprintf("part%d/package%d/file%d.go", n/256, n/16%16, n%16)
}

// importHistory stores each blob as a delta on the one before, as git fast-import does. So thousands are built on a secret.
const importHistory = `git init -q -b main; git fast-import --quiet; git reset -q --hard
git config gc.auto 0; git config user.name bench; git config user.email bench@example.com
git commit-graph write --reachable; sleep 1; git status --short`

var historyWorkloads = []workload{
	{name: "status", script: `git status >/dev/null`, warm: true},
	{name: "log-p", script: `git log -p -1000 >/dev/null`, warm: true},
	{name: "blame", script: `git blame HEAD~20000.. -- ` + historyFile(0) + ` >/dev/null`, warm: true},
	{name: "commit", script: `echo $RANDOM$RANDOM >> ` + historyFile(1) + `; git commit -qam more`, warm: true},
}

// reportHistory compares runs that withhold history with runs that do not, under a rule that the history has and one that it has not.
func reportHistory(folder string) {
	for _, deny := range []string{"secrets/**", "*.pem"} {
		dir := must(os.MkdirTemp(folder+"/home", "history-"))
		makeHistory(dir)
		with, without := []string{"denyfs", "run", "--deny", deny, "--"}, []string{"denyfs", "run", "--no-builtin", "history", "--deny", deny, "--"}
		if *against != "" {
			without = slices.Concat([]string{*against}, with[1:])
		}
		first, began := exec.Command("env", slices.Concat([]string{"-C", dir}, with, []string{"git", "log", "-1"})...), time.Now()
		check(first.Run())
		usage, _ := first.ProcessState.SysUsage().(*syscall.Rusage)
		fmt.Printf("\n%d commits, %s denied. The first scan: %.1f s, %d MiB\n", *commits, deny, time.Since(began).Seconds(), usage.Maxrss>>10)

		disk := &place{name: "disk", dir: dir}
		starting := func(name string, run []string) *place {
			return &place{name: name, dir: dir, eachTime: "set -f; " + strings.Join(run, " ")}
		}
		table([]workload{{name: "later-start", project: filepath.Base(dir), script: `git log -1`}}, disk, starting("without", without), starting("with", with))
		table(historyWorkloads, disk, &place{name: "without", dir: dir, wrapper: without}, &place{name: "with", dir: dir, wrapper: with})
	}
}

func makeHistory(dir string) {
	command := exec.Command("bash", "-ec", importHistory)
	stream, writer := io.Pipe()
	command.Dir, command.Stdin = dir, stream
	go func() {
		buffered := bufio.NewWriter(writer)
		writeHistory(buffered)
		writer.CloseWithError(buffered.Flush())
	}()
	attached(command)
}

func writeHistory(w io.Writer) {
	random := rand.New(rand.NewPCG(1, 1))
	put := func(name string, version int) {
		text := fmt.Sprintf("// %s has some lines that stay,\n// and one that does not.\nconst version = %d\n", name, version)
		fmt.Fprintf(w, "M 644 inline %s\ndata %d\n%s", name, len(text), text)
	}
	for n := range *commits {
		message := fmt.Sprintf("Make change %d\n\nA few more words say why.\n", n)
		fmt.Fprintf(w, "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata %d\n%s", 1_500_000_000+60*n, len(message), message)
		for file := 0; n == 0 && file < historyFiles; file++ {
			put(historyFile(file), 0)
		}
		// Most commits change one file, and some its neighbour too.
		first := random.IntN(historyFiles - 1)
		for file := range 1 + random.IntN(2) {
			put(historyFile(first+file), n)
		}
		if n%secretEvery == 0 {
			put("secrets/db", n)
		}
	}
}
