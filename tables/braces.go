package tables

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// countAlternatives says how many globs a glob's braces stand for, without making them.
// It stops counting just past maxAlternatives.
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
			outer.current = min(outer.current*(top.finished+top.current), maxAlternatives+1)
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
	// From each brace, and each comma within braces, reading goes on at these offsets.
	jumps := make([][]int, len(glob))
	var open [][]int // of each open group, the offsets of its brace and its commas
	for at, token := range tokens(glob) {
		top := len(open) - 1
		switch {
		case token == "{":
			open = append(open, []int{at})
		case token == "," && top >= 0:
			open[top] = append(open[top], at)
		case token == "}" && top >= 0:
			brace, commas := open[top][0], open[top][1:]
			jumps[brace], jumps[at] = []int{brace + 1}, []int{at + 1}
			for _, comma := range commas {
				jumps[brace], jumps[comma] = append(jumps[brace], comma+1), jumps[at]
			}
			open = open[:top]
		}
	}
	var globs []string
	var read func(at int, sofar []byte)
	read = func(at int, sofar []byte) {
		for ; at < len(glob) && jumps[at] == nil; at++ {
			sofar = append(sofar, glob[at])
		}
		if at == len(glob) {
			globs = append(globs, string(sofar))
			return
		}
		for _, next := range jumps[at] {
			read(next, sofar)
		}
	}
	read(0, make([]byte, 0, len(glob)))
	return globs
}
