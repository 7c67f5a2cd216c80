package tokens

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// LeftOut reports whether a variable with this value is kept from the view.
type LeftOut func(name, value string) bool

// A span is a part of a script, and what takes its place.
type span struct {
	start, end int
	with       string
}

const (
	emptyWord = "''"
	// looseValue is a value as it looks where no parser can tell: in a comment, an alias or a string for eval.
	looseValue = `\\?"[^"\n]*"|'[^'\n]*'|[^\s;&|'"()}` + "`]" + `[^\s;&|'"()` + "`]*"
)

var (
	looseAssignment = lazy(`\b([A-Za-z_]\w*)(?:\+|:)?=(` + looseValue + `)`)
	anyAssignment   = lazy(`\b([A-Za-z_]\w*)(?:\+|:)?=`)
	// setCommand is an assignment of fish, of its store of universal variables, or of csh.
	setCommand = lazy(`\b(?:set|setenv|SETUVAR)(?:[ \t]+-[\w-]+)*[ \t]+([A-Za-z_]\w*)(?::|(?:[ \t]|\\\r?\n)+(?:=[ \t]*)?)` +
		`((?:"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\]|\\(?s:.))*'|\([^()]*\)|\\(?s:.)|[^\n;&|'"()\\])+)`)
	// computed is a value that a variable or a command gives, perhaps with the rest of a path after it.
	computed = lazy(`^\\?"?(\\?\$[\w@*]+|\\?\$\{\w+(:?-)?\}|\$?\(.*|\$$|` + "`.*" + `)(/[\w./-]*)?\\?"?\s*$`)
)

// Shell returns the [Stripper] of the start-up files of sh, bash, ksh and zsh.
func Shell(leftOut LeftOut) Stripper {
	return func(text string) (string, error) {
		// Most files have no such assignment, and so need no parser that may not know all of their syntax.
		if !mayAssign(text, leftOut) {
			return text, nil
		}
		file, err := parseShell(text)
		if err != nil {
			return "", err
		}
		spans, seen := assignedSpans(file, text, leftOut)
		for _, loose := range matchedSpans(looseAssignment(), text, "", leftOut) {
			if !seen[loose.start] {
				spans = append(spans, loose)
			}
		}
		shown := replace(text, spans)
		if _, err := parseShell(shown); err != nil {
			return "", errors.New("it would not run with its secrets taken out")
		}
		return shown, nil
	}
}

// Fish returns the [Stripper] of the start-up files of fish and csh, which set variables with a command.
func Fish(leftOut LeftOut) Stripper {
	return func(text string) (string, error) {
		return replace(text, append(matchedSpans(setCommand(), text, emptyWord, leftOut), matchedSpans(looseAssignment(), text, "", leftOut)...)), nil
	}
}

func mayAssign(text string, leftOut LeftOut) bool {
	const longestURL = 2048
	return slices.ContainsFunc(anyAssignment().FindAllStringSubmatchIndex(text, -1), func(at []int) bool {
		name, rest := text[at[2]:at[3]], text[at[1]:min(len(text), at[1]+longestURL)]
		line, _, _ := strings.Cut(rest, "\n")
		return !isScriptsOwn(name) && leftOut(name, line)
	})
}

// isScriptsOwn reports whether a name is one that scripts give to a key press or an index, and could not run without.
func isScriptsOwn(name string) bool { return name == "key" || name == "keys" }

func parseShell(text string) (file *syntax.File, err error) {
	for _, language := range []syntax.LangVariant{syntax.LangZsh, syntax.LangBash} {
		if parsed, failure := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(text), ""); failure == nil {
			file = parsed
		} else if parse, ok := errors.AsType[syntax.ParseError](failure); ok {
			err = badLine(int(parse.Pos.Line()))
		}
	}
	if file != nil {
		return file, nil
	}
	return nil, cmp.Or(err, errors.New("it is not a script of bash or zsh"))
}

// assignedSpans returns the literal values that the script gives to variables that are left out, and where every value starts.
func assignedSpans(file *syntax.File, text string, leftOut LeftOut) (spans []span, seen map[int]bool) {
	seen = map[int]bool{}
	note := func(name *syntax.Lit, value syntax.Node, isLiteral bool, with string) {
		start, end := int(value.Pos().Offset()), int(value.End().Offset())
		if name == nil || start > end || end > len(text) {
			return
		}
		seen[start] = true
		if isLiteral && !isScriptsOwn(name.Value) && leftOut(name.Value, text[start:end]) {
			spans = append(spans, span{start, end, with})
		}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Array != nil {
				note(node.Name, node.Array, true, "()")
			} else if node.Value != nil {
				note(node.Name, node.Value, hasLiteral(node.Value.Parts), emptyWord)
			}
		case *syntax.ParamExp:
			assigns := []syntax.ParExpOperator{syntax.AssignUnset, syntax.AssignUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull}
			if node.Exp != nil && node.Exp.Word != nil && slices.Contains(assigns, node.Exp.Op) {
				note(node.Param, node.Exp.Word, hasLiteral(node.Exp.Word.Parts), "")
			}
		}
	}
	return spans, seen
}

// hasLiteral reports whether a word spells out some of its value, other than the rest of a path that a variable starts.
func hasLiteral(parts []syntax.WordPart) bool {
	for i, part := range parts {
		literal := false
		switch part := part.(type) {
		case *syntax.Lit:
			literal = i == 0 || !strings.HasPrefix(part.Value, "/") || strings.Contains(part.Value, "@")
		case *syntax.SglQuoted:
			literal = part.Value != ""
		case *syntax.DblQuoted:
			literal = hasLiteral(part.Parts)
		case *syntax.ParamExp:
			literal = part.Exp != nil && part.Exp.Word != nil && hasLiteral(part.Exp.Word.Parts)
		}
		if literal {
			return true
		}
	}
	return false
}

// matchedSpans returns the literal values of variables that are left out, by a pattern that captures a name and a value.
func matchedSpans(pattern *regexp.Regexp, text, with string, leftOut LeftOut) (spans []span) {
	for from := 0; ; {
		at := pattern.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return spans
		}
		name, start, end := text[from+at[2]:from+at[3]], from+at[4], from+at[5]
		value := text[start:end]
		from = start
		// An alias may hold a URL with a password, and is no variable.
		isAlias := strings.HasSuffix(text[:start], "alias "+name+"=")
		if isAlias || isScriptsOwn(name) || strings.Trim(value, `"' `) == "" || computed().MatchString(value) || !leftOut(name, value) {
			continue
		}
		if text[start-1] == ':' { // fish_variables has no quotes.
			spans = append(spans, span{start, end, ""})
		} else {
			spans = append(spans, span{start, end, with})
		}
		from = end
	}
}

// replace applies spans, of which the first to start takes in those that it overlaps.
func replace(text string, spans []span) string {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var shown strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			shown.WriteString(text[done:s.start] + s.with)
		}
		done = max(done, s.end)
	}
	return shown.String() + text[done:]
}
