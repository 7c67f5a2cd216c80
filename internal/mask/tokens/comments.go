package tokens

import "strings"

// WithoutCommentsOf returns text less the comment of each line that a public text has too.
// It knows no format, so what is left is only fit to be searched for credentials.
func WithoutCommentsOf(public, text string) string {
	known := map[string]bool{}
	for line := range strings.Lines(public) {
		known[strings.TrimSpace(line)] = true
	}
	var rest strings.Builder
	for line := range strings.Lines(text) {
		if mark := spacedMark().FindStringIndex(line); mark != nil && known[strings.TrimSpace(line)] {
			line = strings.TrimRight(line[:mark[0]], " \t") + "\n"
		}
		rest.WriteString(line)
	}
	return rest.String()
}
