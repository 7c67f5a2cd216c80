package gitfiles

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestMatchesBlob(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		repo, data := makeRepo(t, format, "")
		entry, _ := mustParse(t, repo, data).Lookup("a")
		for content, want := range map[string]bool{"a\n": true, "b\n": false, "a": false, "a\nmore": false} {
			if got, err := entry.ID.MatchesBlob(strings.NewReader(content), 2); got != want || err != nil {
				t.Errorf("%s %q: got %v, %v", format, content, got, err)
			}
		}
		if got, err := entry.ID.MatchesBlob(iotest.ErrReader(io.ErrClosedPipe), 2); got || err == nil {
			t.Errorf("a failed read gave %v, %v", got, err)
		}
	}
}
