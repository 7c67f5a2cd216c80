package tables

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// form is a way of comparing names.
type form uint8

const (
	exact  form = iota
	folded      // without regard to letter case or normal form
	forms
)

// strayBytes starts the private-use runes that stand for bytes which are not UTF-8.
const strayBytes = 0x10FE00

// Fold returns a text that is equal for names that differ only in letter case or normal form.
func Fold(name string) string { return keys(name)[folded] }

// keys returns text in each form.
func keys(text string) [forms]string {
	upper := false
	for i := range len(text) {
		c := text[i]
		if c >= utf8.RuneSelf {
			text = markStrayBytes(text)
			return [forms]string{text, norm.NFC.String(cases.Fold().String(norm.NFD.String(text)))}
		}
		upper = upper || 'A' <= c && c <= 'Z'
	}
	if upper {
		return [forms]string{text, strings.ToLower(text)}
	}
	return [forms]string{text, text}
}

// markStrayBytes gives each invalid byte a rune of its own. To doublestar they would all be U+FFFD, and equal.
func markStrayBytes(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var marked strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if c == utf8.RuneError && size == 1 {
			c = strayBytes + rune(text[0])
		}
		marked.WriteRune(c)
		text = text[size:]
	}
	return marked.String()
}
