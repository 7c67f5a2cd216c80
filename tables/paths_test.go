package tables

import "testing"

func TestRuleFor(t *testing.T) {
	for want, got := range map[string]string{
		`Read(~/a\[1\]/**)`:  RuleFor(Read, "/home/me/a[1]", true, "/link", "/home/me"),
		"Edit(//home/meme)":  RuleFor(Write, "/home/meme", false, "/home/me"),
		"Read(//etc/a?b/**)": RuleFor(Read, "/etc/a\nb", true, "/"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
