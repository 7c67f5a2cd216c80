package tables

import (
	"fmt"
	"strings"
)

// posixClasses spells out the named classes that git has and doublestar lacks.
var posixClasses = strings.NewReplacer(
	"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:blank:]", " \t", "[:cntrl:]", "\x01-\x1f\x7f",
	"[:digit:]", "0-9", "[:graph:]", `\!-~`, "[:lower:]", "a-z", "[:print:]", " -~",
	"[:punct:]", "\\!-.:-@\\[-`{-~", "[:space:]", " \t-\r", "[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F",
)

// ParseIgnoreLine reads one line of gitignore syntax as a read deny, anchored at from.Relative.
// A blank line or a comment gives no row, and ok is false.
func ParseIgnoreLine(line string, from Origin) (row Row, ok bool, err error) {
	line = trimIgnoreLine(line)
	text, negated := strings.CutPrefix(line, "!")
	if strings.Trim(text, "/") == "" || line[0] == '#' {
		return Row{}, false, nil
	}
	if strings.ContainsRune(text, 0) {
		return Row{}, false, fmt.Errorf("line %.80q: no path holds a NUL character: save the file as UTF-8", line)
	}
	row = from.row(Deny, line)
	row.syntax, row.negated = ignoreSyntax, negated
	if strings.HasSuffix(text, "/") {
		row.covers = coverFolder
	}
	// Braces mean nothing to git, so only the length can be past a limit.
	if len(text) > MaxPatternBytes {
		return Row{}, false, fmt.Errorf("line %.80q: %w", line, checkLimits(text))
	}
	row.text = escapeBraces(posixClasses.Replace(strings.TrimRight(text, "/")))
	return row, true, nil
}

// trimIgnoreLine drops the line ending, and trailing spaces that no backslash keeps.
func trimIgnoreLine(line string) string {
	line = strings.TrimRight(line, "\r\n")
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

func escapeBraces(text string) string {
	var escaped strings.Builder
	for _, token := range tokens(text) {
		if token == "{" || token == "}" {
			escaped.WriteByte('\\')
		}
		escaped.WriteString(token)
	}
	return escaped.String()
}

// ignorePattern anchors a line as git does: by a slash anywhere but at its end.
func (r *Row) ignorePattern() Pattern {
	names := splitGlob(r.text)
	anchor := AtFolder
	if len(names) == 1 || names[0] == "**" {
		anchor = AnyDepth
	}
	// To git, dir/** is what lies in dir, so that a later line can bring some of it back.
	if names[len(names)-1] == "**" {
		names = append(names, "*")
	}
	return newPattern(anchor, r.relative, names, segmentOf)
}
