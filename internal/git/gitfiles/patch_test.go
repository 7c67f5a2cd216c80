package gitfiles

import (
	"slices"
	"strings"
	"testing"
)

func TestPatchNamesTheFilesWhoseLinesItHas(t *testing.T) {
	placeholder := string(Placeholder(ObjectID(strings.Repeat("x", 20))))
	const header, hunk = "diff --git a/s/db b/s/db\n--- a/s/db\n+++ b/s/db\n", "@@ -1 +1 @@\n-old\n+new\n"
	for text, want := range map[string]bool{
		header + hunk:                                                         true,
		header + "@@ -1 +1 @@\n--- a comment":                                 true,
		"diff --git s/db s/db\n" + hunk:                                       true,
		"--- s/db\t2020-01-01\n" + hunk:                                       true,
		"diff --git \"a/s/\\144b\" \"b/s/\\144b\"\nGIT binary patch\n":        true,
		"diff --git a/s/db b/other name\nrename from s/db\n" + hunk:           true,
		header + "@@ -1 +1 @@\n-" + placeholder + "+" + placeholder + "-- \n": false,
		header + "@@ -0,0 +1 @@\n+" + placeholder + "From 1\n\n- a\n---\n":    false,
		header + "diff --git a/f b/f\n" + hunk:                                false,
		"#\tmodified:   s/db\n":                                               false,
	} {
		if got, err := ReadPatch(strings.NewReader(text)); err != nil || slices.Contains(got.Paths, "s/db") != want {
			t.Errorf("%q gives %q, %v", text, got.Paths, err)
		}
	}
	if got, _ := ReadPatch(strings.NewReader("Content-Transfer-Encoding: base64\n")); !got.Encoded {
		t.Error("an encoded mail passes for plain")
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/f b/f\n--- a/f\n+++ \"b/f\"\n@@\n+x\n")
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := ReadPatch(strings.NewReader(text)); slices.Contains(got.Paths, "") {
			t.Error("an empty path")
		}
	})
}
