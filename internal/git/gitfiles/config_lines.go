package gitfiles

import "strings"

// A Line is a section's header, a setting with its comment, or what lies between those. git rewrites a file in such units.
type Line struct {
	Text string
	// Section is the one that the line is in or opens, as a key starts.
	Section string
	Header  bool
	// Setting is nil in a header, a comment and an empty line.
	Setting *Setting
}

// ConfigLines splits a config file. The texts add up to it, less a byte-order mark and the CR of each CRLF.
func ConfigLines(data []byte) ([]Line, error) {
	if _, err := ParseConfig(data); err != nil {
		return nil, err
	}
	var lines []Line
	p := newConfigParser(data)
	for start := 0; p.at < len(p.text); {
		first, settings := p.peek(), len(p.settings)
		p.item()
		end := min(p.at, len(p.text))
		line := Line{Text: p.text[start:end], Section: p.section, Header: first == '['}
		if len(p.settings) > settings {
			line.Setting = &p.settings[settings]
		}
		if line.Header || strings.HasSuffix(line.Text, "\n") || end == len(p.text) {
			lines, start = append(lines, line), end
		}
	}
	return lines, nil
}
