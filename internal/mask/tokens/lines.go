package tokens

import (
	"regexp"
	"slices"
	"strings"
)

// npm, pip and Go each read their own dialect of name=value lines, and no INI library reads any of them as they do.

// A dialect says what a line may be besides a comment, a section's header and name=value.
type dialect struct {
	separators string
	// inlineComment finds where a comment starts after a value that is not in quotes.
	inlineComment func() *regexp.Regexp
	// continues says that an indented line carries on the value above it.
	continues bool
	// lenient says that the tool passes over a line that it cannot read.
	lenient bool
	shows   func(name, value string) bool
}

var (
	anyMark    = lazy(`(^|[^\\])[#;]`)
	spacedMark = lazy(`(^|\s)[#;]`)
	header     = lazy(`^\[[\w:. -]+\]`)
	// plainName is spelled as settings are, and as a pasted token or a line of a private key is not.
	plainName   = lazy(`^([a-z]+([_-][a-z]+)*|GO[A-Z]+|CGO_[A-Z]+)$`)
	settingName = lazy(`^[\w@/][^\s"']*$`)
	quoted      = lazy(`^("([^"\\]|\\.)*"|'[^']*')`)
)

// Npmrc is the [Stripper] of a project's .npmrc.
func Npmrc(text string) (string, error) {
	return dialect{separators: "=", inlineComment: anyMark, lenient: true, shows: func(name, value string) bool {
		// A setting for one registry is spelled //host/path/:name.
		return !isCredential(name[strings.LastIndexByte(name, ':')+1:], value)
	}}.strip(text)
}

// UserNpmrc is the [Stripper] of ~/.npmrc, where any tool may have left anything.
func UserNpmrc(text string) (string, error) {
	return dialect{separators: "=", inlineComment: anyMark, lenient: true, shows: func(name, value string) bool {
		if strings.HasPrefix(name, "//") {
			// A registry's login that only names a variable holds no secret, and works once that variable is kept.
			return reference().MatchString(value)
		}
		scope, setting, scoped := strings.Cut(name, ":")
		if scoped {
			return strings.HasPrefix(scope, "@") && setting == "registry"
		}
		return slices.Contains(harmlessNpmSettings, strings.TrimSuffix(name, "[]"))
	}}.strip(text)
}

// Pip is the [Stripper] of pip.conf.
func Pip(text string) (string, error) {
	return dialect{separators: "=:", inlineComment: spacedMark, continues: true, shows: isNoCredential}.strip(text)
}

// GoEnv is the [Stripper] of the file that go env -w writes.
func GoEnv(text string) (string, error) {
	return dialect{separators: "=", inlineComment: spacedMark, lenient: true, shows: isNoCredential}.strip(text)
}

func isNoCredential(name, value string) bool { return !isCredential(name, value) }

func (d dialect) strip(text string) (string, error) {
	var shown strings.Builder
	body, marked := strings.CutPrefix(text, byteOrderMark)
	if marked {
		shown.WriteString(byteOrderMark)
	}
	above, aboveIndent, number := "", 0, 0 // the setting that an indented line would carry on
	for line := range strings.Lines(body) {
		number++
		content := strings.TrimSpace(line)
		if strings.ContainsAny(content, "\r\x00") {
			return "", badLine(number)
		}
		indent := strings.Index(line, content)
		kept := ""
		switch {
		case content == "":
			shown.WriteString(line)
		case content[0] == '#', content[0] == ';':
		case d.continues && above != "" && indent > aboveIndent:
			if value := d.uncommented(content); d.shows(above, value) {
				kept = cleanValue(above, value)
			}
		case header().MatchString(content):
			above, kept = "", header().FindString(content)
		default:
			above, kept = d.setting(content)
			aboveIndent = indent
			if above == "" && !d.lenient {
				return "", badLine(number)
			}
		}
		if kept != "" {
			shown.WriteString(line[:indent] + kept + line[indent+len(content):])
		}
	}
	return shown.String(), nil
}

// setting returns the name of the setting on a line, if it is one, and what is shown of the line.
func (d dialect) setting(line string) (name, kept string) {
	end := strings.IndexAny(line, d.separators)
	if end < 0 {
		// npm reads a name alone as true.
		if name = d.uncommented(line); d.lenient && slices.Contains(harmlessNpmSettings, name) {
			return name, name
		}
		return "", ""
	}
	name, written := strings.TrimSpace(line[:end]), strings.TrimSpace(line[end+1:])
	value := d.uncommented(written)
	if !settingName().MatchString(name) || namesLogin(name) || strings.Trim(value, "=") == "" && !plainName().MatchString(name) {
		return "", ""
	}
	if !d.shows(name, value) {
		return name, ""
	}
	return name, line[:len(line)-len(written)] + cleanValue(name, value)
}

// namesLogin reports whether a setting's name is a URL with a credential in it. npm's have no scheme.
func namesLogin(name string) bool {
	if strings.HasPrefix(name, "//") {
		name = "https:" + name
	}
	return cleanValue("", name) != name
}

// uncommented returns a value without the comment after it.
func (d dialect) uncommented(value string) string {
	start := len(quoted().FindString(value))
	// A password may have a comment's mark in it, and must not be cut off from the @ that gives it away.
	rest := value[start:]
	if d.inlineComment().MatchString(rest) {
		rest = cleanValue("", rest)
	}
	if at := d.inlineComment().FindStringIndex(rest); at != nil {
		rest = rest[:at[1]-1]
	}
	return strings.TrimSpace(value[:start] + rest)
}

// WithoutCommentsOf returns text less the comment of each line that a public text has too.
// It knows no format, so what is left is only fit to be searched for credentials.
func WithoutCommentsOf(public, text string) string {
	known := map[string]bool{}
	for line := range strings.Lines(public) {
		known[strings.TrimSpace(line)] = true
	}
	var rest strings.Builder
	for line := range strings.Lines(text) {
		if mark := spacedMark().FindStringIndex(line); mark != nil && known[strings.TrimSpace(line)] {
			line = strings.TrimRight(line[:mark[0]], " \t") + "\n"
		}
		rest.WriteString(line)
	}
	return rest.String()
}
