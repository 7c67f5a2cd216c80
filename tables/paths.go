package tables

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Holds reports whether a clean path is folder or lies below it.
func Holds(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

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

// RuleFor spells the rule for one absolute path, from ~ if one of homes holds it. With tree set it ends in /**.
func RuleFor(face Face, path string, tree bool, homes ...string) string {
	anchor := "/"
	for _, home := range homes {
		if home != "/" && Holds(home, path) {
			anchor, path = "~", path[len(home):]
			break
		}
	}
	pattern := anchor + QuoteGlob(strings.TrimSuffix(path, "/"))
	if tree {
		pattern += "/**"
	}
	return spell(face, pattern)
}
