package homeview

import (
	"testing"

	"github.com/denyfs/denyfs/tables"
)

func TestRuleFor(t *testing.T) {
	for want, got := range map[string]string{
		`Read(~/a\[1\]/**)`:  RuleFor(tables.Read, "/home/me/a[1]", true, "/link", "/home/me"),
		"Edit(//home/meme)":  RuleFor(tables.Write, "/home/meme", false, "/home/me"),
		"Read(//etc/a?b/**)": RuleFor(tables.Read, "/etc/a\nb", true, "/"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
