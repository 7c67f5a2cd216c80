package gitfiles

import (
	"strings"
	"testing"
)

func FuzzParsePlaceholder(f *testing.F) {
	line := string(Placeholder(ObjectID(strings.Repeat("\xab", 20))))
	for _, text := range []string{line, strings.Replace(line, "\n", "\r\n", 1), line + "more", line[2:]} {
		f.Add(text)
	}
	if _, ok := ParsePlaceholder([]byte(line)); !ok {
		f.Errorf("%q is not known", line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := ParsePlaceholder([]byte(text)); ok && !strings.EqualFold(string(Placeholder(id)), strings.Replace(text, "\r", "", 1)) {
			t.Errorf("%q is taken for the placeholder of %s", text, id)
		}
	})
}
