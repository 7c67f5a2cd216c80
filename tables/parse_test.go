package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatAPatternCovers(t *testing.T) {
	type paths = []string
	for _, c := range []struct {
		rule            string
		denied, allowed paths
	}{
		{"Read(//etc/app)", paths{"/etc/app", "/etc/app/x"}, paths{"etc/app", "/etc"}},
		{"Read(~/vault)", paths{"~/vault/k"}, paths{"vault"}},
		{"Read(/gen)", paths{"gen/a"}, paths{"x/gen", "/gen"}},
		{"Read(./conf/prod)", paths{"conf/prod"}, paths{"x/conf/prod"}},
		{"Read(../next/key)", paths{"~/next/key"}, paths{"next/key"}},
		{"Read(./token)", paths{"token", "x/token", "/opt/token"}, paths{"tokens"}},
		{"Read(keys/)", paths{"x/keys/", "x/keys/k"}, paths{"x"}},
		{"Read(keys/**)", paths{"keys/", "x/keys/a/b"}, paths{"keysmith"}},
		{"Read(**/a/b)", paths{"a/b", "x/a/a/b/c"}, paths{"a/x/b"}},
		{"Read(/a/*/c)", paths{"a/b/c"}, paths{"a/c", "a/b/b/c"}},
		{"Read(/a[!x]b)", paths{"a-b"}, paths{"a/b"}},
		{"Read([^/]*.key)", paths{"x/a.key"}, paths{"a.keys"}},
		{"Read(me)", paths{"~/other", "me"}, paths{"main.go", "./"}},
		{"Read(**/shop/x)", paths{"shop/x"}, paths{"x"}},
		{"Read", paths{"./", "a", "/etc/a"}, nil},
		{"Read({~/a,/b/c,d})", paths{"~/a", "b/c", "x/d"}, paths{"x/b/c"}},
		{"Read(a{,.{x,y}})", paths{"a", "a.y"}, paths{"a.z"}},
		{"Read(" + strings.Repeat("{a,b}", 10) + ")", paths{"abababbbaa"}, paths{"abababbba"}},

		{"Read(Stra\u00dfe)", paths{"STRASSE"}, paths{"strase"}},
		{"Read(caf\u00e9*)", paths{"CAFE\u0301.txt"}, paths{"cafe.txt"}},
		{"Read(caf?)", paths{"cafe\u0301"}, paths{"cafes!"}},
		{"Read([!a-z]x)", paths{"Ax", "1x"}, paths{"ax"}},
		{"Read(bad\xff*)", paths{"BAD\xff1"}, paths{"bad\xfe1", "bad\ufffd1"}},
		{"Read(?.pem)", paths{"\xff.pem"}, paths{"\xff\xff.pem"}},

		{"Read(app/[id]/*.ts)", paths{"app/[id]/a.ts", "app/i/a.ts"}, paths{"app/id/a.ts"}},
		{"Read({{name}}/key)", paths{"{{name}}/key", "name/key"}, nil},
		{"Read({a/b,c})", paths{"{a/b,c}"}, nil},
		{"Read(odd[/*.txt)", paths{"odd[/a.txt"}, paths{"odd/a.txt"}},
		{`Read(\[x\])`, paths{"[x]", `\[x\]`}, paths{"x"}},
		{`Read(\*.txt)`, paths{"*.txt"}, paths{"a.txt"}},

		{" read ( a ) ", paths{"a"}, nil},
		{`Read(file_path: "a")`, paths{"a"}, nil},
		{"Read(a:*)", paths{"a"}, paths{"ab"}},
		{`Read(.\keys\*.txt)`, paths{"keys/db.txt"}, paths{"db.txt"}},
		{`Read(%USERPROFILE%\vault)`, paths{"~/vault"}, nil},
		{"Read(${HOME}/vault)", paths{"~/vault"}, nil},
		{`Read(a.key, "b.key", *.{pem, p12 })`, paths{"a.key", "b.key", "x.pem", "x.p12"}, paths{"c.key"}},
		{"Read(/a, ~/b)", paths{"a", "~/b"}, nil},
		{"Read(Doe, *)", paths{"Doe, Jo"}, paths{"Doe", "a"}},
		{"Read(/data/*, final)", paths{"data/a, final"}, paths{"data/a", "final"}},
		{"Read(/~old/a)", paths{"~old/a"}, paths{"~/a"}},
		{"Read(~old/**)", paths{"~old/a"}, paths{"a"}},
		{"Read(a,b)", paths{"a,b"}, paths{"a", "b"}},
		{"Read(a))", paths{"a", "a)"}, nil},
		{`Read("a" :*)`, paths{"a"}, nil},
		{"Read(filePath: \u201ca\u201d)", paths{"a"}, nil},
		{`Read(app\[id]\key.ts)`, paths{"app/[id]/key.ts"}, nil},
		{`Read("$HOME"/vault)`, paths{"~/vault"}, nil},
		{"Read(//$HOME/vault)", paths{"~/vault"}, nil},
		{"Read(~me/vault)", paths{"~/vault", "~me/vault"}, nil},
		{"Read(/" + QuoteGlob("a), Read(b") + ")", paths{"a), Read(b"}, nil},
		{"Read(Old (2019)/**)", paths{"Old (2019)/a"}, nil},
	} {
		t.Run(c.rule, func(t *testing.T) {
			compiled := mustCompile(t, parseAll(t, c.rule))
			expect(t, compiled, Read, Deny, c.denied...)
			expect(t, compiled, Write, Deny, c.denied...)
			expect(t, compiled, Write, Allow, c.allowed...)
		})
	}
}

