// Package escape makes file names and rule text safe to print. A confined
// program chooses those names, so none may move a cursor, forge a line of a
// log or add a word to a suggested command.
package escape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns s with control characters, direction marks and bytes that are
// not UTF-8 spelled as in a Go string. All else is unchanged, backslashes
// included, so escaping twice does no harm.
func Text(s string) string {
	return respell(s, func(char string) string {
		quoted := strconv.QuoteToASCII(char)
		return quoted[1 : len(quoted)-1]
	})
}

// Shell returns one word that a shell reads back as s. A word that holds what
// Text would escape uses the $'…' form of bash, zsh and POSIX.1-2024.
func Shell(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+@"
	switch {
	case s != "" && strings.Trim(s, plain) == "":
		return s
	case Text(s) == s:
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	// A shell without $'…' would end the word at \', so the quote goes in octal too.
	s = strings.NewReplacer(`\`, `\\`, `'`, `\047`).Replace(s)
	return "$'" + respell(s, func(char string) (octal string) {
		for _, b := range []byte(char) {
			octal += fmt.Sprintf(`\%03o`, b)
		}
		return octal
	}) + "'"
}

// JSON returns v as one line of JSON, newline included, with every character
// that Text would escape in its \u form.
func JSON(v any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	text := respell(strings.TrimSuffix(line.String(), "\n"), func(char string) (units string) {
		for _, unit := range utf16.Encode([]rune(char)) {
			units += fmt.Sprintf(`\u%04x`, unit)
		}
		return units
	})
	return []byte(text + "\n"), nil
}

// respell replaces each invalid byte of s, and each character that has no
// glyph of its own, by what spell makes of it.
func respell(s string, spell func(char string) string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || !strconv.IsGraphic(r) {
			out.WriteString(s[copied:i])
			out.WriteString(spell(s[i : i+size]))
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}
