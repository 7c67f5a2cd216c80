package rulesrc

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/denyfs/denyfs/tables"
)

// longestError keeps a message readable whatever the input. Quoting can make ten bytes of each of 80 characters.
const longestError = 1200

var claudeFile = ruleFile{claude: true, withheld: denyOnly}

func cited(c content) (rows []string) {
	for _, e := range c.entries {
		rows = append(rows, e.row.Source+" "+e.row.Rule)
	}
	return rows
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const plain = "// mine\n{\"permissions\": {\"deny\": [\n\"Read(clé)\", /* too */\n{\"rule\": \"Edit(b)\"},],},} // end"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": plain, "byte-order mark": "\ufeff" + plain,
		"UTF-16 LE": utf16(unicode.LittleEndian), "UTF-16 BE": utf16(unicode.BigEndian),
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"Latin-1 comment": strings.Replace(plain, "mine", "\xe9", 1),
	} {
		c, err := ruleFile{}.parse("f", []byte(text))
		if want := []string{"f:3 Read(clé)", "f:4 Edit(b)"}; !slices.Equal(cited(c), want) {
			t.Errorf("%s: got %q, %v", name, cited(c), err)
		}
	}
}

func TestFilesWithNoRows(t *testing.T) {
	for _, text := range []string{"", " \n", "\ufeff", "// later", "/* { */", "{}", `{"$schema": "x"}`, `{"permissions": {"defaultMode": "plan"}, "model": "m"}`} {
		if c, err := (ruleFile{}).parse("f", []byte(text)); err != nil || c.entries != nil {
			t.Errorf("%q: got %q, %v", text, cited(c), err)
		}
	}
}

// unreadable are files that would guard less than they seem to. Claude Code's own may have those marked.
var unreadable = []struct {
	text, want string
	claudeMay  bool
}{
	{"{\n", "f:1: parsing value: unexpected EOF: close every", false},
	{"/* never closed", "f:1: parsing comment", false},
	{"{\"permissions\": {\"deny\": [\n\"Read(a)\"\n\"Read(b)\"]}}", "f:3: invalid character", false},
	{`{"permissions": {"deny": ["Read(a\d)"]}}`, `write a backslash as \\`, false},
	{"# note\n{}", "start a comment with //", false},
	{"*.pem\n", "--ignore-file", false},
	{`["Read(a)"]`, "one object", false},
	{"{\x00}\x00", "UTF-16 with a byte-order mark", false},
	{"{\"permissions\": {\"deny\": [\"Read(cl\xe9)\"]}}", "save the file as UTF-8", false},
	{"{\"projects\": {\"/cl\xe9\": {}}}", "save the file as UTF-8", false},
	{"{\"permissions\": {\"deny\": [\"Read(a)\"],\n\"d\\u0065ny\": []}}", `f:2: the key "deny" is repeated`, false},
	{`{"permissions": {"deny": "Read(a)"}}`, "not a list", false},
	{`{"permissions": {"deny": null}}`, "not a list", false},
	{`{"permissions": ["Read(a)"]}`, "not an object", false},
	{`{"deny": ["Read(a)"]}`, "top level", false},
	{`{"permissions": {"deny": [".env"]}}`, "names no tool", false},
	{`{"permissions": {"deny": [7]}}`, "a row is", false},
	{`{"permissions": {"deny": [{"rule": "Read(a)", "caseSensitive": "no"}]}}`, `"caseSensitive" is unknown or of the wrong type`, false},
	{`{"projects": {"/elsewhere": {"deny": "Read(a)"}}}`, "not a list", false},
	{`{"permissions": {"ask": ["Read(a"]}}`, `rule "Read(a"`, true},
	{`{"permissions": {}, "ask": ["Read(a)"]}`, "top level", true},
	{`{"permissions": {"deny": ["Raed(a)"]}}`, "unknown tool", true},
	{`{"permissions": {"allow": ["Raed(a)"]}}`, "unknown tool", true},
	{`{"permissions": {"denny": ["Read(a)"]}}`, `unknown key "denny"`, true},
	{`{"model": "m"}`, "guards nothing", true},
	{`{"permissions": {}, "project": {"/a": {"deny": ["Read(a)"]}}}`, `"project" is neither`, true},
}

