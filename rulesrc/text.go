package rulesrc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/denyfs/denyfs/tables"
)

const (
	maxNesting = 100
	// maxValues bounds the memory of the syntax tree. It leaves room for 20,000 rows written as objects.
	maxValues = 200_000
)

var errNotUnicode = errors.New("it holds bytes that are not UTF-8: save the file as UTF-8")

// text is a decoded rule file.
type text struct {
	name  string
	bytes []byte
	ends  []int32 // the offset of each line's end
}

func decode(name string, data []byte) (*text, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save the file as UTF-8", name, err)
	}
	t := &text{name: name, bytes: decoded}
	for i, c := range decoded {
		// A carriage return alone ends a line too, or a first comment would swallow the whole file.
		if c == '\r' && !bytes.HasPrefix(decoded[i:], []byte("\r\n")) {
			decoded[i] = '\n'
		}
		if decoded[i] == '\n' {
			t.ends = append(t.ends, int32(i))
		}
	}
	if at := bytes.IndexByte(decoded, 0); at >= 0 {
		return nil, t.errorAt(at, errors.New("it holds a NUL byte: save the file as UTF-8, or as UTF-16 with a byte-order mark"))
	}
	return t, nil
}

// source returns "file:line" for an offset.
func (t *text) source(offset int) string {
	before, _ := slices.BinarySearch(t.ends, int32(offset))
	return fmt.Sprintf("%s:%d", t.name, before+1)
}

func (t *text) errorAt(offset int, err error) error {
	return fmt.Errorf("%s: %w", t.source(offset), err)
}

func (t *text) errorf(at *hujson.Value, format string, args ...any) error {
	return t.errorAt(at.StartOffset, fmt.Errorf(format, args...))
}

// undecoded reports whether s holds bytes that were not text. A rule with one would match no file.
func undecoded(s string) bool { return strings.ContainsRune(s, utf8.RuneError) }

// syntax parses the text as JSON with comments and trailing commas. It returns nil if there are only comments.
func (t *text) syntax() (*hujson.Value, error) {
	empty, err := t.measure()
	if empty || err != nil {
		return nil, err
	}
	whole := t.bytes
	if !bytes.HasSuffix(whole, []byte("\n")) {
		whole = append(slices.Clip(whole), '\n') // hujson wants a last comment ended.
	}
	top, err := hujson.Parse(whole)
	if err != nil {
		return nil, t.syntaxError(err)
	}
	if _, ok := top.Value.(*hujson.Object); !ok {
		return nil, t.errorf(&top, "a rule file is one object: write %s", sample)
	}
	return &top, t.checkKeysDiffer(&top)
}

// measure refuses a text past the limits before hujson, which has none, can run out of stack or memory.
func (t *text) measure() (empty bool, err error) {
	empty = true
	depth, values := 0, 0
	for at := 0; at < len(t.bytes); {
		length, blank := nextToken(t.bytes[at:])
		empty = empty && blank
		switch t.bytes[at] {
		case '{', '[':
			depth++
			values++
		case '}', ']':
			depth--
		case ',':
			values++
		}
		if depth > maxNesting {
			return false, t.errorAt(at, fmt.Errorf("%w of 100 levels of nesting: write %s", tables.ErrLimit, sample))
		}
		if values > maxValues {
			return false, t.errorAt(at, fmt.Errorf("%w, and of 200,000 values of any kind", errTooManyRows))
		}
		at += length
	}
	return empty, nil
}

// nextToken returns the length of the string, comment or single byte that rest starts with,
// and whether it is only space or a comment.
func nextToken(rest []byte) (length int, blank bool) {
	switch {
	case rest[0] == '"':
		for length = 1; length < len(rest) && rest[length] != '"'; length++ {
			if rest[length] == '\\' {
				length++
			}
		}
		return length + 1, false
	case bytes.HasPrefix(rest, []byte("//")):
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		return len(line), true
	case bytes.HasPrefix(rest, []byte("/*")):
		inside, _, closed := bytes.Cut(rest[2:], []byte("*/"))
		return len(inside) + len("/**/"), closed
	}
	return 1, strings.IndexByte(" \t\r\n", rest[0]) >= 0
}

// syntaxFixes gives the fix for each thing that hujson complains of. The first that matches applies.
var syntaxFixes = []struct{ complaint, fix string }{
	{"unexpected EOF", "close every bracket, string and comment"},
	{`invalid literal: "`, `close the string on its line, and write a backslash as \\`},
	{"'#'", "start a comment with //"},
	{"expecting ','", "put a comma between entries, and close each bracket"},
	{"after top-level value", "keep everything in one object"},
}

func (t *text) syntaxError(err error) error {
	// hujson gives the position only in its message.
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		return fmt.Errorf("%s: %.200w", t.name, err)
	}
	cause := cmp.Or(errors.Unwrap(err), err).Error()
	fix := `write JSON, with each key and rule in straight double quotes (a list of patterns goes to --ignore-file)`
	for _, known := range syntaxFixes {
		if strings.Contains(cause, known.complaint) {
			fix = known.fix
			break
		}
	}
	cause, _, _ = strings.Cut(cause, "\n")
	lines := len(t.ends)
	if !bytes.HasSuffix(t.bytes, []byte("\n")) {
		lines++
	}
	return fmt.Errorf("%s:%d: %.100s: %s", t.name, min(line, lines), cause, fix)
}

// checkKeysDiffer refuses a repeated key: readers differ on which of the two counts.
func (t *text) checkKeysDiffer(top *hujson.Value) error {
	for value := range top.All() {
		seen := map[string]bool{}
		for key, member := range members(value) {
			if seen[key] {
				return t.errorf(&member.Name, "the key %.80q is repeated: merge the two", key)
			}
			seen[key] = true
		}
	}
	return nil
}

// members yields those of an object, with their keys. Any other value has none, nor has nil.
func members(value *hujson.Value) iter.Seq2[string, *hujson.ObjectMember] {
	return func(yield func(string, *hujson.ObjectMember) bool) {
		if value == nil || value.Value.Kind() != '{' {
			return
		}
		all := value.Value.(*hujson.Object).Members
		for i := range all {
			if key, _ := stringOf(&all[i].Name); !yield(key, &all[i]) {
				return
			}
		}
	}
}

func stringOf(value *hujson.Value) (string, bool) {
	literal, ok := value.Value.(hujson.Literal)
	if !ok || literal.Kind() != '"' {
		return "", false
	}
	return literal.String(), true
}

// memberOf returns the value of a key among the [members], or nil.
func memberOf(value *hujson.Value, key string) *hujson.Value {
	for name, member := range members(value) {
		if name == key {
			return &member.Value
		}
	}
	return nil
}
