package tokens

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// TOML is the [Stripper] of uv's and Cargo's settings.
func TOML(text string) (string, error) {
	if mayNestDeeply(text) {
		return "", errTooManyTables
	}
	var root map[string]any
	if _, err := toml.Decode(text, &root); err != nil {
		if parse, ok := errors.AsType[toml.ParseError](err); ok {
			return "", badLine(parse.Position.Line)
		}
		return "", errors.New("it is not TOML")
	}
	whole, err := encodeTOML(root)
	if err != nil {
		return "", err
	}
	shown, err := encodeTOML(cleanTOML("", root))
	return choose(text, whole, shown), err
}

var errTooManyTables = errors.New("it has more tables and lists than settings need")

// mayNestDeeply bounds the parser's time, which grows much faster than the depth. It counts marks wherever they stand, so no string can mislead it.
func mayNestDeeply(text string) bool {
	const mostTables, mostLists, mostDotsInALine = 256, 4096, 256
	hasManyDots := func(line string) bool { return strings.Count(line, ".") > mostDotsInALine }
	return strings.Count(text, "{") > mostTables || strings.Count(text, "[") > mostLists || slices.ContainsFunc(strings.Split(text, "\n"), hasManyDots)
}

// choose returns text if it has no comment and its encoding lost nothing to cleaning. Otherwise it returns the clean encoding.
func choose(text, whole, shown string) string {
	if shown == whole && strings.Count(text, "#") == strings.Count(whole, "#") {
		return text
	}
	return shown
}

func encodeTOML(root any) (string, error) {
	var out strings.Builder
	encoder := toml.NewEncoder(&out)
	encoder.Indent = ""
	if encoder.Encode(root) != nil {
		return "", errors.New("it cannot be written as TOML")
	}
	return out.String(), nil
}

// cleanTOML returns a value less its credentials, or nil if it is one.
func cleanTOML(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		// Cargo's [env] has NAME = { value = "..." }.
		if inner, isText := value["value"].(string); isText && isCredential(name, inner) {
			return nil
		}
		clean := map[string]any{}
		for key, inner := range value {
			if inner = cleanTOML(key, inner); inner != nil {
				clean[cleanValue("", key)] = inner
			}
		}
		return clean
	case []map[string]any:
		return cleanList(name, value)
	case []any:
		return cleanList(name, value)
	}
	if isCredential(name, fmt.Sprint(value)) {
		return nil
	}
	if text, isText := value.(string); isText {
		return cleanValue(name, text)
	}
	return value
}

func cleanList[T any](name string, list []T) []any {
	clean := []any{}
	for _, item := range list {
		if item := cleanTOML(name, item); item != nil {
			clean = append(clean, item)
		}
	}
	return clean
}

var (
	errNotYAML     = errors.New("it is not one YAML mapping")
	errSecretAlias = errors.New("a credential in it is shared through a YAML anchor")
)

// YAML is the [Stripper] of .yarnrc.yml.
func YAML(text string) (string, error) {
	var root, more yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return choose(text, "", ""), nil
	}
	if err != nil || !errors.Is(decoder.Decode(&more), io.EOF) || root.Content[0].Kind != yaml.MappingNode {
		return "", errNotYAML
	}
	dropComments(&root)
	whole, err := yaml.Marshal(&root)
	if err != nil {
		return "", errNotYAML
	}
	if err := cleanYAML("", &root); err != nil {
		return "", err
	}
	shown, err := yaml.Marshal(&root)
	if err != nil {
		return "", errNotYAML
	}
	return choose(text, string(whole), string(shown)), nil
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, child := range node.Content {
		dropComments(child)
	}
}

func cleanYAML(name string, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		node.Value = cleanValue(name, node.Value)
	}
	step := 1
	if node.Kind == yaml.MappingNode {
		step = 2 // Its content is each key, and then its value.
	}
	var kept []*yaml.Node
	for i := 0; i < len(node.Content); i += step {
		key, value := node.Content[i], node.Content[i+step-1]
		if key != value {
			name, key.Value = key.Value, cleanValue("", key.Value)
		}
		if len(value.Content) == 0 && isCredential(name, value.Value) {
			if value.Kind == yaml.AliasNode || value.Anchor != "" {
				return errSecretAlias
			}
			continue
		}
		if err := cleanYAML(name, value); err != nil {
			return err
		}
		kept = append(kept, node.Content[i:i+step]...)
	}
	node.Content = kept
	return nil
}
