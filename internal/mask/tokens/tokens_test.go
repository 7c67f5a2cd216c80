package tokens

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/secretname"
)

func leftOut(name, value string) bool {
	return secretname.Variable(name) || secretname.HasPassword(value)
}

// A sample has, for one format, lines that must be shown as they are, and lines in which § stands for a secret.
type sample struct {
	strip         Stripper
	plain, secret []string
}

var samples = map[string]sample{
	"npmrc": {
		Npmrc,
		[]string{"ignore-scripts=true", "@a:registry = https://npm.test:8080/@a/", "//npm.test/:_authToken=${NPM_TOKEN}", "fund", "always-auth=true", `x="a;b"`},
		[]string{
			"//npm.test/:_authToken=§", "_auth = \"§\"", "//npm.test/:_password=§", "//npm.test/:username=§", "; §", "  # §", "§", "§==",
			"registry=https://me:§@npm.test/", "registry=https://§@npm.test/", "proxy=me:§@proxy:80", "a=b ; §", "key=\"§\"",
			"registry=https://me:§#x@npm.test/", "registry=https://me:a/§@npm.test/", "mirror=https://npm.test/?token=§", "[a] §",
			"//me:§@npm.test/:always-auth=true",
		},
	},
	"user npmrc": {
		UserNpmrc,
		[]string{"ignore-scripts=true", "@a:registry=https://npm.test/", "omit[]=dev", "//npm.test:8080/@a/:_authToken=${NPM_TOKEN}"},
		[]string{
			"unheard-of=§", "//npm.test/:_authToken=§", "@a:other=§", "registry=https://me:§@npm.test/", "fund=false #§",
			"//npm.test/:_authToken=${T:-§}", "//npm.test/:_authToken=${T}§", "//npm.test/:_authToken=${T} ; §", "//me:§@npm.test/:_authToken=${T}",
		},
	},
	"pip": {
		Pip,
		[]string{"[global]", "timeout = 7", "trusted-host: a\n    b"},
		[]string{"index-url = https://me:§@pypi.test/", "extra-index-url =\n  https://a.test\n  https://§@b.test", "password = §\n  §", "# §", "proxy = me:§@p:1"},
	},
	"go": {
		GoEnv,
		[]string{"GOFLAGS=-mod=mod", "GOPRIVATE=a.test/*", "GONOPROXY="},
		[]string{"GOPROXY=https://a.test,https://me:§@b.test|direct", "GOAUTH=echo §", "# §"},
	},
	"toml": {
		TOML,
		[]string{"jobs = 4", `colour = "#fff"`, `credential-provider = "cargo:token"`},
		[]string{
			`registry.token = "§"`, "# §", `a = 1 # §`, `index = [{url = "sparse+https://me:§@a.test/"}]`, `env.API_KEY = {value = "§"}`,
			"b.password = '''\n§\n'''", `source."https://§@a.test".x = 1`,
		},
	},
	"yaml": {
		YAML,
		[]string{"enableScripts: false", "npmAlwaysAuth: true", "version: 1.10"},
		[]string{
			"npmAuthToken: §", "# §", "a: b # §", "npmScopes:\n  a:\n    npmAuthIdent: \"me:§\"", "npmRegistryServer: https://me:§@a.test",
			"b: {npmAuthToken: '${T:-§}'}", "npmRegistries:\n  'https://me:§@a.test': {}", "password: |\n  §",
		},
	},
	"git": {
		GitConfig,
		[]string{"[core]", "\tbare = false # so", "\turl = ssh://git@a.test/x", "\tsigningKey = ABC", "; a note", "\thelper = !echo password=$T"},
		[]string{
			"\turl = https://me:§@a.test/x", "[url \"https://§@a.test/\"] insteadOf = a:", "\textraHeader = Authorization: §", "# url = http://§@a.test",
			"\turl = \"https://me:\"§\\\n@a.test", "#extraheader = §", "\tproxy = me:§@p:1", "\ttoken = §", "\thelper = \"!f() { echo password=§; }; f\"",
		},
	},
	"shell": {
		Shell(leftOut),
		[]string{"export EDITOR=vi", "export A_TOKEN=$(pass show a)", `B_TOKEN="$A_TOKEN"`, "f() { local key=up; }", `SSH_KEY="$HOME/a"`, "# a note"},
		[]string{
			"export GH_TOKEN=§", "A_KEY='§' B=1 true", "declare -x PASSWORD=\"a\n§\"", "# export OLD_TOKEN=§", "alias a='API_KEY=§ a'", `: "${A_TOKEN:=§}"`,
			`export DB="postgres://me:§@db/$NAME"`, `export "A_SECRET=§"`, "API_KEYS=(§ §)", `A_TOKEN="${B:-§}"`, `env A_TOKEN="§" true`, `A_TOKEN=a\ §`,
			"if true; then export A_TOKEN=$'§'; fi", "for f (a b) echo $f; A_TOKEN=§",
		},
	},
	"fish": {
		Fish(leftOut),
		[]string{"set -gx EDITOR vi", "set -gx A_TOKEN (pass show a)", "set -q A_TOKEN; or true", "set -x B_TOKEN $A_TOKEN"},
		[]string{"set -gx A_TOKEN §", "set --export A_KEY '§\n§' \"§\"; true", "SETUVAR --export A_TOKEN:§", "setenv A_TOKEN §", "export A_TOKEN=§"},
	},
}