func TestAFileThatWouldGuardNothingIsUnreadable(t *testing.T) {
	for _, c := range unreadable {
		if _, err := (ruleFile{}).parse("f", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v; want %q", c.text, err, c.want)
		}
		if _, err := claudeFile.parse("f", []byte(c.text)); (err == nil) != c.claudeMay {
			t.Errorf("%q as Claude Code's: got %v", c.text, err)
		}
	}
}

func TestAnAllowRowThatIsNotUnderstoodIsLeftOut(t *testing.T) {
	c, err := ruleFile{}.parse("f", []byte(lists("Read(a)", "allow", "read(.env)")))
	if err != nil || len(c.entries) != 1 || len(c.leftOut) != 1 || !strings.Contains(c.leftOut[0].Reason, "spelled exactly") {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestABackslashThatJSONSwallowedStillGuards(t *testing.T) {
	withRig(t, func(r *rig) {
		must(r, r.open(Config{Stores: []Store{newStore("s", `{"permissions": {"deny": ["Read(keys\token.txt)"]}}`)}}))
		r.reads("deny", "keys/token.txt", "keys\token.txt")
	})
}

func TestLimitsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(" ", MaxFileBytes) + "{}", "4 MiB"},
		{strings.Repeat("[", 3<<20), "100 levels"},
		{`{"permissions": {}, "a": ` + strings.Repeat("[", maxNesting) + strings.Repeat("]", maxNesting) + "}", "100 levels"},
		{"[" + strings.Repeat("0,", 1<<20) + "]", "200,000 values"},
		{lists(manyRules(tables.MaxRows + 1)...), "20,000 rows"},
		{lists("Read(" + strings.Repeat("a", 1<<20) + ")"), "4,096 bytes"},
		{lists("allow", "Read("+strings.Repeat("{a,b}", 40)+")"), "1,024 brace"},
	} {
		_, err := ruleFile{}.parse("f", []byte(c.text))
		if !errors.Is(err, tables.ErrLimit) || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 300 {
			t.Errorf("%s: got %.400v", c.want, err)
		}
	}
	brackets := strings.Repeat("[", 2*maxNesting)
	atTheLimit := `{"permissions": {}, "s": "\"` + brackets + `", /*` + brackets + `*/ "a": ` +
		strings.Repeat("[", maxNesting-1) + strings.Repeat("]", maxNesting-1) + "} //" + brackets
	if _, err := (ruleFile{}).parse("f", []byte(atTheLimit)); err != nil {
		t.Error(err)
	}
}

func TestUnreadableIgnoreFiles(t *testing.T) {
	for text, want := range map[string]string{
		"a\ncl\xe9\n":                           "f:2: line",
		"a\x00\n\x00":                           "f:1: it holds a NUL",
		"Read(.env)\n":                          "--rules",
		lists("Read(a)"):                        "--rules",
		strings.Repeat("a", 5000):               "4,096 bytes",
		strings.Repeat("a\n", tables.MaxRows+1): "f:20001: over the limit of 20,000 rows",
	} {
		if _, err := (ignoreFile{}).parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v; want %q", text, err, want)
		}
	}
}

func checkParsed(t *testing.T, c content, err error) {
	t.Helper()
	if err != nil && (!strings.HasPrefix(err.Error(), "f:") || len(err.Error()) > longestError || c.entries != nil) {
		t.Fatalf("got %d rows and the error %q", len(c.entries), err)
	}
	if same := narrowest(c.entries, c.entries); !slices.Equal(same, c.entries) {
		t.Fatalf("a text would wait to replace itself: %v", same)
	}
}

func FuzzRuleFile(f *testing.F) {
	f.Add([]byte(lists("Read(*.pem)", "Read(!ca.pem)", "ask", "Edit(go.mod)", "allow", "Read(.env)")))
	for _, c := range unreadable {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := ruleFile{withheld: narrowOnly}.parse("f", data)
		checkParsed(t, c, err)
		if len(withoutAllows(c.entries)) != len(c.entries) {
			t.Fatal("a project file gave an allow row")
		}
	})
}

func FuzzIgnoreFile(f *testing.F) {
	f.Add([]byte("# note\r\n/notes/\n*.key\n!pub.key\n  a/b # c\n\\#x\\ \n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := ignoreFile{folder: "/a"}.parse("f", data)
		checkParsed(t, c, err)
	})
}
