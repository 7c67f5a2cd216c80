package briefing

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tailscale/hujson"
)

// mergeJSON adds one JSON text to another, which may have comments. Objects are joined by name, and lists end to end.
func mergeJSON(own, addition []byte) ([]byte, error) {
	if len(bytes.TrimSpace(own)) == 0 {
		return addition, nil
	}
	var values [2]any
	for i, text := range [][]byte{own, addition} {
		text, err := hujson.Standardize(bytes.TrimPrefix(text, []byte("\ufeff")))
		if err != nil {
			return nil, err
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&values[i]); err != nil {
			return nil, err
		}
	}
	merged, err := merge(values[0], values[1])
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}

func merge(own, addition any) (merged any, err error) {
	switch own := own.(type) {
	case nil:
		return addition, nil
	case []any:
		if items, ok := addition.([]any); ok {
			return append(own, items...), nil
		}
	case map[string]any:
		if members, ok := addition.(map[string]any); ok {
			for name, value := range members {
				if own[name], err = merge(own[name], value); err != nil {
					return nil, err
				}
			}
			return own, nil
		}
	}
	return nil, errors.New("it has a setting of an unexpected type")
}
