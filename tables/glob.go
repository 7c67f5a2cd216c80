package tables

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// globCharacters are those that do not stand for themselves in a glob.
const globCharacters = `*?[{}\`

// tokens yields each token of a glob with its offset: an escape, a whole class, or a single byte.
func tokens(glob string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		unclosed := false
		for at := 0; at < len(glob); {
			n := 1
			switch {
			case glob[at] == '\\':
				n = min(2, len(glob)-at)
			case glob[at] == '[' && !unclosed:
				n = classLength(glob[at:])
				unclosed = n == 1
			}
			if !yield(at, glob[at:at+n]) {
				return
			}
			at += n
		}
	}
}

// classLength returns the length of the class that a glob starts with, or 1 if it is never closed.
func classLength(glob string) int {
	at := 1
	if strings.HasPrefix(glob, "[!") || strings.HasPrefix(glob, "[^") {
		at++
	}
	if strings.HasPrefix(glob[at:], "]") {
		at++
	}
	for ; at < len(glob); at++ {
		switch glob[at] {
		case '\\':
			at++
		case ']':
			return at + 1
		}
	}
	return 1
}

// splitGlob splits a glob at each slash that is not in a class.
func splitGlob(glob string) []string {
	var names []string
	start := 0
	for at, token := range tokens(glob) {
		if token == "/" || token == `\/` {
			names = append(names, glob[start:at])
			start = at + len(token)
		}
	}
	return append(names, glob[start:])
}

// unescape returns the one name that a glob matches, if it has no wildcard.
func unescape(glob string) (name string, ok bool) {
	if !strings.ContainsAny(glob, globCharacters) {
		return glob, true
	}
	var plain strings.Builder
	for _, token := range tokens(glob) {
		if isWildcard(token) {
			return "", false
		}
		plain.WriteByte(token[len(token)-1])
	}
	return plain.String(), true
}

func isWildcard(token string) bool { return strings.IndexByte("*?[{}", token[0]) >= 0 }

// squeezeStars turns each run of stars within a name into one, which means the same.
func squeezeStars(glob string) string {
	if !strings.Contains(glob, "**") {
		return glob
	}
	var squeezed strings.Builder
	last := ""
	for _, token := range tokens(glob) {
		if token != "*" || last != "*" {
			squeezed.WriteString(token)
		}
		last = token
	}
	return squeezed.String()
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
