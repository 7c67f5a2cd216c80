package gitfiles

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxConfigSize bounds a config file.
	MaxConfigSize = 4 << 20
	// maxKeyBytes bounds all keys together, since each repeats its section's header.
	maxKeyBytes = 4 * MaxConfigSize
)

// git reads on past a NUL and then cuts the key, value or path short there,
// so that it means something other than what it shows.
var errNUL = errors.New("it holds a NUL byte")

// Setting is one assignment in a config file.
type Setting struct {
	// Key is spelled as by git config --list: in lower case, but for a quoted subsection.
	Key   string
	Value string
	// Bare marks a key with no "=", which git reads as true.
	Bare bool
}

// ParseConfig lists a config file's settings in order, as git reads them.
// It follows no includes.
func ParseConfig(data []byte) ([]Setting, error) {
	if len(data) > MaxConfigSize {
		return nil, fmt.Errorf("it is over the limit of %d MiB", MaxConfigSize>>20)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errNUL
	}
	p := newConfigParser(data)
	for text := p.text; p.at < len(text); {
		if !p.item() {
			return nil, fmt.Errorf("line %d is not valid", 1+strings.Count(text[:min(p.at-1, len(text))], "\n"))
		}
		if p.keyBytes > maxKeyBytes {
			return nil, fmt.Errorf("its keys are over the limit of %d MiB", maxKeyBytes>>20)
		}
	}
	return p.settings, nil
}

// configParser's methods return false at a syntax error.
type configParser struct {
	text     string
	at       int
	section  string // with its final dot; empty before the first header
	settings []Setting
	keyBytes int
}

func newConfigParser(data []byte) configParser {
	return configParser{text: strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")}
}

// peek reads the end of the file as the end of a line, as git does.
func (p *configParser) peek() byte {
	if p.at >= len(p.text) {
		return '\n'
	}
	return p.text[p.at]
}

func (p *configParser) next() byte {
	c := p.peek()
	p.at++
	return c
}

// span consumes the bytes of the current line for as long as they are wanted.
func (p *configParser) span(wanted func(byte) bool) string {
	start := p.at
	for p.peek() != '\n' && wanted(p.peek()) {
		p.at++
	}
	return p.text[start:p.at]
}

func (p *configParser) skipComment() { p.span(func(byte) bool { return true }) }

func (p *configParser) item() bool {
	if isLetter(p.peek()) {
		return p.setting()
	}
	switch c := p.next(); c {
	case '[':
		return p.header()
	case '#', ';':
		p.skipComment()
		return true
	default:
		return c == '\n' || isBlank(c)
	}
}

func (p *configParser) header() bool {
	name := strings.ToLower(p.span(func(c byte) bool { return isKeyByte(c) || c == '.' }))
	if p.span(isBlank) == "" {
		p.section = name + "."
		return p.next() == ']' && name != ""
	}
	if p.next() != '"' {
		return false
	}
	var subsection []byte
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return false
		}
		subsection = append(subsection, c)
	}
	p.section = name + "." + string(subsection) + "."
	return p.next() == ']'
}

func (p *configParser) setting() bool {
	s := Setting{Key: p.section + strings.ToLower(p.span(isKeyByte))}
	p.span(func(c byte) bool { return c == ' ' || c == '\t' })
	ok := false
	switch p.next() {
	case '\n':
		s.Bare, ok = true, true
	case '=':
		s.Value, ok = p.value()
	}
	p.settings = append(p.settings, s)
	p.keyBytes += len(s.Key)
	return ok
}

var valueEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '\\': `\`, '"': `"`}

// value keeps unquoted blanks between words as they are. Older gits turn each into a space.
func (p *configParser) value() (string, bool) {
	var value []byte
	quoted, end := false, 0 // end leaves out trailing blanks
	for {
		switch c := p.next(); {
		case c == '\n':
			return string(value[:end]), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipComment()
			continue
		case !quoted && isBlank(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			meaning, known := valueEscapes[p.next()]
			if !known {
				return "", false
			}
			value = append(value, meaning...)
		default:
			value = append(value, c)
		}
		end = len(value)
	}
}

func isBlank(c byte) bool   { return c == ' ' || c == '\t' || c == '\r' }
func isLetter(c byte) bool  { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isKeyByte(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' }

// A Line is a section's header, a setting with its comment, or what lies between those. git rewrites a file in such units.
type Line struct {
	Text string
	// Section is the one that the line is in or opens, as a key starts.
	Section string
	Header  bool
	// Setting is nil in a header, a comment and an empty line.
	Setting *Setting
}

// ConfigLines splits a config file. The texts add up to it, less a byte-order mark and the CR of each CRLF.
func ConfigLines(data []byte) ([]Line, error) {
	if _, err := ParseConfig(data); err != nil {
		return nil, err
	}
	var lines []Line
	p := newConfigParser(data)
	for start := 0; p.at < len(p.text); {
		first, settings := p.peek(), len(p.settings)
		p.item()
		end := min(p.at, len(p.text))
		line := Line{Text: p.text[start:end], Section: p.section, Header: first == '['}
		if len(p.settings) > settings {
			line.Setting = &p.settings[settings]
		}
		if line.Header || strings.HasSuffix(line.Text, "\n") || end == len(p.text) {
			lines, start = append(lines, line), end
		}
	}
	return lines, nil
}
