package tables

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// countAlternatives says how many globs a glob's braces stand for, without making them.
// It stops counting just past MaxAlternatives.
func countAlternatives(glob string) int {
	if !strings.Contains(glob, "{") || !doublestar.ValidatePattern(glob) {
		return 1
	}
	type group struct{ finished, current int }
	open := []group{{current: 1}}
	for _, token := range tokens(glob) {
		top := &open[len(open)-1]
		switch {
		case token == "{":
			open = append(open, group{current: 1})
		case token == "," && len(open) > 1:
			top.finished, top.current = top.finished+top.current, 1
		case token == "}" && len(open) > 1:
			open = open[:len(open)-1]
			outer := &open[len(open)-1]
			outer.current = min(outer.current*(top.finished+top.current), MaxAlternatives+1)
		}
	}
	return open[0].current
}

// bracesSpanSegments reports whether some braces hold a slash or a **, and so cannot be matched a name at a time.
func bracesSpanSegments(glob string) bool {
	depth := 0
	for at, token := range tokens(glob) {
		switch {
		case token == "{":
			depth++
		case token == "}":
			depth--
		case depth > 0 && (token == "/" || token == `\/` || strings.HasPrefix(glob[at:], "**")):
			return true
		}
	}
	return false
}

// expandBraces returns the globs that a valid glob's braces stand for.
func expandBraces(glob string) []string {
	type group struct{ finished, current []string }
	open := []group{{current: []string{""}}}
	start := 0
	for at, token := range tokens(glob) {
		if token != "{" && (len(open) == 1 || token != "," && token != "}") {
			continue
		}
		top := &open[len(open)-1]
		top.current = product(top.current, glob[start:at])
		start = at + 1
		switch token {
		case "{":
			open = append(open, group{current: []string{""}})
		case ",":
			top.finished, top.current = append(top.finished, top.current...), []string{""}
		case "}":
			open = open[:len(open)-1]
			outer := &open[len(open)-1]
			outer.current = product(outer.current, append(top.finished, top.current...)...)
		}
	}
	return product(open[0].current, glob[start:])
}

// product returns each prefix joined to each suffix.
func product(prefixes []string, suffixes ...string) []string {
	if len(suffixes) == 1 && suffixes[0] == "" {
		return prefixes
	}
	joined := make([]string, 0, len(prefixes)*len(suffixes))
	for _, prefix := range prefixes {
		for _, suffix := range suffixes {
			joined = append(joined, prefix+suffix)
		}
	}
	return joined
}
