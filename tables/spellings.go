package tables

import (
	"regexp"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/unseen"
)

// argumentNames are the labels that people copy from a tool's input, as in Read(file_path:.env).
var argumentNames = []string{"file_path", "filePath", "notebook_path", "path"}

// variables gives the anchor that a leading variable stands for.
var variables = []struct{ name, anchor string }{
	{"HOME", "~/"},
	{"USERPROFILE", "~/"},
	{"XDG_CONFIG_HOME", "~/.config/"},
	{"CLAUDE_CONFIG_DIR", "~/.claude/"},
	{"CODEX_HOME", "~/.codex/"},
	{"CLAUDE_PROJECT_DIR", "./"},
	{"PWD", "./"},
}

// escapeOnPurpose finds a backslash that no Windows path would have.
var escapeOnPurpose = regexp.MustCompile(`^\\[*![]|\\[]}? ]`)

var (
	// quoted finds a pattern in quotes, plain or as a word processor curls them, and a variable in quotes at its start.
	quoted = regexp.MustCompile(`^["'` + "`" + `“‘](.+)["'` + "`" + `”’]$|^"(\$[^"/]+)"(/.*)$`)
	// braces finds an innermost list of alternatives, and spacedComma a comma with the spaces around it.
	braces, spacedComma = regexp.MustCompile(`\{[^{}]*}`), regexp.MustCompile(`\s*,\s*`)
	// namedHome finds a home as a shell names it, or with // before it, and the start of a name in it.
	namedHome = regexp.MustCompile(`^(?://~|~[a-z_][\w.-]*)/([^*])`)
)

// maxListed bounds the patterns that are read out of one, as in Read(a, b).
const maxListed = 64

// spellings returns a deny or ask pattern as written, and then what it may have been meant as.
func spellings(text string) []string {
	found := []string{text}
	keep := func(text string) {
		if text != "" && !slices.Contains(found, text) && checkLimits(text) == nil {
			found = append(found, text)
		}
	}
	for _, text := range slices.Compact([]string{text, unseen.Trim(text), unseen.Strip(text)}) {
		for _, text := range append([]string{text}, listed(text)...) {
			for _, mend := range mends {
				text = mend(text)
				keep(text)
			}
		}
	}
	return found
}

// listed returns the parts of what reads as a list, and not as a name with a comma in it.
// That takes a space after each comma, a name in each part, and an anchor on each if the first has one.
func listed(text string) []string {
	parts := strings.SplitN(closeUpBraces(text), ", ", maxListed)
	anchored := func(part string) bool { return strings.HasPrefix(part, "/") || strings.HasPrefix(part, "~/") }
	doubtful := func(part string) bool {
		return strings.Trim(part, "*?./ ") == "" || anchored(parts[0]) && !anchored(part)
	}
	if len(parts) == 1 || slices.ContainsFunc(parts, doubtful) {
		return nil
	}
	return parts
}

// mends are applied in turn, each to what the one before has made.
var mends = []func(string) string{
	strings.TrimSpace, dropStrayBracket, dropArgumentName, dropQuotes, dropPrefixMark, dropQuotes, closeUpBraces, useSlashes, useAnchor,
}

func dropStrayBracket(text string) string {
	if strings.Count(text, ")") > strings.Count(text, "(") {
		return strings.TrimSuffix(text, ")")
	}
	return text
}

func closeUpBraces(text string) string {
	if !strings.Contains(text, " ") {
		return text
	}
	return braces.ReplaceAllStringFunc(text, func(list string) string {
		return "{" + spacedComma.ReplaceAllString(strings.TrimSpace(list[1:len(list)-1]), ",") + "}"
	})
}

func dropArgumentName(text string) string {
	at := strings.IndexAny(text, ":=")
	if at > 0 && slices.Contains(argumentNames, strings.TrimSpace(text[:at])) {
		return strings.TrimSpace(text[at+1:])
	}
	return text
}

func dropQuotes(text string) string { return quoted.ReplaceAllString(text, "$1$2$3") }

// dropPrefixMark drops the ":*" that rules for shell commands end in.
func dropPrefixMark(text string) string { return strings.TrimSpace(strings.TrimSuffix(text, ":*")) }

func useSlashes(text string) string {
	if !strings.Contains(text, `\`) || escapeOnPurpose.MatchString(text) {
		return text
	}
	return strings.ReplaceAll(text, `\`, "/")
}

func useAnchor(text string) string {
	first, rest, _ := strings.Cut(strings.TrimLeft(text, "/"), "/")
	if !strings.ContainsAny(first, "$%") {
		return namedHome.ReplaceAllString(text, "~/$1")
	}
	for _, v := range variables {
		if first == "$"+v.name || first == "${"+v.name+"}" || first == "%"+v.name+"%" {
			return v.anchor + rest
		}
	}
	return text
}
