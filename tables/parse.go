package tables

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/denyfs/denyfs/internal/unseen"
)

var (
	// ErrOtherTool marks a rule for a tool that opens no path, such as Bash(…). It is to be left out.
	ErrOtherTool = errors.New("not a rule about files")
	// ErrUnknownTool marks a rule whose tool name neither denyfs nor Claude Code has.
	ErrUnknownTool = errors.New("unknown tool name")
)

// fileTool is a tool whose argument is a path.
type fileTool struct {
	name string
	face Face
	// odd marks a tool that is only another way to spell a face. Bare, it names itself and not every path.
	odd bool
}

var fileTools = []fileTool{
	{"Read", Read, false},
	{"Edit", Write, false},
	{"Write", Write, false},
	{"MultiEdit", Write, true},
	{"NotebookEdit", Write, true},
	{"NotebookRead", Read, true},
}

// otherTools are Claude Code's remaining tools. Those of MCP servers are known by their prefix.
var otherTools = strings.Fields(`* Agent Artifact AskUserQuestion Bash BashOutput Cd CronCreate CronDelete CronList
	EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree Glob Grep KillBash KillShell ListMcpResourcesTool LS LSP
	MCPSearch Monitor PowerShell PushNotification ReadMcpResourceTool RemoteTrigger ScheduleWakeup SendMessage Skill
	SlashCommand Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead
	TodoWrite ToolSearch WebFetch WebSearch Workflow`)

const mcpPrefix = "mcp__"

// secondRule finds the seam in "Read(a), Read(b)", which as one pattern would guard neither.
var secondRule = regexp.MustCompile(`\)[\s,;]*(Read|Edit|Write)\(`)

// looseSeam is any other place where a second rule may start, as in "read(a), Bash(b)". It may as well be part of a name.
var looseSeam = regexp.MustCompile(`\)[\s,;]*(\w+\()`)

// Parts returns the rules that a deny or ask row may have been meant as, if it looks like several.
func (r *Row) Parts() (parts []string) {
	start := 0
	for _, seam := range looseSeam.FindAllStringSubmatchIndex(r.Rule, maxListed) {
		parts, start = append(parts, r.Rule[start:seam[0]+1]), seam[2]
	}
	if parts == nil || !r.Guards() {
		return nil
	}
	return append(parts, r.Rule[start:])
}

// Parse reads one rule, such as Read(secrets/**). Its error quotes the rule but not the source.
func Parse(effect Effect, rule string, from Origin) (Row, error) {
	row := from.row(effect, rule)
	if err := row.parse(from.Flag); err != nil {
		return Row{}, fmt.Errorf("rule %.80q: %w", rule, err)
	}
	return row, nil
}

func (from Origin) row(effect Effect, rule string) Row {
	return Row{
		Rule: rule, Source: from.Source, Effect: effect, kind: from.Kind, With: from.With, inProject: from.InProject,
		slash: from.Slash, relative: from.Relative, file: from.File, caseSensitive: from.CaseSensitive,
	}
}

func (r *Row) parse(flag bool) error {
	face, text, err := splitRule(strings.TrimSpace(r.Rule), flag, r.Effect == Allow)
	if err != nil {
		return err
	}
	if r.Effect != Allow {
		text = strings.TrimSpace(text)
	}
	r.Face = face
	return r.setPattern(text)
}

func (r *Row) setPattern(text string) error {
	r.text, r.negated = strings.CutPrefix(text, "!")
	switch {
	case r.text == "":
		return errors.New("the pattern is empty: name a path, or write ** for every path")
	case strings.ContainsRune(r.text, 0):
		return errors.New("no path holds a NUL character: remove it")
	case r.Effect == Allow && r.negated:
		return errors.New("an allow row cannot be negated: write a deny row for that path")
	case r.Effect == Allow && !doublestar.ValidatePattern(r.text):
		return errors.New(`the glob is not valid: close its brackets and braces, or put \ before them`)
	case r.negated && strings.HasSuffix(r.text, "/"):
		r.covers = coverFolder
	}
	return cmp.Or(r.checkMask(), checkLimits(r.text))
}

// splitRule takes a rule apart into its face and its pattern.
func splitRule(rule string, flag, strict bool) (Face, string, error) {
	name, rest, open := strings.Cut(rule, "(")
	if !strict {
		name, rest = unseen.Strip(name), strings.TrimRightFunc(rest, unseen.Is)
	}
	pattern, closed := strings.CutSuffix(rest, ")")
	at := slices.IndexFunc(fileTools, func(t fileTool) bool { return strings.EqualFold(t.name, strings.TrimSpace(name)) })
	if at < 0 {
		if flag && (!closed || !isToolName(name)) {
			return Read, rule, nil
		}
		return Read, "", notAFileTool(strings.TrimSpace(name), open && !closed)
	}
	tool := fileTools[at]
	usual := name == tool.name && !tool.odd
	switch {
	case !open && flag && !usual:
		return Read, rule, nil
	case !open && tool.odd:
		return Read, "", ErrOtherTool
	case strict && !usual:
		return Read, "", fmt.Errorf("an allow row must be spelled exactly: write %s", Spell(tool.face, "PATTERN"))
	case !open:
		return tool.face, "**", nil
	case !closed || secondRule.MatchString(unseen.Strip(pattern)):
		return Read, "", errors.New("it must be one tool name and one pattern in parentheses, as in Read(.env)")
	}
	return tool.face, pattern, nil
}

// notAFileTool says why a rule that starts with name gives no row.
func notAFileTool(name string, unclosed bool) error {
	const fix = "write Read(PATTERN) or Edit(PATTERN)"
	switch {
	case strings.HasPrefix(name, mcpPrefix),
		slices.ContainsFunc(otherTools, func(tool string) bool { return strings.EqualFold(tool, name) }):
		return ErrOtherTool
	case isToolName(name) && !unclosed:
		return fmt.Errorf("%w: %s", ErrUnknownTool, fix)
	}
	return errors.New("it names no tool: " + fix)
}

func isToolName(name string) bool {
	foreign := func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	return name != "" && !strings.ContainsFunc(name, foreign)
}
