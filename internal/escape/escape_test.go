package escape_test

import (
	"encoding/json"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/denyfs/denyfs/internal/escape"
)

var names = []struct{ name, text, shell string }{
	{"src/main.go", "src/main.go", "src/main.go"},
	{"", "", "''"},
	{"日本語 é.txt", "日本語 é.txt", "'日本語 é.txt'"},
	{`Read(a\b)`, `Read(a\b)`, `'Read(a\b)'`},
	{"it's $HOME", "it's $HOME", `'it'\''s $HOME'`},
	{"~", "~", "'~'"},
	{"a\n\x1b[2J", `a\n\x1b[2J`, `$'a\012\033[2J'`},
	{"\xff1'\\", `\xff1'\`, `$'\3771\047\\'`},
	{"\u202egpj\u009b", `\u202egpj\u009b`, `$'\342\200\256gpj\302\233'`},
	{"\U000e0041", `\U000e0041`, `$'\363\240\201\201'`},
}

func TestTextAndShell(t *testing.T) {
	for _, n := range names {
		if got := escape.Text(n.name); got != n.text {
			t.Errorf("Text(%q) = %s, want %s", n.name, got, n.text)
		}
		if got := escape.Shell(n.name); got != n.shell {
			t.Errorf("Shell(%q) = %s, want %s", n.name, got, n.shell)
		}
	}
}

func TestBashReadsBackEachWord(t *testing.T) {
	for _, n := range names {
		got, err := exec.Command("bash", "-c", "printf '[%s]' "+escape.Shell(n.name)).Output()
		if err != nil || string(got) != "["+n.name+"]" {
			t.Errorf("%q came back as %q (%v)", n.name, got, err)
		}
	}
}

func FuzzOutputIsOnlyText(f *testing.F) {
	for _, n := range names {
		f.Add(n.name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		line, err := escape.JSON(name)
		var back string
		if err != nil || json.Unmarshal(line, &back) != nil || back != string([]rune(name)) {
			t.Errorf("JSON(%q) = %s (%v)", name, line, err)
		}
		for _, out := range []string{escape.Text(name), escape.Shell(name), strings.TrimSuffix(string(line), "\n")} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return !strconv.IsGraphic(r) }) {
				t.Errorf("%q became %q", name, out)
			}
		}
	})
}
