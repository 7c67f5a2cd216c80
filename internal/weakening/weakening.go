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
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
)

// MaxSize bounds the settings that can be compared.
const MaxSize = 4 << 20

// maxDepth is more keys than any setting has.
const maxDepth = 16

var errUnparsed = errors.New("the agent might not be able to read it")

// A setting is one value, under keys that are joined with slashes. A list has one for each element.
type setting struct {
	keys, value string
	// exact has the keys and the value's type too, since the agent passes over what has the wrong shape.
	exact string
}

func (s setting) String() string { return fmt.Sprintf("`%.200s` in `%.200s`", s.value, s.keys) }

// A format is the strictest in which a text parses.
type format uint8

const (
	unparsed format = iota
	plainJSON
	commentedJSON
	plainTOML
)

// Check returns why the new version is weaker, or nil if it is not. An empty version is a missing file.
func Check(before, after []byte) error {
	old, oldFormat := parse(before)
	next, nextFormat := parse(after)
	readable := nextFormat == oldFormat || nextFormat == plainJSON && oldFormat == commentedJSON
	for _, s := range sorted(old) {
		switch {
		case !matchesAny(guards, s):
		case !next[s] && nextFormat != unparsed:
			return fmt.Errorf("it drops %s", s)
		case !readable:
			return errUnparsed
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
	return slices.SortedFunc(maps.Keys(settings), func(a, b setting) int { return strings.Compare(a.exact, b.exact) })
}

func parse(text []byte) (map[setting]bool, format) {
	top, format := decode(bytes.TrimPrefix(text, []byte("\ufeff")))
	settings := map[setting]bool{}
	flatten(settings, nil, top)
	return settings, format
}

func decode(text []byte) (top map[string]any, _ format) {
	if json.Unmarshal(text, &top) == nil {
		return top, plainJSON
	}
	if plain, err := hujson.Standardize(bytes.Clone(text)); err == nil && json.Unmarshal(plain, &top) == nil {
		return top, commentedJSON
	}
	if toml.Unmarshal(text, &top) == nil {
		return top, plainTOML
	}
	return nil, unparsed
}

func flatten(into map[setting]bool, keys []string, value any) {
	add := func(one any) {
		into[setting{strings.Join(keys, "/"), fmt.Sprint(one), fmt.Sprintf("%q %T %#v", keys, value, one)}] = true
	}
	switch value := value.(type) {
	case map[string]any:
		if len(keys) == maxDepth {
			return
		}
		for key, inner := range value {
			flatten(into, append(slices.Clip(keys), key), inner)
		}
	case []any:
		for _, element := range value {
			add(element)
		}
	default:
		add(value)
	}
}
