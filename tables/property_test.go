package tables

import (
	"flag"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults, which the command line can still override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func joined(parts *rapid.Generator[string], most int, separator string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(parts, 1, most), func(s []string) string { return strings.Join(s, separator) })
}

var (
	someName = joined(rapid.SampledFrom([]string{"a", "b", "c", "A", "é"}), 3, "")
	somePath = joined(someName, 4, "/")
	// Each star comes with a letter, as doublestar misses some empty matches of stars that meet.
	someGlobName = joined(rapid.SampledFrom([]string{"a", "b", "c", "é", "*a", "b*c", "?", "[ab]", "[b-c]", "{a,bc}", "{b,{c,a?}}"}), 3, "")
	someGlob     = joined(rapid.OneOf(someGlobName, rapid.SampledFrom([]string{"*", "a*", "*b*", "**/a", "{a/b,c}", "{**/c,b}"})), 3, "/")
)

// naiveCovers tries a glob on a relative path and on each folder above it.
func naiveCovers(glob, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}

func TestTablesAgreeWithDoublestar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		globs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			return rapid.SampledFrom([]string{"/", "**/"}).Draw(t, "anchor") + someGlob.Draw(t, "glob")
		}), 1, 30).Draw(t, "globs")
		caseSensitive := rapid.Bool().Draw(t, "caseSensitive")
		var rows []Row
		for _, glob := range globs {
			row, err := Parse(Ask, "Read("+glob+")", Origin{CaseSensitive: caseSensitive})
			if err != nil {
				t.Skip(err)
			}
			// Of equal rows in one file, the tables keep one.
			row.file = string(rune(len(rows)))
			rows = append(rows, row)
		}
		compiled := mustCompile(t, rows)
		for _, name := range rapid.SliceOfN(somePath, 10, 10).Draw(t, "paths") {
			asks := matchAt(compiled, Read, name).Asks
			if !caseSensitive {
				name = strings.ToLower(name)
			}
			for i, glob := range globs {
				if got, want := slices.Contains(asks, &rows[i]), naiveCovers(strings.TrimPrefix(glob, "/"), name); got != want {
					t.Fatalf("%q on %q: got %v, want %v", glob, name, got, want)
				}
			}
		}
	})
}

func someRules(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"Read(", "Read(/", "Read(!", "Read(!/", "Edit("}).Draw(t, "start") + someGlob.Draw(t, "glob") + ")"
	}), 1, 8).Draw(t, "rules")
}

// A mount reaches a path a folder at a time, so check would disagree with it otherwise.
func TestNothingIsReadableInADeniedFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compiled := mustCompile(t, parseAll(t, someRules(t)...))
		folder, below := somePath.Draw(t, "folder")+"/", somePath.Draw(t, "below")
		if matchAt(compiled, Read, folder).Deny != nil && matchAt(compiled, Read, folder+below).Deny == nil {
			t.Fatalf("%q is denied and %q in it is not", folder, below)
		}
	})
}

func TestSameBelowIsNeverWrong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compiled := mustCompile(t, parseAll(t, someRules(t)...))
		a, b := somePath.Draw(t, "a"), somePath.Draw(t, "b")
		if !cursorAt(compiled, a).SameBelow(cursorAt(compiled, b)) {
			return
		}
		for _, below := range rapid.SliceOfN(somePath, 10, 10).Draw(t, "below") {
			for _, face := range []Face{Read, Write} {
				if matchAt(compiled, face, a+"/"+below).Deny != matchAt(compiled, face, b+"/"+below).Deny {
					t.Fatalf("%q differs on the %v face", below, face)
				}
			}
		}
	})
}
