package tables

import (
	"slices"
	"strings"
	"testing"
)

func TestOriginalsOf(t *testing.T) {
	for copies, original := range map[string]string{
		"a.yml~|#a.yml#|.a.yml.swp|.a.yml.swo|a.yml.swp|.a.yml.un~|.a.yml.kate-swp|a.yml.~2~|a.yml___jb_old___": "a.yml",
		"a.yml.bak|a.yml.orig|a.yml.save.1|a.yml.bak-2025-01-31|a.yml.tmp.7.1700":                               "a.yml",
		"a copy.yml|a copy 2.yml|a - Copy.yml|a - Copy (2).yml|a (1).yml|a.yml copy|a_LOCAL_77.yml":             "a.yml",
		".env.swp|..env.swp|.env copy|.env (copy)":                                                              ".env",
	} {
		for name := range strings.SplitSeq(copies, "|") {
			if got := originalsOf(name); !slices.Contains(got, original) {
				t.Errorf("%q is a copy of %q", name, got)
			}
		}
	}
	for _, name := range []string{"a.yml", "a.swf", "a.swift", "bak", ".bak", "copy.go", "a.1", "libz.so.1", "a (b).txt", "a#", ""} {
		if got := originalsOf(name); got != nil {
			t.Errorf("%q is a copy of %q", name, got)
		}
	}
}

func FuzzOriginalsOf(f *testing.F) {
	f.Add("a - Copy (2).yml.bak~")
	f.Fuzz(func(t *testing.T, name string) {
		for _, original := range originalsOf(name) {
			if len(original) >= len(name) {
				t.Errorf("%q is a copy of %q", name, original)
			}
		}
	})
}
