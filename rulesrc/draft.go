package rulesrc

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/denyfs/denyfs/tables"
)

const indentUnit = "  "

// draft is the syntax tree of a rule file that is being edited.
// To hujson, a last value whose AfterExtra is not nil has a trailing comma.
type draft struct {
	top     *hujson.Value
	newline string
	// project is as in an Editor.
	project string
}

// newDraft starts an empty object if the file holds nothing but comments.
func newDraft(name string, data []byte) (*draft, error) {
	t, err := decode(name, data)
	if err != nil {
		return nil, err
	}
	if undecoded(string(t.bytes)) {
		return nil, fmt.Errorf("%s: %w", name, errNotUnicode) // Saving it would lose those bytes.
	}
	d := &draft{newline: "\n"}
	if bytes.Contains(t.bytes, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	if d.top, err = t.syntax(); d.top != nil || err != nil {
		return d, err
	}
	comments := bytes.TrimSpace(t.bytes)
	if len(comments) > 0 {
		comments = slices.Concat(comments, []byte(d.newline))
	}
	d.top = &hujson.Value{BeforeExtra: comments, Value: &hujson.Object{}, AfterExtra: []byte(d.newline)}
	return d, nil
}

// blocks returns the keys that lead to each object of lists that is being edited. There is at least one, which may not exist yet.
func (d *draft) blocks() (blocks [][]string) {
	if d.project == "" {
		return [][]string{{"permissions"}}
	}
	for key := range members(memberOf(d.top, "projects")) {
		if ours, _ := leadTogether(key, d.project); ours && filepath.IsAbs(key) {
			blocks = append(blocks, []string{"projects", key})
		}
	}
	return append(blocks, []string{"projects", d.project})
}

// add reports whether it changed anything. It leaves a file of the wrong shape for the parser to explain.
func (d *draft) add(effect tables.Effect, rule string) bool {
	block, keys := d.top, d.blocks()[0]
	for depth, key := range keys {
		block = d.addMember(block, depth, key, &hujson.Object{})
	}
	list, ok := d.addMember(block, len(keys), effect.String(), &hujson.Array{}).Value.(*hujson.Array)
	if !ok || endsWith(list, effect, rule) {
		return false
	}
	added := hujson.Value{Value: hujson.String(rule)}
	var lead hujson.Extra
	if n := len(list.Elements); n > 0 {
		last := &list.Elements[n-1]
		lead, added.AfterExtra = append(hujson.Extra{}, last.BeforeExtra...), commaAfter(last)
	}
	added.BeforeExtra, list.AfterExtra = d.makeRoom(lead, list.AfterExtra, len(keys)+1)
	list.Elements = append(list.Elements, added)
	return true
}

// endsWith reports whether adding rule would change nothing: it is there, and no later row undoes any of it.
func endsWith(list *hujson.Array, effect tables.Effect, rule string) bool {
	negated := func(rule string) bool {
		row, err := tables.Parse(effect, rule, tables.Origin{})
		return err == nil && row.Negated()
	}
	adding := negated(rule)
	for i := range slices.Backward(list.Elements) {
		w, _ := rowOf(&list.Elements[i])
		if w == (written{rule: rule}) {
			return true
		}
		if negated(w.rule) != adding {
			break
		}
	}
	return false
}

// addMember returns the value of key in parent, which it first sets to fresh if there is none.
func (d *draft) addMember(parent *hujson.Value, depth int, key string, fresh hujson.ValueTrimmed) *hujson.Value {
	if value := memberOf(parent, key); value != nil {
		return value
	}
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		return parent
	}
	added := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: fresh},
	}
	var lead hujson.Extra
	if n := len(object.Members); n > 0 {
		last := &object.Members[n-1]
		lead, added.Value.AfterExtra = append(hujson.Extra{}, last.Name.BeforeExtra...), commaAfter(&last.Value)
	}
	added.Name.BeforeExtra, object.AfterExtra = d.makeRoom(lead, object.AfterExtra, depth)
	object.Members = append(object.Members, added)
	return &object.Members[len(object.Members)-1].Value
}

// commaAfter gives a new last value a trailing comma if the old one had one.
func commaAfter(last *hujson.Value) hujson.Extra {
	if last.AfterExtra == nil {
		return nil
	}
	return hujson.Extra{}
}

// makeRoom lays out a new last entry like the one before it, which lead precedes. Lead is nil if there is none.
// What stood before the closing bracket is divided, so that a comment stays on its line.
func (d *draft) makeRoom(lead, closing hujson.Extra, depth int) (before, after hujson.Extra) {
	comments := bytes.TrimRight(closing, " \t\r\n")
	after = closing[len(comments):]
	indent := strings.Repeat(indentUnit, depth+1)
	switch at := bytes.LastIndexByte(lead, '\n'); {
	case at >= 0:
		line := lead[at+1:]
		indent = string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
	case lead == nil && !bytes.ContainsRune(after, '\n'):
		after = []byte(d.newline + strings.Repeat(indentUnit, depth))
	case !bytes.ContainsRune(after, '\n'):
		return slices.Concat(comments, []byte(" ")), after
	}
	return slices.Concat(comments, []byte(d.newline+indent)), after
}

// remove takes out the row that add would have put in last, or else one that minds case. It reports whether there was one.
func (d *draft) remove(effect tables.Effect, rule string) bool {
	for _, keys := range d.blocks() {
		if d.removeFrom(append(keys, effect.String()), rule) {
			return true
		}
	}
	return false
}

func (d *draft) removeFrom(keys []string, rule string) bool {
	value := d.top
	for _, key := range keys {
		if value = memberOf(value, key); value == nil {
			return false
		}
	}
	list, ok := value.Value.(*hujson.Array)
	if !ok {
		return false
	}
	for _, wanted := range []written{{rule: rule}, {rule: rule, caseSensitive: true}} {
		for i := range slices.Backward(list.Elements) {
			if w, err := rowOf(&list.Elements[i]); err == nil && w == wanted {
				removeElement(list, i)
				return true
			}
		}
	}
	return false
}

// removeElement hands the comments around an element to what follows it.
func removeElement(list *hujson.Array, i int) {
	gone := list.Elements[i]
	list.Elements = slices.Delete(list.Elements, i, i+1)
	next := &list.AfterExtra
	if i < len(list.Elements) {
		next = &list.Elements[i].BeforeExtra
	} else if i > 0 && gone.AfterExtra != nil && list.Elements[i-1].AfterExtra == nil {
		list.Elements[i-1].AfterExtra = hujson.Extra{}
	}
	around := slices.Concat(gone.BeforeExtra, gone.AfterExtra)
	comments := bytes.TrimRight(around, " \t\r\n")
	switch rest := bytes.TrimLeft(*next, " \t"); {
	case bytes.HasPrefix(rest, []byte("\n")), bytes.HasPrefix(rest, []byte("\r\n")), len(comments) == 0 && len(*next) == 0:
		*next = slices.Concat(comments, *next)
	default:
		*next = slices.Concat(around, rest)
	}
}
