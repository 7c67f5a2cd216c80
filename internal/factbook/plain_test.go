package factbook

import (
	"os"
	"strings"
	"testing"
)

func TestPlainResultIsWholeOrAbsent(t *testing.T) {
	folder := t.TempDir()
	b := Open(folder)
	keep := func(question byte, size int64, answer string) string {
		path := b.KeepPlain("name", Question{question}, size, strings.NewReader(answer))
		if path == "" {
			return ""
		}
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	expect := func(what, got, want string, files int) {
		t.Helper()
		if entries, _ := os.ReadDir(folder); got != want || len(entries) != files {
			t.Errorf("%s: got %q and %d files, want %q and %d", what, got, len(entries), want, files)
		}
	}
	expect("a first answer", keep(1, 3, "one"), "one", 1)
	expect("the same question", keep(1, 3, "new"), "one", 1)
	expect("another question", keep(2, 3, "two"), "two", 1)
	expect("an answer that ends early", keep(3, 5, "cut"), "", 0)
	keep(4, 4, "four")
	b.KeepOnly(func(name string) bool { return name == "name" })
	expect("a wanted result", keep(4, 4, "anew"), "four", 1)
	if err := os.WriteFile(folder+"/."+resultPrefix+"other"+plainMark+"half", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.KeepOnly(func(string) bool { return false })
	expect("an unwanted result", "", "", 0)
}
