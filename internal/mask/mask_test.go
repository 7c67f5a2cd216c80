package mask

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func body(t testing.TB, text string, templates ...[]byte) string {
	t.Helper()
	masked, err := Dotenv([]byte(text), templates)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	rest, found := strings.CutPrefix(string(masked), heading)
	if !found {
		t.Fatalf("%q has no heading", masked)
	}
	return strings.ReplaceAll(rest, Text, "?")
}

func TestDotenvAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "",
		"\ufeffA=x\r\nPORT=80\r\n":               "A=?\nPORT=80\n",
		"A=x\rPORT=80":                           "A=?\nPORT=80\n",
		"  export A = x # old: y\n#B=z\n\n":      "export A=?\n",
		"A=x\nexport A\n":                        "A=?\n",
		"A= # none\nB=#x\nC=''\n":                "A=\nB=?\nC=''\n",
		"MODE=\"test\" # was x\nDEBUG='true'#x":  "MODE=\"test\"\nDEBUG='true'\n",
		"A=\"x\nB=y\n\"\nC='x\nD=\n'\nE=`x\nF=`": "A=?\nC=?\nE=?\n",
		`A="x\"` + "\n" + `B=y"` + "\nC=":        "A=?\nC=\n",
		`A='C:\dir\'` + "\nB='it'\\''s'\nC=":     "A=?\nB=?\nC=\n",
		`A="{"a":"b"}"` + "\nB=\"x\" y\nC=":      "A=?\nB=?\nC=\n",
		"A=x\\\nB=y\nC=":                         "A=?\nC=\n",
		"app.log-level: debug\nA=x\nA=y":         "app.log-level=debug\nA=?\nA=?\n",
		"A=https://me:x@example.com/a?b\n":       "A=https://?\n",
		"PORT=80\nA=http://localhost:${PORT}/v1": "PORT=80\nA=http://localhost:${PORT}/v1\n",
		"A=x\nVITE_A=$A\nVITE_B=${C:-x}":         "A=?\nVITE_A=?\nVITE_B=?\n",
		"A=on\nA=x\nVITE_A=${A}\nVITE_B=$(x)":    "A=on\nA=?\nVITE_A=?\nVITE_B=?\n",
	} {
		if got := body(t, text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestWhatDoesNotParseIsNotQuoted(t *testing.T) {
	wrapped := "A=" + strings.Repeat("canary", 10) + "\n"
	for _, file := range [][2]string{
		{".env", "canary"}, {".env", "A=\"canary\nB=1"}, {".env", "A\x00=\x00canary"}, {".env", "[canary]\nA=1"},
		{".env", wrapped + "canaryQ3=\n"}, {".env", wrapped + "canary==\n"}, {".env", "A=-----BEGIN KEY-----\ncanaryQ3=\n"},
		{"a.json", `{"a": canary}`}, {"a.json", strings.Repeat("[", 1000) + strings.Repeat("]", 1000)}, {"a.json", ""},
		{"a.txt", "canary=1"},
	} {
		masked, err := Of(file[0], []byte(file[1]), func(string) []byte { return nil })
		if err == nil || masked != nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q gives %q, %v", file, masked, err)
		}
	}
}

func TestAPublicValueTakesNoNeighbourAlong(t *testing.T) {
	for _, text := range []string{
		"PUBLIC_DIR=C:\\www\\\nA_KEY=hunter2", "PUBLIC_DIR=C:\\www\\\n#hunter2", "export VITE_A=1 B_KEY=hunter2",
		`VITE_A="x"; export B="hunter2"`, "VITE_TITLE=ShopA_KEY=hunter2",
	} {
		if shown, err := Dotenv([]byte(text), nil); err != nil || strings.Contains(string(shown), "hunter2") {
			t.Errorf("%q is shown as %q, %v", text, shown, err)
		}
	}
}

func TestHarmless(t *testing.T) {
	kept := `A= USE_TOKEN=False NODE_ENV=production PORT=3000 POOL_SIZE=5 TOKEN_TTL=15m HOST=0.0.0.0 A=[::1]:80 A=localhost
		TOKEN_URL=http://localhost:80 A=http://localhost:80,http://127.0.0.1 A=jdbc:mysql://localhost/shop
		A=redis://127.0.0.1:6379/0 A=postgres://localhost/shop_development VITE_TITLE=Shop NEXT_PUBLIC_API=https://example.com/v1`
	gone := `A=x DB_PASSWORD=test PIN=1234 ACCOUNT=123456 MAX_KEY=1234 PORT=12345678901234 A=10.0.0.1 A=http://localhost.example.com
		A=http://me@localhost A=http://localhost?k=v A=http://localhost#k A=http://localhost/hook/Zx81kQ A=http://localhost:x@example.com
		VITE_API_KEY=x VITE_DB=pg://me:x@example.com VITE_URL=https://example.com/?key=x INVITE_CODE=x
		WEBHOOK_URL=http://localhost/abc A=localhost,x`
	for want, pairs := range map[bool]string{true: kept, false: gone} {
		for pair := range strings.FieldsSeq(pairs) {
			if name, value, _ := strings.Cut(pair, "="); Harmless(name, value) != want {
				t.Errorf("%s is harmless: %v", pair, !want)
			}
		}
	}
}

func TestATemplateGivesValuesAndTestsNoGuess(t *testing.T) {
	near, far := []byte("some prose\nA='guess' # note\nB=\nPORT=1"), []byte("A=far\nC=far\nD=far")
	for _, value := range []string{"guess", `"guess"`, "other"} {
		if got, want := body(t, "A="+value+"\nB=x\nC=x\nPORT=80", near, far), "A='guess'\nB=?\nC=far\nPORT=80\n"; got != want {
			t.Errorf("with A=%s: got %q, want %q", value, got, want)
		}
	}
	all, _ := ParseDotenv([]byte("A=guess\nC=x\nPORT=80"))
	if withheld := Withheld(all, [][]byte{near, far}); len(withheld) != 1 || withheld[0].Name != "C" {
		t.Errorf("withheld: %v", withheld)
	}
}

func TestJSONKeepsOnlyItsShape(t *testing.T) {
	masked, err := JSON([]byte("\ufeff{\"z\": [\"x\", -1.5e3, true, null,], /* \" [ x */ \"a\": {}} // x"))
	want := `{"z":["` + Text + `",0,true,null],"a":{}}`
	if got := strings.Join(strings.Fields(string(masked)), ""); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

// secretText is drawn from what needs no escape in any spelling below. It is too long for a harmless word or number.
var secretText = rapid.StringMatching(`Q[A-Za-z0-9+/=_.:@!%-]{12,90}`)

// Two files that differ only in their secrets have one mask, which so tells nothing of a secret, nor of its length.
func TestNoMaskDependsOnASecret(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	names := []string{"A", "export DB", "API_KEY", "VITE_SECRET", "PORT", "NODE_ENV", "app.url"}
	values := []string{
		"@", " @ # @", `"@"`, "'@' #@", "`@`", "\"@\n@=\n# @\n\"", "'@\r\n\r\n@'", `"@\"@\n"`, `"{"a":"@"}"`, "@\\\n@", "${A:-@}", "${PORT}@",
		"pg://me:@\x01localhost/shop", "http://localhost/?key=@", "http://localhost/@", "https://@.example.com",
		"true # @", "\n# OLD=@",
	}
	members := []string{`"@"`, `["@", 7@]`, `{"k":   "@" /* @ */}`, "\"@\" // @\n", "7@.5"}
	rapid.Check(t, func(t *rapid.T) {
		var dotenv, object string
		for i := range rapid.IntRange(1, 8).Draw(t, "size") {
			dotenv += rapid.SampledFrom(names).Draw(t, "name") + "=" + rapid.SampledFrom(values).Draw(t, "value") + "\n"
			object += fmt.Sprintf(`"k%d": %s,`, i, rapid.SampledFrom(members).Draw(t, "member"))
		}
		for name, shape := range map[string]string{".env": dotenv, "a.json": "{" + object + "}"} {
			var masks [2][]byte
			for i := range masks {
				secret, digits := secretText.Draw(t, "secret"), rapid.StringMatching(`[0-9]{1,30}`).Draw(t, "digits")
				text := strings.NewReplacer("7@", "7"+digits, "@", secret, "\x01", "@").Replace(shape)
				var err error
				if masks[i], err = Of(name, []byte(text), func(string) []byte { return nil }); err != nil || bytes.Contains(masks[i], []byte(secret)) {
					t.Fatalf("%q gives %q, %v", text, masks[i], err)
				}
			}
			if !bytes.Equal(masks[0], masks[1]) {
				t.Fatalf("%q gives both %q and %q", shape, masks[0], masks[1])
			}
		}
	})
}

// A mask has the file's names in order, and no value but a harmless one or the stand-in.
func FuzzDotenv(f *testing.F) {
	for _, seed := range []string{"export A=\"x\ny\" # z\r\nPORT=80", "A='x' y\nVITE_B=${A}\nC=x\\\ny", "A=pg://u:p@h\nB: on"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		masked, err := Dotenv(data, nil)
		if err != nil {
			return
		}
		before, _ := ParseDotenv(data)
		after, err := ParseDotenv(masked)
		if err != nil || !slices.EqualFunc(before, after, func(a, b Assignment) bool { return a.Name == b.Name }) {
			t.Fatalf("%q gives %q, %v", data, masked, err)
		}
		for _, a := range Withheld(after, nil) {
			if a.Value != scheme.FindString(a.Value)+Text {
				t.Fatalf("%q gives %q", data, masked)
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a": [1, "\"[", null], /* " */ "b": {}} // [`))
	f.Fuzz(func(t *testing.T, data []byte) {
		masked, err := JSON(data)
		if err != nil {
			return
		}
		if again, err := JSON(masked); err != nil || !json.Valid(masked) || !bytes.Equal(again, masked) {
			t.Fatalf("%q gives %q, and that %q, %v", data, masked, again, err)
		}
	})
}