func TestAFileWithNothingToTakeOutIsItself(t *testing.T) {
	for name, s := range samples {
		for _, ending := range []string{"\n", "\r\n"} {
			text := strings.Join(s.plain, ending)
			if shown, err := s.strip(text); shown != text || err != nil {
				t.Errorf("%s: %q, %v", name, shown, err)
			}
		}
	}
}

// Two files that differ only in their secrets have one mask, so it tells nothing of their content or length.
func TestNoSecretShows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	newSecret := func() string {
		const letters = "abcXYZ0189_-"
		secret := []byte("Zq7")
		for range 20 + random.IntN(40) {
			secret = append(secret, letters[random.IntN(len(letters))])
		}
		return string(secret)
	}
	for name, s := range samples {
		for range 200 {
			lines := append([]string{}, s.plain...)
			for _, i := range random.Perm(len(s.secret))[:1+random.IntN(3)] {
				lines = append(lines, s.secret[i])
			}
			random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			text := strings.Join(lines, "\n") + "\n"
			one, err := s.strip(strings.ReplaceAll(text, "§", newSecret()))
			other, _ := s.strip(strings.ReplaceAll(text, "§", newSecret()))
			if err != nil || one != other || strings.Contains(one, "Zq7") {
				t.Fatalf("%s: %v:\n%s\nis shown as\n%s", name, err, text, one)
			}
			for _, line := range s.plain {
				if !strings.Contains(one, line) {
					t.Fatalf("%s: %q is missing from\n%s", name, line, one)
				}
			}
		}
	}
}

func TestWhatDoesNotParseIsNotQuoted(t *testing.T) {
	for name, text := range map[string]string{
		"pip": "[a]\nZq7", "toml": "token = Zq7", "yaml": "a: &b Zq7\nnpmAuthToken: *b", "git": "[a\nextraheader = Zq7", "shell": "A_TOKEN='Zq7", "npmrc": "a=b\r_auth=Zq7",
	} {
		if shown, err := samples[name].strip(text); err == nil || shown != "" || strings.Contains(err.Error(), "Zq7") {
			t.Errorf("%s: %q, %v", name, shown, err)
		}
	}
}

func TestDeepTOMLIsRefusedUnread(t *testing.T) {
	for _, text := range []string{"a=" + strings.Repeat("{a=", 300) + "1" + strings.Repeat("}", 300), strings.Repeat("a.", 300) + "a=1"} {
		if _, err := TOML(text); !errors.Is(err, errTooManyTables) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestRestoreGitConfig(t *testing.T) {
	const hosts = "[remote \"a\"]\n\turl = https://me:1@a.test/\n[remote \"b\"]\n\turl = https://me:2@a.test/\n" +
		"[http \"https://a.test/\"]\n\textraheader = 3\n[url \"https://4@a.test/\"]\n\tinsteadOf = a:\n"
	shown, _ := GitConfig(hosts)
	for _, c := range []struct{ from, to, hostsFrom string }{
		{"", "[pull]\n\trebase = true\n", ""},
		{`"a"`, `"renamed"`, `"a"`},
		{"https://a.test/\n", "https://elsewhere.test/\n", "https://me:1@a.test/\n"},
		{"[remote \"a\"]\n\turl = https://a.test/\n", "", "[remote \"a\"]\n\turl = https://me:1@a.test/\n"},
		{"[http \"https://a.test/\"]\n" + maskedSetting, "[http \"https://elsewhere.test/\"]\n" + maskedSetting, "[http \"https://a.test/\"]\n\textraheader = 3\n"},
	} {
		got, err := RestoreGitConfig(hosts, strings.Replace(shown, c.from, c.to, 1))
		if want := strings.Replace(hosts, c.hostsFrom, c.to, 1); got != want || err != nil {
			t.Errorf("%q: %v:\n%s", c.to, err, got)
		}
	}
}

// FuzzStrip checks that no text makes a stripper panic, that a mask can be read again, and that saving git's unchanged loses no setting.
func FuzzStrip(f *testing.F) {
	for _, s := range samples {
		f.Add(strings.Join(append(s.plain, s.secret...), "\n"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, s := range samples {
			shown, err := s.strip(text)
			if err != nil {
				continue
			}
			if _, err := s.strip(shown); err != nil {
				t.Errorf("%s: its own mask %q: %v", name, shown, err)
			}
			if name != "git" || shown == text {
				continue
			}
			restored, err := RestoreGitConfig(text, shown)
			want, _ := gitfiles.ParseConfig([]byte(text))
			if got, _ := gitfiles.ParseConfig([]byte(restored)); err != nil || len(got) != len(want) {
				t.Errorf("restored as %q: %v", restored, err)
			}
		}
	})
}
