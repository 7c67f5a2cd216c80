package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
)

// The repository has 4,096 files, three folders deep, and one secret that is changed now and then.
const (
	files       = 4096
	secretEvery = 500
)

func fileName(n int) string { return fmt.Sprintf("part%d/package%d/file%d.go", n/256, n/16%16, n%16) }

// makeRepository leaves one that is already there as it is.
func makeRepository(folder string, commits int) error {
	if _, err := os.Stat(folder + "/.git/index"); err == nil {
		return nil
	}
	cmd := exec.Command("nice", "sh", "-ec", `git init -q -b main "$0"; cd "$0"; git fast-import --quiet; git reset -q --hard
		git config user.name bench; git config user.email bench@example.com; git commit-graph write --reachable; sleep 1; git status --short`, folder)
	stream, writer := io.Pipe()
	cmd.Stdin, cmd.Stderr = stream, os.Stderr
	go func() {
		buffered := bufio.NewWriter(writer)
		writeHistory(buffered, commits)
		writer.CloseWithError(buffered.Flush())
	}()
	return cmd.Run()
}

func writeHistory(w io.Writer, commits int) {
	random := rand.New(rand.NewPCG(1, 1))
	put := func(name string, version int) {
		text := fmt.Sprintf("// %s has some lines that stay,\n// and one that does not.\nconst version = %d\n", name, version)
		fmt.Fprintf(w, "M 644 inline %s\ndata %d\n%s", name, len(text), text)
	}
	for n := range commits {
		message := fmt.Sprintf("Make change %d\n\nA few more words say why.\n", n)
		fmt.Fprintf(w, "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata %d\n%s", 1_500_000_000+60*n, len(message), message)
		for file := 0; n == 0 && file < files; file++ {
			put(fileName(file), 0)
		}
		// Most commits change one file, and some its neighbour too.
		first := random.IntN(files - 1)
		for file := range 1 + random.IntN(2) {
			put(fileName(first+file), n)
		}
		if n%secretEvery == 0 {
			put("secrets/db", n)
		}
	}
}
