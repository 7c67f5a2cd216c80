package tables

import (
	"strings"
	"unicode"
)

// isInvisible is true of what editors and web pages put in text unseen, such as a byte-order mark or a zero-width space.
func isInvisible(c rune) bool {
	return c > unicode.MaxASCII && unicode.In(c, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Visible returns text as a person sees it, without its invisible characters.
func Visible(text string) string {
	if !strings.ContainsFunc(text, isInvisible) {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, isInvisible), "")
}

// TrimUnseen drops the spaces and invisible characters around text. One inside may be part of a name, as in Persian or an emoji.
func TrimUnseen(text string) string { return strings.TrimFunc(text, isUnseen) }

func isUnseen(c rune) bool { return unicode.IsSpace(c) || isInvisible(c) }
