package mask

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// heading is the first line of a dotenv file's mask.
const heading = "# This is a mask: denyfs has taken the secrets out. Only a person, outside denyfs, can change the real file.\n"

var (
	reference = regexp.MustCompile(`\$\{[^}]*\}?|\$[A-Za-z_]\w*|\$\(`)
	scheme    = regexp.MustCompile(`^(?:jdbc:)?[a-z][a-z0-9+]{1,19}://`)
)

// Templates returns the names of the files beside a dotenv file that may be its template, the nearest first.
func Templates(name string) []string {
	var names []string
	for _, base := range slices.Compact([]string{name, ".env"}) {
		for _, suffix := range []string{".example", ".sample", ".template", ".dist"} {
			names = append(names, base+suffix)
		}
	}
	return append(names, "example.env", "sample.env", "env.example")
}

// Dotenv returns the mask of a dotenv file. The templates are texts that its reader could read anyway.
func Dotenv(data []byte, templates [][]byte) ([]byte, error) {
	all, err := ParseDotenv(data)
	if err != nil {
		return nil, err
	}
	examples, harmless := examplesIn(templates), harmlessAmong(all)
	var text strings.Builder
	text.WriteString(heading)
	for i, a := range all {
		// The example is written alike whether or not it is the value, so a template cannot test a guess.
		shown := examples[a.Name].written
		switch {
		case harmless[i]:
			shown = a.written
		case shown == "":
			shown = scheme.FindString(a.Value) + Text
		}
		if a.exported {
			text.WriteString("export ")
		}
		text.WriteString(a.Name + "=" + shown + "\n")
	}
	return []byte(text.String()), nil
}

// Withheld returns the assignments whose values a mask would not keep.
func Withheld(all []Assignment, templates [][]byte) (withheld []Assignment) {
	examples, harmless := examplesIn(templates), harmlessAmong(all)
	for i, a := range all {
		if !harmless[i] && a.Value != examples[a.Name].Value {
			withheld = append(withheld, a)
		}
	}
	return withheld
}

// examplesIn returns the first value that the templates give for each name.
func examplesIn(templates [][]byte) map[string]Assignment {
	examples := map[string]Assignment{}
	for _, template := range templates {
		all, _ := ParseDotenv(template) // A line of prose in a template spoils no other.
		for _, a := range all {
			if _, known := examples[a.Name]; !known && a.Value != "" {
				examples[a.Name] = a
			}
		}
	}
	return examples
}

// harmlessAmong judges each value as it is once its references are filled in. Only a harmless value can fill one.
func harmlessAmong(all []Assignment) []bool {
	const longestFilling, longestKept = 256, 4096
	harmless, known := make([]bool, len(all)), map[string]string{}
	for i, a := range all {
		filled := len(a.Value) <= longestKept
		value := reference.ReplaceAllStringFunc(a.Value[:min(len(a.Value), longestKept)], func(written string) string {
			filling, found := known[strings.Trim(written, "${}")]
			filled = filled && found
			return filling
		})
		// To most loaders a backslash at a line's end, as in a Windows path, does not take in the next line.
		harmless[i] = filled && !strings.Contains(a.written, "\n") && Harmless(a.Name, value)
		delete(known, a.Name)
		if harmless[i] && len(value) <= longestFilling {
			known[a.Name] = value
		}
	}
	return harmless
}

// IsMask reports whether a text, or its first line, is that of a dotenv file's mask.
func IsMask(text []byte) bool { return bytes.HasPrefix(text, []byte(heading)) }
