package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// The repository has 4,096 files, three folders deep, and one secret that is changed now and then.
const (
	files       = 4096
	secretEvery = 500
)

func fileName(n int) string { return fmt.Sprintf("part%d/package%d/file%d.go", n/256, n/16%16, n%16) }

// A storage says how many of the last commits are loose, and what is run after the import.
type storage struct {
	loose int
	then  string
}

// git fast-import stores each blob as a delta on the one before, so thousands are built on a secret.
var layouts = map[string]storage{"imported": {}, "repacked": {then: "git repack -adfq"}, "loose": {loose: 1000}}

// makeRepository leaves one that is already there as it is.
func makeRepository(folder string, commits int, how storage) error {
	if _, err := os.Stat(folder + "/.git/index"); err == nil {
		return nil
	}
	cmd := exec.Command("nice", "sh", "-ec", `git init -q -b main "$0"; cd "$0"; git -c fastimport.unpackLimit=10000 fast-import --quiet
		$1; git reset -q --hard
		git config gc.auto 0; git config user.name bench; git config user.email bench@example.com; git commit-graph write --reachable; sleep 1; git status --short`, folder, how.then)
	stream, writer := io.Pipe()
	cmd.Stdin, cmd.Stderr = stream, os.Stderr
	go func() {
		buffered := bufio.NewWriter(writer)
		writeHistory(buffered, commits, how.loose)
		writer.CloseWithError(buffered.Flush())
	}()
	return cmd.Run()
}

// undoingCommits leaves a repository as work found it. Each loose commit would make the next measurement another.
func undoingCommits(folder string, work func() error) error {
	loose := func() []string {
		files, _ := filepath.Glob(folder + "/.git/objects/??/*") // It fails only for a bad pattern.
		return files
	}
	before := loose()
	head, err := exec.Command("git", "-C", folder, "rev-parse", "HEAD").Output()
	if err != nil {
		return err
	}
	err = errors.Join(work(), exec.Command("sh", "-ec", `cd "$0"; git reset -q --hard $1; rm -rf .git/logs .git/ORIG_HEAD; sleep 1; git status`, folder, string(head)).Run())
	for _, file := range loose() {
		if _, found := slices.BinarySearch(before, file); !found && err == nil {
			err = os.Remove(file)
			_ = os.Remove(filepath.Dir(file)) // If it is empty.
		}
	}
	return err
}

func writeHistory(w io.Writer, commits, loose int) {
	random := rand.New(rand.NewPCG(1, 1))
	put := func(name string, version int) {
		text := fmt.Sprintf("// %s has some lines that stay,\n// and one that does not.\nconst version = %d\n", name, version)
		fmt.Fprintf(w, "M 644 inline %s\ndata %d\n%s", name, len(text), text)
	}
	for n := range commits {
		if n == commits-loose {
			fmt.Fprintln(w, "checkpoint")
		}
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
