package rulesrc

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/tables"
)

var (
	errTooManyRows = fmt.Errorf("%w of 20,000 rows: join some with wildcards", tables.ErrLimit)
	errRowShape    = errors.New(`a row is "Read(PATTERN)", or {"rule": "Read(PATTERN)", "caseSensitive": true}; a mask row may also have "with": "NAME"`)
)

// unescaped undoes what JSON makes of a Windows path such as keys\token.txt.
var unescaped = strings.NewReplacer("\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// written is a row as a list holds it.
type written struct {
	rule, with    string
	caseSensitive bool
}

func (p *parser) readList(value *hujson.Value, effect tables.Effect, in block) error {
	list, ok := value.Value.(*hujson.Array)
	if !ok {
		return p.reject(value, effect, effect.String(), fmt.Errorf("%q is not a list: put its rules in [ ]", effect))
	}
	for i := range list.Elements {
		if p.rows++; p.rows > tables.MaxRows {
			return p.errorAt(list.Elements[i].StartOffset, errTooManyRows)
		}
		if err := p.readRow(&list.Elements[i], effect, in); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readRow(value *hujson.Value, effect tables.Effect, in block) error {
	w, err := rowOf(value)
	if err != nil {
		return p.reject(value, effect, fmt.Sprintf("%.80s", p.bytes[value.StartOffset:value.EndOffset]), err)
	}
	from := tables.Origin{
		Source: p.source(value.StartOffset), File: p.scope,
		Slash: in.slash, Relative: in.relative, CaseSensitive: w.caseSensitive, Kind: p.kind,
		InProject: p.inProject, With: w.with,
	}
	row, err := tables.Parse(effect, w.rule, from)
	leftOut := cmp.Or(in.leftOut, p.withheld[effect])
	if effect == tables.Allow {
		leftOut = cmp.Or(leftOut, in.noAllows)
	}
	notBorrowed := p.whyNotBorrowed(w.rule, &row, err == nil)
	switch {
	case notBorrowed != "":
		p.leaveOut(effect, w.rule, from.Source, cmp.Or(leftOut, notBorrowed))
	case errors.Is(err, tables.ErrOtherTool):
		p.leaveOut(effect, w.rule, from.Source, cmp.Or(in.leftOut, otherTool))
	case err != nil:
		return p.reject(value, effect, w.rule, err)
	case undecoded(w.rule):
		return p.reject(value, effect, w.rule, fmt.Errorf("rule %.80q: %w", w.rule, errNotUnicode))
	case leftOut != "":
		p.leaveOut(effect, w.rule, from.Source, leftOut)
	default:
		p.add(row, from)
		p.addAsTyped(row, from)
		p.addInProject(row, from)
	}
	return nil
}

// addAsTyped also guards the path that was typed, where JSON took one of its backslashes for an escape.
func (p *parser) addAsTyped(row tables.Row, from tables.Origin) {
	rule := strings.TrimSpace(row.Rule)
	if typed := unescaped.Replace(rule); row.Guards() && typed != rule {
		if row, err := tables.Parse(row.Effect, typed, from); err == nil {
			p.add(row, from)
		}
	}
}

// reject makes the file unreadable if what could not be understood may have been meant to guard something.
// Anything else is left out, which can only narrow access.
func (p *parser) reject(at *hujson.Value, effect tables.Effect, rule string, err error) error {
	wanted := p.withheld[effect] == ""
	unreadable := wanted && (effect != tables.Allow || errors.Is(err, tables.ErrLimit))
	if errors.Is(err, tables.ErrUnknownTool) {
		unreadable = !p.claude
	}
	if unreadable {
		return p.errorAt(at.StartOffset, err)
	}
	p.leaveOut(effect, rule, p.source(at.StartOffset), cmp.Or(p.withheld[effect], err.Error()))
	return nil
}

func rowOf(value *hujson.Value) (written, error) {
	if rule, ok := stringOf(value); ok {
		return written{rule: rule}, nil
	}
	if memberOf(value, "rule") == nil {
		return written{}, errRowShape
	}
	var w written
	for key, member := range members(value) {
		text, isText := stringOf(&member.Value)
		switch kind := member.Value.Value.Kind(); {
		case key == "rule" && isText:
			w.rule = text
		case key == "with" && text != "":
			w.with = text
		case key == "caseSensitive" && (kind == 't' || kind == 'f'):
			w.caseSensitive = kind == 't'
		default:
			return written{}, fmt.Errorf("%.80q is unknown or of the wrong type: %w", key, errRowShape)
		}
	}
	return w, nil
}
