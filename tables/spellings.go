package tables

import (
	"regexp"
	"slices"
	"strings"
)

// argumentNames are the labels that people copy from a tool's input, as in Read(file_path:.env).
var argumentNames = []string{"file_path", "notebook_path", "path"}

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
var escapeOnPurpose = regexp.MustCompile(`^\\[*!]|\\[][}? ]`)

// spellings returns a deny or ask pattern as written, and then what it may have been meant as.
func spellings(text string) []string {
	found := []string{text}
	for _, mend := range []func(string) string{dropArgumentName, dropQuotes, dropPrefixMark, useSlashes, useAnchor} {
		text = mend(text)
		if text != "" && !slices.Contains(found, text) && checkLimits(text) == nil {
			found = append(found, text)
		}
	}
	return found
}

func dropArgumentName(text string) string {
	at := strings.IndexAny(text, ":=")
	if at > 0 && slices.Contains(argumentNames, strings.TrimSpace(text[:at])) {
		return strings.TrimSpace(text[at+1:])
	}
	return text
}

func dropQuotes(text string) string {
	if len(text) > 2 && text[0] == text[len(text)-1] && strings.IndexByte("\"'`", text[0]) >= 0 {
		return text[1 : len(text)-1]
	}
	return text
}

// dropPrefixMark drops the ":*" that rules for shell commands end in.
func dropPrefixMark(text string) string { return strings.TrimSuffix(text, ":*") }

func useSlashes(text string) string {
	if !strings.Contains(text, `\`) || escapeOnPurpose.MatchString(text) {
		return text
	}
	return strings.ReplaceAll(text, `\`, "/")
}

func useAnchor(text string) string {
	first, rest, _ := strings.Cut(text, "/")
	if !strings.ContainsAny(first, "$%") {
		return text
	}
	for _, v := range variables {
		if first == "$"+v.name || first == "${"+v.name+"}" || first == "%"+v.name+"%" {
			return v.anchor + rest
		}
	}
	return text
}
