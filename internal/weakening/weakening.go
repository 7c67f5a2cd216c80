// Package weakening tells whether a new version of an agent's settings guards less than the old one.
package weakening

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
)

// MaxSize bounds the settings that can be compared.
const MaxSize = 4 << 20

// ErrUnparsed is the cause where the new version cannot be read, so that the agent would do without the old one's guards.
var ErrUnparsed = errors.New("it is not valid JSON or TOML")

// A setting is one value, under keys that are joined with slashes. A list has one for each element.
type setting struct{ keys, value string }

func (s setting) String() string { return fmt.Sprintf("`%.200s` in `%.200s`", s.value, s.keys) }

// Check returns why the new version is weaker, or nil if it is not. An empty version is a missing file.
func Check(before, after []byte) error {
	old, _ := parse(before) // What the agent cannot read guards nothing.
	next, err := parse(after)
	for _, s := range sorted(old) {
		switch {
		case next[s] || !matchesAny(guards, s):
		case err != nil:
			return ErrUnparsed
		default:
			return fmt.Errorf("it drops %s", s)
		}
	}
	for _, s := range sorted(next) {
		if !old[s] && matchesAny(holes, s) {
			return fmt.Errorf("it adds %s, which weakens the agent's own sandbox", s)
		}
	}
	return nil
}

// Unfinished reports whether text is the beginning of a JSON value, which a further write may complete.
func Unfinished(text []byte) bool {
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func matchesAny(patterns []pattern, s setting) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool {
		return doublestar.MatchUnvalidated(p.keys, s.keys) && (p.value == "" || doublestar.MatchUnvalidated(p.value, s.value))
	})
}

func sorted(settings map[setting]bool) []setting {
	return slices.SortedFunc(maps.Keys(settings), func(a, b setting) int {
		return slices.Compare([]string{a.keys, a.value}, []string{b.keys, b.value})
	})
}

func parse(text []byte) (map[setting]bool, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var top map[string]any
	plain, err := hujson.Standardize(bytes.Clone(text))
	if err == nil {
		err = json.Unmarshal(plain, &top)
	} else {
		err = toml.Unmarshal(text, &top)
	}
	if err != nil {
		return nil, err
	}
	settings := map[setting]bool{}
	for key, value := range top {
		flatten(settings, key, value)
	}
	return settings, nil
}

func flatten(into map[setting]bool, keys string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			flatten(into, keys+"/"+key, inner)
		}
	case []any:
		for _, element := range value {
			into[setting{keys, fmt.Sprint(element)}] = true
		}
	default:
		into[setting{keys, fmt.Sprint(value)}] = true
	}
}

