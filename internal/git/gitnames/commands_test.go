package gitnames

import (
	"strings"
	"testing"
)

func TestChecksOut(t *testing.T) {
	for line, want := range map[string]bool{
		"git switch main": true, "/usr/lib/git-core/git-checkout main": true, "git -C rm -c a=b --no-pager reset --hard": true,
		"git -C switch rm f": false, "git rm checkout": false, "git apply": false, "git": false, "gitk checkout": false, "": false,
	} {
		command, _ := Command(strings.Fields(line))
		if got := ChecksOut(command, func() string { return "" }); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
	if !ChecksOut("clean", func() string { return "stash" }) {
		t.Error("stash's clean does not count")
	}
}