func TestFaces(t *testing.T) {
	compiled := mustCompile(t, parseAll(t, "Edit(a)", "Write(b)", "MultiEdit(c)", "ask Read(d)", "ask Edit(a)"))
	expect(t, compiled, Read, Allow, "a", "b", "c")
	expect(t, compiled, Write, Deny, "a", "b", "c")
	expect(t, compiled, Read, Ask, "d")
	expect(t, compiled, Write, Allow, "d")
}

func TestOriginSetsAnchorsAndCase(t *testing.T) {
	var rows []Row
	for _, rule := range []string{"Read(/a)", "Read(b/c)", "Read(Key*)"} {
		row, err := Parse(Deny, rule, Origin{Slash: "/s[1]", Relative: "/r*", CaseSensitive: true})
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	compiled := mustCompile(t, rows)
	expect(t, compiled, Read, Deny, "/s[1]/a", "/r*/b/c", "Keys")
	expect(t, compiled, Read, Allow, "/s1/a", "/rr/b/c", "a", "keys")
}

func TestBarePatternInAFlag(t *testing.T) {
	for _, name := range []string{"a.pem", "edit", "Bash", "a(1).txt", "my files (old)"} {
		row, err := Parse(Deny, name, Origin{Flag: true})
		if err != nil {
			t.Fatal(err)
		}
		compiled := mustCompile(t, []Row{row})
		expect(t, compiled, Read, Deny, name)
		expect(t, compiled, Write, Allow, "other")
	}
}

func TestRefusedRules(t *testing.T) {
	kinds := []error{ErrOtherTool, ErrUnknownTool, ErrLimit}
	for _, c := range []struct {
		effect Effect
		rule   string
		kind   error
		says   string
	}{
		{Deny, "Bash(curl:*)", ErrOtherTool, "Bash"},
		{Deny, "NotebookEdit", ErrOtherTool, ""},
		{Deny, "mcp__db__*", ErrOtherTool, ""},
		{Deny, "Raed(a)", ErrUnknownTool, "Read(PATTERN)"},
		{Deny, ".env", nil, "Read(PATTERN)"},
		{Deny, "", nil, "no tool"},
		{Deny, "Read(oops", nil, "Read(oops"},
		{Deny, "Read(a), Read(b)", nil, "one pattern"},
		{Deny, "Read( )", nil, "empty"},
		{Deny, "Read(a\x00)", nil, "NUL"},
		{Deny, "Read(" + strings.Repeat("a", MaxPatternBytes+1) + ")", ErrLimit, "4,096 bytes"},
		{Deny, "Read(" + strings.Repeat("{a,b}", 400) + ")", ErrLimit, "1,024 brace"},
		{Allow, "read(a)", nil, "exactly"},
		{Allow, "Read(a[)", nil, "not valid"},
		{Allow, "Read(!a)", nil, "negated"},
	} {
		_, err := Parse(c.effect, c.rule, Origin{})
		if err == nil || !strings.Contains(err.Error(), c.says) || len(err.Error()) > 300 {
			t.Errorf("%.40q: got %v, want a short error with %q", c.rule, err, c.says)
		}
		for _, kind := range kinds {
			if errors.Is(err, kind) != errors.Is(c.kind, kind) {
				t.Errorf("%.40q: got %v, want kind %v", c.rule, err, c.kind)
			}
		}
	}
}

func TestLimitsOnAllRows(t *testing.T) {
	many := func(n int, format string) []Row {
		var rows []Row
		for i := range n {
			rows = append(rows, parseAll(t, fmt.Sprintf(format, i))...)
		}
		return rows
	}
	full := many(MaxRows, "Read(%d"+strings.Repeat("{a,b}", 10)+")")
	expect(t, mustCompile(t, full), Read, Deny, "19999aaaaabbbbb")

	for says, rows := range map[string][]Row{
		"20,000 rows":           slices.Concat(full, full[:1]),
		"500,000 path segments": many(100, "Read(%d"+strings.Repeat("{a/,b/}", 10)+")"),
	} {
		if _, err := compileAt(testProject, rows); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want the limit of %s", err, says)
		}
	}
}

