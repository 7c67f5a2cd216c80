// Package unseen takes out of text the characters that its writer could not see.
package unseen

import (
	"strings"
	"unicode"
)

// isInvisible is true of what editors and web pages put in text unseen, such as a byte-order mark or a zero-width space.
func isInvisible(c rune) bool {
	return c > unicode.MaxASCII && unicode.In(c, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Strip returns text as a person sees it, without its invisible characters.
func Strip(text string) string {
	if !strings.ContainsFunc(text, isInvisible) {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, isInvisible), "")
}

// Trim drops the spaces and invisible characters around text. One inside may be part of a name, as in Persian or an emoji.
func Trim(text string) string { return strings.TrimFunc(text, Is) }

// Is reports whether a character is a space or invisible.
func Is(c rune) bool { return unicode.IsSpace(c) || isInvisible(c) }
