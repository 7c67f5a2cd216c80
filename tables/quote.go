package tables

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// QuoteGlob returns a glob for just that path, as nearly as a rule file can hold it.
func QuoteGlob(path string) string {
	var glob strings.Builder
	for _, c := range path {
		switch {
		case strings.ContainsRune(`\*?[]{}`, c):
			glob.WriteString(`\` + string(c))
		case c == utf8.RuneError, unicode.IsControl(c):
			glob.WriteByte('?')
		default:
			glob.WriteRune(c)
		}
	}
	// A name such as "a), Read(b" must not pass for two rules.
	return secondRule.ReplaceAllStringFunc(glob.String(), func(seam string) string { return strings.TrimSuffix(seam, "(") + `\(` })
}
