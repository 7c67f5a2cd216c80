package audit

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func open(t *testing.T, path string, rotateAt int64) *File {
	t.Helper()
	file, err := OpenFile(path, rotateAt)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWritersShareOneRotation(t *testing.T) {
	const writers, lines, line = 4, 100, "0123456789\n"
	const rotateAt = writers * lines * len(line) * 3 / 4
	path := t.TempDir() + "/audit.jsonl"
	var writing sync.WaitGroup
	for range writers {
		file := open(t, path, int64(rotateAt))
		writing.Go(func() {
			for range lines {
				if _, err := fmt.Fprint(file, line); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writing.Wait()
	for name, want := range map[string]int{path + ".1": 300, path: 100} {
		text, err := os.ReadFile(name)
		if err != nil || string(text) != strings.Repeat(line, want) {
			t.Fatalf("%s has %d bytes (%v), want %d lines", name, len(text), err, want)
		}
		if info, _ := os.Stat(name); info.Mode() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestRemovedFileIsMadeAgain(t *testing.T) {
	path := t.TempDir() + "/audit.jsonl"
	file := open(t, path, 0)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	_, err := fmt.Fprintln(file, "after")
	if text, _ := os.ReadFile(path); string(text) != "after\n" {
		t.Errorf("got %q (%v)", text, err)
	}
}

func TestDiscardRemovesOnlyWhatOpenMade(t *testing.T) {
	path := t.TempDir() + "/audit.jsonl"
	first, second := open(t, path, 0), open(t, path, 0)
	second.Discard()
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
	first.Discard()
	if _, err := os.Stat(path); err == nil {
		t.Error("the new file is still there")
	}
}

func TestPipeWithNoReaderIsAnError(t *testing.T) {
	path := t.TempDir() + "/pipe"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenFile(path, 0); err == nil {
		t.Error("opened")
	}
}
