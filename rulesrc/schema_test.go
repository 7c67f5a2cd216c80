package rulesrc

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/denyfs/denyfs/tables"
)

const schemaPath = "../docs/rules.schema.json"

// The schema describes the plain way to write a file. So the parser must take every row of
// a file that the schema passes, and the schema must mark every file that the parser refuses.
func TestSchemaAgreesWithTheParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	must(t, err)
	rows := []string{
		`"Read"`, `"Write(a/**)"`, `"Edit(My Files (old))"`, `"Read()"`, `"Read(!)"`, `"Read(a"`, `"Raed(a)"`, `"a"`, `""`, `7`, `null`, `[]`, `{}`,
		`{"rule": "Read(a)"}`, `{"rule": "Read(a)", "caseSensitive": true}`, `{"rule": "Read(a)", "caseSensitive": 1}`,
		`{"rule": "Read(a)", "note": ""}`, `{"rule": 7}`, `{"caseSensitive": true}`,
		`{"rule": "Read(a)", "with": "b"}`, `{"rule": "Read(a)", "with": "b/c"}`, `{"rule": "Read(a)", "with": ".."}`, `{"rule": "Read(a)", "with": ""}`,
	}
	for _, row := range rows {
		for _, value := range []string{row, "[" + row + "]"} {
			for _, list := range []string{"deny", "ask", "allow", "mask", "denny"} {
				for _, frame := range []string{`{"permissions": {%q: %s}}`, `{"projects": {"/": {%q: %s}}}`, `{"projects": {"a": {%q: %s}}}`, `{%q: %s}`} {
					text := fmt.Sprintf(frame, list, value)
					instance, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
					must(t, err)
					c, parseErr := ruleFile{project: project{given: "/", canonical: "/"}}.parse("f", []byte(text))
					taken := parseErr == nil && c.leftOut == nil && (c.entries != nil || !strings.Contains(frame, `"a"`))
					if schemaErr := schema.Validate(instance); taken != (schemaErr == nil) {
						t.Errorf("%s\nparser: %v, left out %v\nschema: %v", text, parseErr, c.leftOut, schemaErr)
					}
				}
			}
		}
	}
}

func TestSchemaHasTheParsersKeysAndLimit(t *testing.T) {
	var schema struct {
		Defs struct {
			Lists struct{ Properties map[string]any }
			Rows  struct{ MaxItems int }
			Rule  struct{ Examples []string }
		} `json:"$defs"`
	}
	text, err := os.ReadFile(schemaPath)
	must(t, err)
	must(t, json.Unmarshal(text, &schema))
	want := slices.AppendSeq(append([]string{"run"}, agentKeys...), maps.Keys(effects))
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(schema.Defs.Lists.Properties)); !slices.Equal(got, want) {
		t.Errorf("the schema has the keys %q; want %q", got, want)
	}
	if got := schema.Defs.Rows.MaxItems; got != tables.MaxRows {
		t.Errorf("the schema allows %d rows", got)
	}
	examples := schema.Defs.Rule.Examples
	if c, err := (ruleFile{}).parse("f", []byte(lists(examples...))); len(examples) == 0 || len(c.entries) != len(examples) {
		t.Errorf("the examples give %q, %v", cited(c), err)
	}
}
