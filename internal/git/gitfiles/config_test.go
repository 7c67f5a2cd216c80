package gitfiles

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var configSamples = []string{
	"", "\ufeff[core]\r\n\tpager = less\r\n", "\xef\xbb[core]\n", "\n\ufeff[core]\n",
	"[Core]PaGer=x", "[a][b] c [d] e", "[a] b\n[c]d=1[e]f=2", "key = before any section",
	"[A.Sub.X]\nk=v", `[a.B "C.d"]k=v`, `[a "x\"y\\z\q"]k`, `[ "s"]k`, `[a ""]k`, "[]k", "[a ]", `[a "b" ]`, "[a\n\"b\"]", `[a "b`,
	"[a]k = one \\\n  two\\\r\nthree\\", "[a]k = x # c \\\nj = y", "# c \\\n[a]k", "[a]k # c", "[a]k\r=v", "[a]\rk=v\rj=w",
	`[a]k = " x;y#z " w "" `, `[a]k = "" x`, `[a]k = "open`, `[a]k = \n\t\b\\\"`, `[a]k = \x`, "[a]k = x \\\n",
	"[a]k=1\nk=2\n[b]k\n[a]k=", "[a]k=\vx\f", "[a]\vk", "[a]1k=v", "[a]k_=v", "[a]k-1\t=\tcaf\xe9", "[a]k=v\r\r\n",
}

// Gits differ in whether an unquoted blank inside a value becomes a space.
var sameBlanks = strings.NewReplacer("\t", " ", "\r", " ")

// agreeWithGit compares with git config --list, and reports whether the config is valid.
func agreeWithGit(t *testing.T, dir, config string) bool {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	want, gitErr := command(dir, "git", "config", "--list", "-z", "--file", "config").Output()
	settings, err := ParseConfig([]byte(config))
	if (err == nil) != (gitErr == nil) {
		t.Fatalf("%q: we say %v, git says %v", config, err, gitErr)
	}
	var got strings.Builder
	for _, s := range settings {
		got.WriteString(s.Key)
		if !s.Bare {
			got.WriteString("\n" + s.Value)
		}
		got.WriteByte(0)
	}
	if err == nil && sameBlanks.Replace(got.String()) != sameBlanks.Replace(string(want)) {
		t.Fatalf("%q: we read %q, git reads %q", config, got.String(), want)
	}
	return err == nil
}

func TestRandomConfigsAgreeWithGit(t *testing.T) {
	pieces := []string{
		"[core]", "[A.b]", `[a "B\"c"]`, "Key", "k=", "\nk = ", "\nj=", "=", "v", " ", "\t", "\r", "\n", "\r\n",
		"\\\n", "\\\r\n", `\n`, `\\`, `\"`, `"`, `" "`, `";"`, "#", ";", "[", "]", `\`, "\xff",
	}
	random, dir, valid := rand.New(rand.NewPCG(1, 2)), t.TempDir(), 0
	const rounds = 600
	for range rounds {
		config := "[s]" + []string{"", "k="}[random.IntN(2)]
		for range random.IntN(12) {
			config += pieces[random.IntN(len(pieces))]
		}
		if agreeWithGit(t, dir, config) {
			valid++
		}
	}
	if valid < rounds/4 {
		t.Errorf("only %d of %d configs were valid, which proves little", valid, rounds)
	}
}

func TestConfigsThatAreRefused(t *testing.T) {
	for config, want := range map[string]string{
		"[a]\nk = v\n[b\n":                                                    "line 3",
		"[core \"pager\x00\"]\nharmless = x":                                  "NUL",
		strings.Repeat("\n", MaxConfigSize+1):                                 "limit of 4 MiB",
		"[" + strings.Repeat("a", 1<<20) + "]" + strings.Repeat("k\n", 1<<20): "limit of 16 MiB",
	} {
		if _, err := ParseConfig([]byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", config, err, want)
		}
	}
}

func FuzzConfigAgreesWithGit(f *testing.F) {
	for _, config := range configSamples {
		f.Add(config)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, config string) {
		agreeWithGit(t, dir, strings.ReplaceAll(config, "\x00", ""))
	})
}
