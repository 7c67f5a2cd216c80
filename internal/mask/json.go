package mask

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/tailscale/hujson"
)

// JSON returns the same shape, with each string masked and each number 0. It takes comments, and leaves them out.
func JSON(data []byte) ([]byte, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if tooDeep(data) {
		return nil, errors.New("it is nested too deeply")
	}
	// A last comment needs its line's end.
	top, err := hujson.Parse(append(data[:len(data):len(data)], '\n'))
	if err != nil {
		return nil, errors.New("it is not valid JSON") // The parser's own words quote the text.
	}
	blank(&top)
	top.Minimize()
	// The file's own layout may line values up, and so tell their lengths.
	var masked bytes.Buffer
	if err := json.Indent(&masked, top.Pack(), "", "  "); err != nil {
		return nil, errors.New("it is not valid JSON")
	}
	return append(masked.Bytes(), '\n'), nil
}

func blank(v *hujson.Value) {
	switch value := v.Value.(type) {
	case *hujson.Object:
		for i := range value.Members {
			blank(&value.Members[i].Value)
		}
	case *hujson.Array:
		for i := range value.Elements {
			blank(&value.Elements[i])
		}
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			v.Value = hujson.String(Text)
		case '0':
			v.Value = hujson.Int(0)
		}
	}
}

// tooDeep bounds the parser's stack and the mask's indentation.
func tooDeep(data []byte) bool {
	const deepest = 32
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= deepest; i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case bytes.HasPrefix(data[i:], []byte("//")):
			i += skipTo(data[i:], "\n")
		case bytes.HasPrefix(data[i:], []byte("/*")):
			i += 2 + skipTo(data[i+2:], "*/") + 1
		case c == '[', c == '{':
			depth++
		case c == ']', c == '}':
			depth--
		}
	}
	return depth > deepest
}

func skipTo(data []byte, end string) int {
	before, _, _ := bytes.Cut(data, []byte(end))
	return len(before)
}
