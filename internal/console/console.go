// Package console writes for a person at a terminal.
package console

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/denyfs/denyfs/internal/escape"
)

// Palette colours text. The zero palette leaves it as it is.
type Palette struct{ on bool }

// PaletteFor colours only what goes to a terminal, and nothing under NO_COLOR.
func PaletteFor(w io.Writer) Palette {
	return Palette{IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether w is one.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A Style is a colour or a weight. The codes are all of one length, so columns of coloured cells still line up.
type Style string

// The styles.
const (
	Bold   Style = "01"
	Dim    Style = "02"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint returns text in a style.
func (p Palette) Paint(style Style, text string) string {
	if !p.on {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Warn tells of something that does not stop the command. A nil w is told nothing.
func Warn(w io.Writer, message string) {
	if w != nil {
		fmt.Fprintln(w, PaletteFor(w).Paint(Yellow, "denyfs:"), escape.Text(message))
	}
}
