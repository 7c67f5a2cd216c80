package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/escape"
)

// palette colours text. The zero palette leaves it as it is.
type palette struct{ on bool }

// paletteFor colours only what goes to a terminal, and nothing under NO_COLOR.
func paletteFor(w io.Writer) palette {
	file, ok := w.(*os.File)
	return palette{ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// The codes are all of one length, so columns of coloured cells still line up.
func (p palette) bold(text string) string   { return p.paint("01", text) }
func (p palette) dim(text string) string    { return p.paint("02", text) }
func (p palette) red(text string) string    { return p.paint("31", text) }
func (p palette) green(text string) string  { return p.paint("32", text) }
func (p palette) yellow(text string) string { return p.paint("33", text) }

func (p palette) paint(code, text string) string {
	if !p.on {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// warn tells of something that does not stop the command.
func warn(stderr io.Writer, message string) {
	fmt.Fprintln(stderr, paletteFor(stderr).yellow("denyfs:"), escape.Text(message))
}

// printJSON writes v as one line of JSON.
func printJSON(w io.Writer, v any) error {
	line, err := escape.JSON(v)
	if err != nil {
		return err
	}
	_, err = w.Write(line)
	return err
}

// ruleExplains reports whether a deny's rule covers the very path, and not a hard link's other name, a link's target or a folder's content.
func ruleExplains(r audit.Record) bool {
	return r.Rule != "" && strings.Contains(r.Sentence, "`: the rule `")
}
