package mask

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// An Assignment is one NAME=value of a dotenv file.
type Assignment struct {
	// Value is without its quotes and escapes. A reference such as ${OTHER} is left as it is.
	Name, Value string

	exported bool
	// written is the value as the file spells it, without a comment.
	written string
}

var (
	assignmentStart = regexp.MustCompile(`^[ \t]*(export[ \t]+)?([A-Za-z_][\w.-]*)(?:[ \t]*=|:[ \t])`)
	// sayingNothing is a line that sets no value: blank, a comment, or the export of names that were set before.
	sayingNothing = regexp.MustCompile(`^[ \t\f]*(?:export(?:[ \t]+\w+)+[ \t]*)?(?:#.*)?$`)
	// paddedBase64 is the last line of a wrapped key, which would otherwise pass for a name with no value.
	paddedBase64  = regexp.MustCompile(`^[ \t]*(?:[A-Za-z0-9_-]+==|[A-Za-z0-9_-]*(?:[a-z][A-Za-z0-9_-]*[A-Z0-9]|[A-Z][A-Za-z0-9_-]*[a-z])[A-Za-z0-9_-]*=)[ \t]*$`)
	inlineComment = regexp.MustCompile(`[ \t]#`)

	lineEnds  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	unescaper = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, "\\\n", "")
)

// ParseDotenv returns the assignments in order. It takes what the common loaders and a shell take between them,
// which no one loader does. If it fails, it still returns those that it could read.
func ParseDotenv(data []byte) (all []Assignment, err error) {
	text := lineEnds.Replace(strings.TrimPrefix(string(data), byteOrderMark))
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("it is not text in UTF-8")
	}
	// afterBare says that the line before ended in a value with no quotes, of which this line could be the rest.
	for afterBare := false; text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		start := assignmentStart.FindStringSubmatch(line)
		switch {
		case sayingNothing.MatchString(line):
			text, afterBare = rest, false
		case start == nil, afterBare && paddedBase64.MatchString(line):
			text, err = rest, cmp.Or(err, faultAfter(all, "a line is not NAME=value"))
		default:
			a := Assignment{Name: start[2], exported: start[1] != ""}
			after, closed := a.readValue(text[len(start[0]):])
			if !closed {
				return all, cmp.Or(err, faultAfter(all, "a quote is never closed"))
			}
			text, all, afterBare = after, append(all, a), a.mayBeWrapped()
		}
	}
	return all, err
}

// mayBeWrapped is true of a value with no quotes that could be a key's first line.
func (a *Assignment) mayBeWrapped() bool {
	const shortestWrapped = 32
	return a.Value == a.written && (len(a.Value) >= shortestWrapped || strings.HasPrefix(a.Value, "-----"))
}

// faultAfter counts assignments, because a line's number would tell how many lines a secret has.
func faultAfter(before []Assignment, fault string) error {
	if len(before) == 0 {
		return fmt.Errorf("%s, before the first assignment", fault)
	}
	return fmt.Errorf("%s, after assignment %d", fault, len(before))
}

// readValue takes the value that text starts with, and returns the lines after it.
func (a *Assignment) readValue(text string) (rest string, closed bool) {
	if quoted := strings.TrimLeft(text, " \t"); quoted != "" && strings.ContainsRune("\"'`", rune(quoted[0])) {
		return a.readQuoted(quoted)
	}
	line, rest, _ := strings.Cut(text, "\n")
	if comment := inlineComment.FindStringIndex(line); comment != nil {
		line = line[:comment[0]]
	} else {
		for last := line; strings.HasSuffix(last, `\`) && rest != ""; {
			last, rest, _ = strings.Cut(rest, "\n")
			line = text[:len(line)+1+len(last)]
		}
	}
	a.written = strings.Trim(line, " \t")
	a.Value = strings.ReplaceAll(a.written, "\\\n", "")
	return rest, true
}

// readQuoted ends a value at the first like quote that nothing but a comment follows, since people leave inner ones unescaped.
func (a *Assignment) readQuoted(text string) (rest string, closed bool) {
	firstLine, others, _ := strings.Cut(text, "\n")
	quote, inner := text[0], false
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote == '"':
			i++
		case text[i] == quote:
			if after := strings.TrimLeft(text[i+1:], " \t"); after != "" && after[0] != '\n' && after[0] != '#' {
				inner = true
				continue
			}
			a.written, a.Value = text[:i+1], text[1:i]
			if quote == '"' {
				a.Value = unescaper.Replace(a.Value)
			}
			_, rest, _ = strings.Cut(text[i:], "\n")
			return rest, true
		}
		if inner && i+1 == len(firstLine) {
			// As in "a" b, the quotes were only a part of the value.
			a.written, a.Value = firstLine, firstLine
			return others, true
		}
	}
	return "", false
}