func parseIgnoreFile(t failer, text string) []Row {
	t.Helper()
	var rows []Row
	for line := range strings.Lines(text) {
		row, ok, err := ParseIgnoreLine(line, Origin{File: "ignore"})
		if err != nil {
			t.Fatal(err)
		}
		if ok {
			rows = append(rows, row)
		}
	}
	return rows
}

func TestIgnoreLines(t *testing.T) {
	type paths = []string
	for _, c := range []struct {
		file            string
		denied, allowed paths
	}{
		{"# a\r\n\r\n\\#b\n\\!c\nd  \ne\\ \n", paths{"#b", "!c", "d", "e "}, paths{"# a", "e"}},
		{"/top\nmid/dle\nout/\n", paths{"top", "mid/dle", "x/out/", "x/out/f"}, paths{"x/top", "x/mid/dle", "out"}},
		{"~/a\n{b,c}\nv[[:digit:]]\n", paths{"./~/a", "{b,c}", "v1"}, paths{"~/a", "b", "vx"}},
		{"*.key\n!pub.key\n!data/\n", paths{"a.key", "data/a.key"}, paths{"x/pub.key"}},
		{"d/\n!d/keep\n", paths{"d/", "d/keep"}, nil},
		{"d/**\n!d/keep\n", paths{"d/a", "d/keep/a"}, paths{"d/", "d/keep", "x/d/a"}},
		{"*\n!*/\n!*.go\n", paths{"a/b.txt"}, paths{"a/", "a/b/c.go"}},
	} {
		compiled := mustCompile(t, parseIgnoreFile(t, c.file))
		expect(t, compiled, Read, Deny, c.denied...)
		expect(t, compiled, Read, Allow, c.allowed...)
	}
}

var fuzzSeeds = []string{
	"Read(.env)", "read( ~/a/../{b/c,d}/** )", `Edit(!a\b[!]x]*)`, "Read(//{{a},}[", "Bash(ls)", "**/a/", "Read(\xff?)", "[[:alpha:]]{",
}

func FuzzParse(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add(seed, "a/b")
	}
	f.Fuzz(func(t *testing.T, rule, name string) {
		row, err := Parse(Deny, rule, Origin{Flag: true})
		if err != nil {
			return
		}
		compiled, err := compileAt(testProject, []Row{row})
		if err != nil {
			return
		}
		if matchAt(compiled, Read, name).Deny != nil && matchAt(compiled, Write, name).Deny == nil {
			t.Errorf("%q denies reading %q, but not writing it", rule, name)
		}
		spelled := row.text
		if !row.negated && spelled[0] != '/' && !strings.Contains(spelled, "..") && matchAt(compiled, Write, spelled).Deny == nil {
			t.Errorf("%q does not guard its own spelling", rule)
		}
	})
}

func FuzzParseIgnoreLine(f *testing.F) {
	for _, seed := range fuzzSeeds {
		f.Add(seed, "a/b")
	}
	f.Fuzz(func(t *testing.T, line, name string) {
		row, ok, err := ParseIgnoreLine(line, Origin{})
		if !ok || err != nil {
			return
		}
		compiled := mustCompile(t, []Row{row})
		if name = "./" + name; !strings.Contains(name, "..") && matchAt(compiled, Read, name).Deny != nil {
			expect(t, compiled, Write, Deny, name, name+"/below")
		}
	})
}
